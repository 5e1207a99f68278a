"""Options, their constraints, and the way between a candidate and its flags."""
