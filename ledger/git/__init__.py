"""Read a git repository. Nothing here checks out, fetches or writes.

git's plumbing is called directly. GitPython would run the same commands, but importing it takes
longer than all the calls that a test run needs, and it walks trees in Python.
"""

from ledger.git.repo import Changes, Files, Repo

__all__ = ["Changes", "Files", "Repo"]
