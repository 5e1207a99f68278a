"""The machine that flagopt runs on: processes, files, folders and system packages."""
