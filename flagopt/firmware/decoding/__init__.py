"""Reading machine code for its calls, its stack frame and the addresses that it uses. One module for each ISA."""
