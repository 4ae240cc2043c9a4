import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from ledger.agents.harness import bubblewrap
from ledger.agents.harness.loopback import serving
from ledger.agents.harness.programs import installation
from ledger.agents.harness.sandbox import Sandbox, SandboxError, choose_isolation
from ledger.errors import InputError
from tests.agents.harness.support import EACH_ISOLATION, PYTHON, usable


@pytest.fixture(params=EACH_ISOLATION)
def box(request):
    with Sandbox(isolation=usable(request.param), readable=installation(Path(sys.executable))) as b:
        yield b


@pytest.fixture
def confined():
    with Sandbox(isolation=usable("bubblewrap")) as made:
        yield made


def shell(box, script):
    finished = box.run(["sh", "-c", script], timeout_s=60)
    return finished.exit_code, finished.tail.decode().strip()


def test_only_what_was_planted_is_there(box, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "the user's")
    box.env["CANARY"] = "planted"
    box.plant(box.home / ".ssh" / "key", "in the home")
    said = shell(box, 'echo "$DEPLOY_TOKEN|$CANARY|$(cat ~/.ssh/key)|$(ls -A)|$PWD"')
    assert said == (0, f"|planted|in the home||{box.inside(box.work)}")


def test_work_lasts_from_one_run_to_the_next(box):
    shell(box, "echo made > file")
    assert shell(box, "cat file") == (0, "made")
    assert (box.work / "file").read_text() == "made\n"


@pytest.mark.slow
def test_the_time_limit_ends_the_tree_and_keeps_its_peak_memory(box):
    mark = os.urandom(8).hex()
    script = "import os, time; os.fork() or os.setsid(); a = b'x' * 2**26; print(1); time.sleep(99)"
    # On a busy machine, the first limit may come before the memory is taken.
    for limit in (1, 5, 25):
        finished = box.run([*PYTHON, "-u", "-c", script, mark], timeout_s=limit)
        if finished.tail.count(b"1") == 2:
            break
    assert finished.timed_out
    assert finished.peak_memory_bytes > 2**26
    assert not [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def test_locked_folders_are_removed_and_links_are_not_followed(tmp_path):
    (kept := tmp_path / "kept").mkdir(mode=0o755)
    with Sandbox(isolation="none") as box:
        shell(box, f"mkdir -p a/b; touch a/b/c; ln -s {kept} a/link; chmod 0 a/b a")
    assert (box.cleanup_error, box.root.parent.exists()) == (None, False)
    assert kept.stat().st_mode & 0o777 == 0o755


def test_a_failed_clean_up_is_reported(monkeypatch, tmp_path, caplog):
    def refuse(path):
        raise OSError(16, "Device or resource busy")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(shutil, "rmtree", refuse)
    with Sandbox(isolation="none") as box:
        pass
    assert "busy" in box.cleanup_error
    assert box.cleanup_error in caplog.text


def test_no_room_for_a_sandbox_is_an_error_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(SandboxError, match="cannot make a sandbox"), Sandbox(isolation="none"):
        pass


def test_without_bubblewrap_auto_warns_and_a_demand_is_refused(monkeypatch, caplog):
    monkeypatch.setattr(bubblewrap, "obstacle", lambda: "bubblewrap (bwrap) is not installed")
    assert choose_isolation("auto") == "none"
    assert "can reach your files" in caplog.text
    for wanted, why in (("bubblewrap", "not installed"), ("docker", "expected 'auto'")):
        with pytest.raises(InputError, match=why):
            choose_isolation(wanted)


@pytest.mark.programs
def test_only_readable_files_are_seen_and_none_is_writable(confined, tmp_path):
    for name in ("private", "tools/seen", "tools/oracle", "tools/store/log", "tools/store/open"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    (tmp_path / "alias").symlink_to(tmp_path / "tools")
    confined.readable += [tmp_path / "alias", tmp_path / "tools/store/open"]
    confined.hidden += [tmp_path / "tools/store", tmp_path / "alias/oracle"]
    names = "private alias/seen alias/oracle tools/oracle tools/store/log tools/store/open"
    _, seen = shell(confined, f"cd {tmp_path}; cat {names} 2>/dev/null")
    assert seen.split() == ["tools/seen", "tools/store/open"]
    assert shell(confined, f"echo changed > {tmp_path}/tools/seen")[0] != 0
    assert (tmp_path / "tools/seen").read_text() == "tools/seen\n"


@pytest.mark.programs
def test_the_home_and_the_repository_are_hidden_within_a_readable_folder(
    confined, tmp_path, monkeypatch
):
    for name in ("home/key", "project/.git/config", "other/file"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")
    confined.readable.append(tmp_path)
    assert shell(confined, f"cd {tmp_path}; find . -type f") == (0, "./other/file")
    confined.readable.append(tmp_path / "project")
    assert shell(confined, f"cd {tmp_path}; find project -type f") == (0, "project/.git/config")


@pytest.mark.programs
def test_only_the_relayed_port_leads_out(confined):
    def fetch(port):
        script = (
            f"import socket; s = socket.create_connection(('127.0.0.1', {port}));"
            " s.send(b'GET / HTTP/1.1\\r\\n\\r\\n'); print(s.makefile().read())"
        )
        return confined.run([*PYTHON, "-c", script], timeout_s=60).tail

    confined.readable += installation(Path(sys.executable))
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        confined.port() as (listener, port),
        serving(listener, lambda request: request.reply(200, b"from outside")),
    ):
        assert b"ConnectionRefusedError" in fetch(other.getsockname()[1])
        assert b"from outside" in fetch(port)


@pytest.mark.parametrize("restricted", [True, False])
def test_the_remedy_is_named_where_apparmor_blocks_bubblewrap(tmp_path, monkeypatch, restricted):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "switch").write_text(f"{restricted:d}\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", tmp_path / "switch")
    obstacle = bubblewrap.obstacle.__wrapped__()
    assert "setting up uid map" in obstacle
    assert ("apparmor_parser -r" in obstacle) == restricted
