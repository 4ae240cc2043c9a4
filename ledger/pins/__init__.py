"""Find the hashes that documents quote, and check them.

`documents` picks a reader (`markdown`, `structured`, `prose`), which gives `Pin`s and
does no I/O. `check` holds them to `places` (a work tree, a commit, a folder), the store and git's
history. A reader says how sure it is of what a pin means, and only a sure pin can be a mismatch.
"""
