"""Find a program of this machine, and the files without which it cannot start."""

import os
import re
import shutil
from pathlib import Path

from ledger.errors import shown
from ledger.process.command import CommandNotStartedError, run_process

_PYTHON = re.compile(r"python[0-9.]*t?").fullmatch


def find_program(name: str) -> Path:
    if not (found := shutil.which(name)):
        raise CommandNotStartedError(f"cannot start {shown(name, 200)}: no such program")
    return Path(found).absolute()


def behind_shim(program: Path, folder: Path) -> Path:
    """The Python for which pyenv's or asdf's script stands. The script needs the user's home."""
    if not (_PYTHON(program.name) and _interpreter(program)):
        return program
    printed = bytearray()
    argv = [str(program), "-I", "-S", "-c", "import sys; print(sys.executable)"]
    finished = run_process(argv, folder=folder, timeout_s=60, on_stdout=printed.extend)
    return program if finished.exit_code != 0 else find_program(os.fsdecode(bytes(printed)).strip())


def installation(program: Path) -> list[Path]:
    """The program, its interpreter, and a Python's libraries and virtual environment."""
    interpreter = _interpreter(program)
    return [*_own_files(program), *(_own_files(interpreter) if interpreter else ())]


def _interpreter(script: Path) -> Path | None:
    try:
        with script.open("rb") as file:
            named = re.match(rb"#! *(/[^\s\0]+)", file.read(512))
    except OSError:
        return None
    return Path(os.fsdecode(named[1])) if named else None


def _own_files(program: Path) -> list[Path]:
    paths = [program, program.resolve()]
    if not _PYTHON(program.name):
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
