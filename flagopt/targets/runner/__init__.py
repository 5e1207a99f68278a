"""Real machines, this one or a board: a small C program runs there and does the timing."""
