"""Exchange files with other stores. `docs/sharing.md` argues why that is safe.

`exchange` holds `push` and `pull`. Both are a `transfer` from one `endpoint` to another, each a
folder or a `bucket`. `forks` takes trials alone, and `backfill` the artifacts of past CI runs.
"""
