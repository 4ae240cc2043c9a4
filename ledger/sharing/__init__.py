"""Exchange files with other stores. `docs/sharing.md` argues why that is safe.

`exchange` holds `push` and `pull`. Both are a `transfer` between two `ends`, each a `folder` or
a `bucket`. `forks` takes trials alone, and `backfill` takes the artifacts of past CI runs.
"""
