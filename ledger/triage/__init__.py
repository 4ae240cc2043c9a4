"""What is failing on main, why, since when, and whose it is. `docs/triage.md` is the manual."""
