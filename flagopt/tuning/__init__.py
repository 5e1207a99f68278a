"""The search loop and everything that it schedules."""
