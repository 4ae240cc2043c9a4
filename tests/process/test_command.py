import os
import signal
import sys

import pytest

from ledger.process.command import (
    TAIL_BYTES,
    CommandNotStartedError,
    SupervisorLostError,
    run_process,
)
from tests.processes import is_gone, pid_in, python

MIB = 2**20
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux adopts orphans")


def sh(script):
    return ["sh", "-c", script]


def test_each_output_goes_to_its_sink_and_both_to_the_tail():
    out, err = [], []
    finished = run_process(
        sh("echo one; echo two >&2; exit 3"), on_stdout=out.append, on_stderr=err.append
    )
    assert (finished.exit_code, finished.timed_out) == (3, False)
    assert (out, err, finished.tail) == ([b"one\n"], [b"two\n"], b"one\ntwo\n")


def test_a_flood_is_relayed_whole_and_its_tail_is_bounded():
    out = bytearray()
    finished = run_process(python("print('x' * 3_000_000, 'end')"), on_stdout=out.extend)
    assert len(out) == 3_000_005
    assert finished.tail == out[-TAIL_BYTES:]


def test_words_environment_and_folder_arrive_untouched(tmp_path):
    (tmp_path / "in here").mkdir()
    finished = run_process(
        [*sh('printf "%s|%s|%s|" "$1" "$ONLY" "$HOME$LC_CTYPE"; pwd; cat'), "sh", "$(a) é;"],
        env={"ONLY": "this", "PATH": os.defpath},
        folder=tmp_path / "in here",
    )
    assert finished.tail.decode() == f"$(a) é;|this||{tmp_path / 'in here'}\n"


def test_the_command_has_default_signals_and_no_descriptor_of_ours():
    assert run_process(sh("kill -PIPE $$")).exit_code == -signal.SIGPIPE
    script = "import os; print([n for n in range(3, 64) if os.path.exists(f'/dev/fd/{n}')])"
    assert run_process(python(script)).tail == b"[]\n"


@pytest.mark.slow
def test_peak_memory_is_the_commands_and_not_the_callers():
    ballast = b"x" * (150 * MIB)
    small = run_process(["true"]).peak_memory_bytes
    large = run_process([*sh('"$@"; true'), "sh", *python(f"b'x' * {60 * MIB}")])
    assert 0 < small < 20 * MIB
    assert 60 * MIB < large.peak_memory_bytes < 90 * MIB < len(ballast)


@on_linux
@pytest.mark.slow
def test_a_time_limit_ends_a_daemon_and_a_command_that_ignore_sigterm():
    script = (
        "trap '' TERM; (setsid sh -c 'echo $$ > daemon; exec sleep 60' &);"
        " until [ -s daemon ]; do sleep 0.01; done; sleep 60"
    )
    finished = run_process(sh(script), timeout_s=1, grace_s=0.1)
    assert (finished.timed_out, finished.exit_code) == (True, -signal.SIGKILL)
    assert is_gone(pid_in("daemon"))


def test_a_command_may_clean_up_and_is_still_late():
    finished = run_process(sh("trap 'echo bye; exit 0' TERM; sleep 60 & wait"), timeout_s=0.5)
    assert (finished.timed_out, finished.exit_code, finished.tail) == (True, 0, b"bye\n")


@on_linux
def test_a_child_that_is_left_behind_is_ended_and_not_waited_for():
    finished = run_process(sh("sleep 600 & echo $! > child"))
    assert finished.exit_code == 0
    assert is_gone(pid_in("child"))


def test_a_sink_that_raises_ends_the_command():
    def refuse(_data):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_process(sh("echo $$ > pid; echo go; exec sleep 600"), on_stdout=refuse)
    assert is_gone(pid_in("pid"))


@pytest.mark.parametrize(
    ("argv", "cause"),
    [(["./absent"], "No such file"), (["./plain"], "Permission denied"), (["true", "\0"], "null")],
)
def test_a_command_that_cannot_start(tmp_path, argv, cause):
    (tmp_path / "plain").touch()
    with pytest.raises(CommandNotStartedError, match=f"cannot start '{argv[0]}': .*{cause}"):
        run_process(argv)


def test_a_supervisor_that_is_stopped_gives_no_result():
    with pytest.raises(SupervisorLostError):
        run_process(sh("echo $$ > pid; kill $PPID; exec sleep 600"))
    assert is_gone(pid_in("pid"))
