"""A project's own build: run in a private copy, through a wrapper that records it and adds flags."""
