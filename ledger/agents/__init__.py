"""Drive agent harnesses: run them on fixtures, and check what they report."""
