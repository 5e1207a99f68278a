"""A program, how to build and run it, and what its right output is."""
