"""Exchange files with other stores. `docs/sharing.md` argues why that is safe.

`exchange` holds `push` and `pull`, and `job` what a CI job does in their place. They are `sending`
and `taking`: a `transfer` from one `endpoint` to another, each a folder, a `bucket` or a
`git_remote`. A remote's `hints` tell a job what to take; `hinting` writes them, and `search` finds
what they miss. `forks` takes trials alone, and `backfill` the artifacts of past CI runs. `mend` and
`restore` repair damage.
"""
