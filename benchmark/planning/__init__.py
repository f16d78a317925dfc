"""From `registry.toml` and specs to validated cells."""
