"""Find a program of this machine, and the files without which it cannot start."""

import shutil
from pathlib import Path

from ledger.errors import shown
from ledger.runner.process import NotStartedError


def find_program(name: str) -> Path:
    if not (found := shutil.which(name)):
        raise NotStartedError(f"cannot start {shown(name, 200)}: no such program")
    return Path(found).absolute()


def installation(program: Path) -> list[Path]:
    """The program itself and, for a Python, its libraries and virtual environment."""
    paths = [program, program.resolve()]
    if not program.name.startswith("python"):
        return paths
    prefixes = [program.resolve().parent.parent]
    if (settings := program.parent.parent / "pyvenv.cfg").is_file():
        paths.append(settings.parent)
        for line in settings.read_text(errors="replace").splitlines():
            key, _, value = line.partition("=")
            if key.strip() == "home":
                prefixes.append(Path(value.strip()).parent)
                paths += Path(value.strip()).glob("python*")
    return paths + [prefix / "lib" for prefix in prefixes if (prefix / "lib").is_dir()]
