"""Git repositories, through GitPython, which is imported when the first command is run."""

from ledger.git.repo import Files, Repo

__all__ = ["Files", "Repo"]
