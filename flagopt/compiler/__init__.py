"""Finding compilers, building with them, and reading what they make."""
