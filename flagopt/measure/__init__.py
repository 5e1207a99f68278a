"""Turning runs into figures: statistics and the cycle model."""
