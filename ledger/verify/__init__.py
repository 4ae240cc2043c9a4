"""Check a store, its anchors and its decisions, trusting nothing."""
