"""Confine a command with bubblewrap. It sees only what is listed here, and has no network."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ledger.agents.harness.programs import installation

ROOT = Path("/sandbox")
PORT = 18080

_SOCKET = "model.sock"
_RELAY = Path(__file__).with_name("relay.py")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_REMEDY = (
    "AppArmor restricts user namespaces: to allow them to bubblewrap, run `sudo apt install"
    " apparmor-profiles && sudo install -m 644"
    " /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo"
    " apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`, or on a disposable machine"
    " `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
)
# Not the whole of /etc, which holds keys and passwords.
_SYSTEM = [
    *map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")),
    *map(Path, ("/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs")),
    *map(Path, ("/nix/store", "/run/current-system/sw")),
]
_ETC = {
    "passwd": f"agent:x:1000:1000::{ROOT}/home:/bin/sh\n",
    "group": "agent:x:1000:\n",
    "hosts": "127.0.0.1 localhost sandbox\n",
}
# No --die-with-parent: the supervisor ends the tree, and a namespace that is killed at one
# stroke takes its processes' peak memory with it.
_APART = (
    *("--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
    *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
)


@cache
def obstacle() -> str | None:
    """Why bubblewrap cannot be used here. Many containers have it, and forbid what it does."""
    if not shutil.which("bwrap"):
        return "bubblewrap (bwrap) is not installed"
    with tempfile.TemporaryDirectory(prefix="ledger-") as scratch:
        Path(scratch, "root", "work").mkdir(parents=True)
        argv = confined(["/bin/sh", "-c", ":"], folder=Path(scratch))
        tried = subprocess.run(argv, env={}, stdin=subprocess.DEVNULL, capture_output=True)
    if not tried.returncode:
        return None
    complaint = tried.stderr.decode(errors="replace").strip()
    if _APPARMOR_SWITCH.is_file() and _APPARMOR_SWITCH.read_text().strip() == "1":
        complaint += f"; {_APPARMOR_REMEDY}"
    return f"bubblewrap does not work here ({complaint})"


def confined(
    argv: Sequence[str],
    *,
    folder: Path,
    readable: Iterable[Path] = (),
    hidden: Iterable[Path] = (),
    relayed: bool = False,
) -> list[str]:
    """The command line that runs `argv` so that only its writes to `folder/root` last."""
    root, readable = folder / "root", [*readable]
    words = [shutil.which("bwrap") or "bwrap", *_APART]
    words += ["--bind", str(root), str(ROOT)]
    for name, text in _ETC.items():
        (folder / name).write_text(text)
        words += ["--ro-bind", str(folder / name), f"/etc/{name}"]
    if relayed:
        version = sys.version_info
        python = Path(sys.base_prefix, "bin", f"python{version.major}.{version.minor}").resolve()
        readable += installation(python)
        script, outlet = "/run/ledger/relay.py", f"/run/ledger/{_SOCKET}"
        words += ["--ro-bind", str(_RELAY), script, "--ro-bind", str(folder / _SOCKET), outlet]
        argv = [str(python), "-I", "-S", script, str(PORT), outlet, *argv]
    visible = [*_SYSTEM, *readable]
    words += _view(visible, [*hidden, *_users_own() - {each.resolve() for each in visible}])
    return [*words, "--remount-ro", "/", "--chdir", str(ROOT / "work"), "--", *argv]


def _users_own() -> set[Path]:
    """The home and the repository, which may lie in a system folder, as `/usr/src/app` does."""
    here = Path.cwd()
    repositories = (folder for folder in (here, *here.parents) if os.path.lexists(folder / ".git"))
    home = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (Path raises if there is none)
    return {home, *repositories} - {Path(here.anchor)}


def _view(readable: Iterable[Path], hidden: Iterable[Path]) -> list[str]:
    """Mounts, outermost first, so that the nearest listed folder decides what is seen."""
    real = {Path(os.path.normpath(p.absolute())): p.resolve() for p in readable if p.exists()}
    covered = {each.resolve() for each in hidden if each.exists()}
    words, is_seen = [], dict[Path, bool]()
    for place in sorted({*real, *real.values(), *covered}):
        shows = next((is_seen[parent] for parent in place.parents if parent in is_seen), False)
        is_seen[place] = place not in covered
        if is_seen[place] == shows:
            continue
        if shows:
            words += ["--tmpfs"] if place.is_dir() else ["--ro-bind", os.devnull]
        elif real.get(place, place) == place:
            words += ["--ro-bind", str(place)]
        else:
            # A link stays one: programs find their libraries from where they really are.
            words += ["--symlink", str(real[place])]
        words.append(str(place))
    return words


@contextmanager
def relayed_socket(folder: Path) -> Iterator[socket.socket]:
    """Where the relay in a `confined(..., relayed=True)` command sends its connections."""
    if sys.platform == "win32":
        raise NotImplementedError("bubblewrap runs only on Linux")
    with socket.socket(socket.AF_UNIX) as listener:
        # A socket's path is limited to 107 bytes, and a temporary folder's is not.
        handle = os.open(folder, os.O_RDONLY)
        try:
            listener.bind(f"/proc/self/fd/{handle}/{_SOCKET}")
        finally:
            os.close(handle)
        try:
            listener.listen()
            yield listener
        finally:
            (folder / _SOCKET).unlink()
