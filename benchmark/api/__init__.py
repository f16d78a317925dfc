"""What plugin authors see. Import these names from `benchmark`."""
