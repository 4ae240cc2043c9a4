"""Pools of cases, the splits cut from them, and registered experiments."""
