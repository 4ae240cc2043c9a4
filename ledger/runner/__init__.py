"""Run things, and record how they ended."""
