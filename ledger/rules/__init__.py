"""The rules that decide, with a folder for each version."""
