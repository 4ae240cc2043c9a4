"""Which trials are trials of the same thing."""
