"""The default strategy, with its surrogate."""
