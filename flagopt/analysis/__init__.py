"""What a study's trials add up to. Starts no process."""
