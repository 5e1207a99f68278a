"""What other programs teach about each flag, before anything is known about this one."""
