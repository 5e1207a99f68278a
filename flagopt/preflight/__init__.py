"""What is asked once of the reference, before any candidate is judged by it: that it runs, repeats and does work."""
