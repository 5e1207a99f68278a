/* Bytes that never run. The linker puts this section before all other code, which so moves. */
	.section .text.unlikely,"ax",%progbits
	.globl flagopt_padding
flagopt_padding:
	.skip SIZE
	.section .note.GNU-stack,"",%progbits
