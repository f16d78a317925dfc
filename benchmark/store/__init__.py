"""Keys, records and weights, as plain files."""
