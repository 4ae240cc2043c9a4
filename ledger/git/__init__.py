"""Git repositories, through GitPython, which is imported when the first command is run."""

from ledger.git.repo import Changes, Files, Repo

__all__ = ["Changes", "Files", "Repo"]
