"""Workers, scheduling and progress."""
