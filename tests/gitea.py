"""Real Gitea, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support import installed

PASSWORD = "synthetic-password"
SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = OFF
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"""
NOBODY = 65534


@contextmanager
def running():
    """Gives its address. Its users are `maintainer` and `visitor`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = installed("gitea/bin/gitea")
    with tempfile.TemporaryDirectory() as home:
        (settings := Path(home, "app.ini")).write_text(SETTINGS.format(port=port))
        how = {"env": {"PATH": os.defpath, "HOME": home, "USER": "gitea"}, "cwd": home}
        if os.geteuid() == 0:  # Gitea will not run as root
            how |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            for path in (home, settings):
                shutil.chown(path, NOBODY, NOBODY)
        gitea = [program, "--work-path", home, "--config", settings]
        subprocess.run([*gitea, "migrate"], check=True, **how)
        for name in ("maintainer", "visitor"):
            user = ["--username", name, "--password", PASSWORD, "--email", f"{name}@x.invalid"]
            create = [*gitea, "admin", "user", "create", "--must-change-password=false"]
            subprocess.run([*create, *user], check=True, **how)
        with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **how) as server:
            try:
                yield _once_ready(f"http://127.0.0.1:{port}", server)
            finally:
                server.kill()


def _once_ready(url, server):
    for _ in range(600):
        assert server.poll() is None
        with suppress(httpx.TransportError):
            httpx.get(f"{url}/api/v1/version", trust_env=False, timeout=60).raise_for_status()
            return url
        time.sleep(0.2)
    pytest.fail("Gitea did not start")
