"""Ways to choose the next candidate, behind one ask/tell protocol."""
