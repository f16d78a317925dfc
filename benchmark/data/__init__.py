"""Reading files, the prepared cache, the two styles, and batching on the device."""
