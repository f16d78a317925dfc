"""`bench check`: finds in seconds the faults of a plugin that a run would show after hours."""
