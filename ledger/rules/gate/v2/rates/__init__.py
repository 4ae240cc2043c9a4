"""The methods `sequential` and `threshold`, which judge a case by its pass rate on main.

They are version 1's, given better evidence. `timeline` puts the runs in order, `carrying` reads the
automatic quarantine list, `gather` reads the rest, and `judge` gives the verdict.
"""
