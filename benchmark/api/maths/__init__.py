"""Maths that plugins share. It counts as part of the code of each plugin that uses it."""
