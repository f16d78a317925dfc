"""Leaderboards from a manifest and its records. Needs no torch, data or plugins."""
