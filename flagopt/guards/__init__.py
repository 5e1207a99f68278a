"""Each guard is made from the project's own build, and says what a candidate has broken."""
