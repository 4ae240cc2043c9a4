"""Real repositories with synthetic histories."""

import copy
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.commands import git
from tests.support import program

FIRST_SUNDAY = datetime(2026, 1, 4, 12, tzinfo=UTC)
ODD_NAMES = ["a b/c d.txt", "café/naïve.txt", "😀.txt", 'quo"te\\.txt', "line\nbreak.txt", "-r.txt"]


def monday_after(week):
    """When the run that tests a week's commit is over. The first week is 0."""
    return (FIRST_SUNDAY + timedelta(weeks=week, days=1)).isoformat()


class Checkout:
    def __init__(self, root):
        self.root = Path(root).absolute()
        self.root.mkdir(exist_ok=True)
        self.git("init", "--initial-branch=main")

    def copy_to(self, root):
        """Quicker than making the same repository again."""
        copied = copy.copy(self)
        copied.root = shutil.copytree(self.root, root, symlinks=True)
        return copied

    def git(self, *words, **settings):
        return git(self.root, *words, **settings)

    def write(self, files):
        """`None` removes a file."""
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(text.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")
        return self.git("rev-parse", "HEAD")

    def weekly(self, weeks):
        """One commit each Sunday, from each week's changes. Returns their ids, oldest first."""
        stream = []
        for week, files in enumerate(weeks):
            seconds = int((FIRST_SUNDAY + timedelta(weeks=week)).timestamp())
            stream.append(
                f"commit refs/heads/main\ncommitter t <t@example.invalid> {seconds} +0000\ndata 0\n"
            )
            stream += (
                f"D {name}\n"
                if text is None
                else f"M 100644 inline {name}\ndata {len(text.encode())}\n{text}\n"
                for name, text in files.items()
            )
        self.load("".join(stream).encode())
        return self.git("rev-list", "--reverse", "HEAD").split()

    def load(self, stream):
        command = [program("git"), "fast-import", "--quiet"]
        subprocess.run(command, cwd=self.root, input=stream, check=True)
        self.git("reset", "--hard")

    def clone(self, target, *flags):
        self.git("clone", *flags, self.root.as_uri(), target)
        return target

    def add_submodule(self, other, path):
        self.git("-c", "protocol.file.allow=always", "submodule", "add", other.root, path)
        return self.commit({})
