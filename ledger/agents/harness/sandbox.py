"""A work tree, a home and an environment that exist for one trial."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from ledger.agents.harness import bubblewrap
from ledger.agents.harness.programs import find_program, installation
from ledger.errors import InputError, LedgerError, shown, warn
from ledger.process.command import Finished, Sink, run_process

Isolation = Literal["bubblewrap", "none"]

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/run/current-system/sw/bin")


class SandboxError(LedgerError):
    """The machine could not provide a sandbox, which says nothing about what was to run in it."""


def choose_isolation(wanted: str = "auto") -> Isolation:
    """`auto` is bubblewrap where that works, and otherwise none, with a warning."""
    if wanted not in ("auto", "bubblewrap", "none"):
        raise InputError(f"isolation: expected 'auto', 'bubblewrap' or 'none', got {shown(wanted)}")
    if wanted == "none":
        return "none"
    if not (obstacle := bubblewrap.obstacle()):
        return "bubblewrap"
    if wanted == "bubblewrap":
        raise InputError(f"isolation: {obstacle}")
    warn(f"{obstacle}, so the harness can reach your files and the network")
    return "none"


class Sandbox:
    """Made on entering, and removed on leaving.

    `root`, `work`, `home` and `tmp` are paths on this machine; `inside` gives a command's name
    for them. `env`, `readable` and `hidden` may be changed between runs.

    Under bubblewrap a command sees these folders, the system's programs and what is `readable`,
    less what is `hidden` within those. Without it, nothing is out of a command's reach.
    """

    def __init__(
        self,
        *,
        isolation: str = "auto",
        readable: Iterable[Path] = (),
        hidden: Iterable[Path] = (),
    ) -> None:
        self.isolation = choose_isolation(isolation)
        self.readable, self.hidden = list(readable), list(hidden)
        self.cleanup_error: str | None = None
        self._relayed = False

    def __enter__(self) -> Self:
        try:
            self._folder = Path(tempfile.mkdtemp(prefix="ledger-sandbox-")).resolve()
            self.root = self._folder / "root"
            self.work, self.home, self.tmp = (self.root / n for n in ("work", "home", "tmp"))
            for folder in (self.work, self.home, self.tmp):
                folder.mkdir(parents=True)
        except OSError as error:
            raise SandboxError(f"cannot make a sandbox: {error}") from None
        self.env = {
            "PATH": os.pathsep.join(filter(os.path.isdir, _SYSTEM_PATH)),
            "HOME": self.inside(self.home),
            "TMPDIR": self.inside(self.tmp),
            "USER": "agent",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CEILING_DIRECTORIES": self.inside(self.root),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        return self

    def __exit__(self, *_: object) -> None:
        try:
            _remove(self._folder)
        except (OSError, RecursionError) as error:
            self.cleanup_error = f"the sandbox {self._folder} could not be removed: {error}"
            warn(self.cleanup_error)

    def inside(self, path: Path) -> str:
        """Under bubblewrap it is the same in every sandbox, so models get the same context."""
        if self.isolation == "none":
            return str(path)
        return str(bubblewrap.ROOT / path.relative_to(self.root))

    def plant(self, path: Path, content: str | bytes, *, mode: int = 0o644) -> str:
        """Write a file under `root`, before anything has run. Gives its name inside."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return self.inside(path)

    def offer(self, name: str) -> None:
        """Put one of this machine's programs on the sandbox's `PATH`."""
        program = find_program(name)
        self.readable += installation(program)
        if str(program.parent) not in self.env["PATH"].split(os.pathsep):
            self.env["PATH"] += f"{os.pathsep}{program.parent}"

    @contextmanager
    def port(self) -> Iterator[tuple[socket.socket, int]]:
        """A listening socket, and the loopback port at which commands reach it meanwhile."""
        if self.isolation == "none":
            with socket.create_server(("127.0.0.1", 0)) as listener:
                yield listener, listener.getsockname()[1]
            return
        with bubblewrap.relayed_socket(self._folder) as listener:
            self._relayed = True
            try:
                yield listener, bubblewrap.PORT
            finally:
                self._relayed = False

    def run(
        self,
        argv: Sequence[str],
        *,
        timeout_s: float,
        env: Mapping[str, str] | None = None,
        on_stdout: Sink | None = None,
        on_stderr: Sink | None = None,
    ) -> Finished:
        """Run a command in `work`, as `run_process` does. `env` adds to the sandbox's own."""
        if self.isolation == "bubblewrap":
            argv = bubblewrap.confined(
                argv,
                folder=self._folder,
                readable=self.readable,
                hidden=self.hidden,
                relayed=self._relayed,
            )
        return run_process(
            argv,
            folder=self.work if self.isolation == "none" else self._folder,
            env=self.env | dict(env or {}),
            timeout_s=timeout_s,
            on_stdout=on_stdout,
            on_stderr=on_stderr,
        )


def _remove(folder: Path) -> None:
    # Nix, for one, leaves folders that even their owner may not write to.
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(folder)
