"""Repairing a candidate that a guard refuses or that does not link, instead of giving up its flags."""
