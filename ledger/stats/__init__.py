"""Statistics as pure functions. No I/O."""
