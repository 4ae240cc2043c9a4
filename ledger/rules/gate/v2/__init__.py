"""The gate, version 2. `docs/gate.md` states the rule.

`rerun/` asks for more evidence until it can tell a flake from a break, and reads main's history
through `baseline/`. `rates/` holds the methods `sequential` and `threshold`, which are version 1's
but for some wrong passes.
"""
