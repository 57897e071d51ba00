"""A whole command: its session, stages, record and files."""
