"""Holding all that a run writes to what the reference wrote."""
