"""The training loop, precision and feature extraction."""
