import signal
import subprocess

import pytest

from ledger import InputError, Ledger
from tests.commands import LEDGER, git, run_installed
from tests.processes import eventually, is_gone, outside_ci, pid_in, python

FAILS_SECOND = 'echo "said $LEDGER_REPETITION"; test $LEDGER_REPETITION != 2 || exit 7'


def stored(store, columns):
    with Ledger.open(store) as book:
        return book.sql(f"SELECT {columns} FROM trials ORDER BY received_at").fetchall()


def test_each_repetition_is_a_trial_and_json_is_all_that_is_printed(store):
    ran = run_installed(
        *("exec", "--case", "smoke", "--repeat", 3, "--model", "m", "--label", "os=linux"),
        *("--format", "json", "--", "sh", "-c", FAILS_SECOND),
        code=1,
    )
    assert [row["exit_code"] for row in ran.json] == [0, 7, 0]
    assert ran.err == "said 1\nsaid 2\nsaid 3\n"
    assert stored(store, "repetition, outcome, message, labels['exit_code']") == [
        (1, "passed", None, "0"),
        (2, "failed", "exit status 7\nsaid 2", "7"),
        (3, "passed", None, "0"),
    ]
    columns = "id, model, labels['os'], duration_s, usage['peak_memory_bytes']"
    assert stored(store, columns) == [
        (row["id"], "m", "linux", row["duration_s"], row["peak_memory_bytes"]) for row in ran.json
    ]


def test_the_table_follows_the_commands_own_output(cli):
    ran = cli("exec", "--case", "a", "printf", "%s", "--format")
    assert ran.out.startswith("--format\n#")
    assert ran.out.endswith("Stored 1 trial: 1 passed.\n")


def test_two_executions_in_one_run_are_two_trials(book):
    for word in ("true", "true", "false"):
        book.exec([word], case="a", fields={"run_id": "7"})
    assert [(row["passed"], row["failed"]) for row in book.rates()] == [(2, 1)]


def test_a_timeout_and_a_signal_are_failures(book, store):
    book.exec(["sleep", "60"], case="a", timeout=0.1)
    book.exec(["sh", "-c", "kill -KILL $$"], case="a")
    late, killed = stored(store, "outcome, failure_class, message")
    assert late == ("failed", "timeout", "timed out after 0.1 s")
    assert killed[:2] == ("failed", "signal")


def test_the_message_is_the_end_of_the_output_without_a_cut_credential(book, store):
    script = "print('x' * 5000, 'ghp_' + 'Q' * 36, '\\x1b[31m' + 'y' * 960 + ' end')"
    book.exec(python(f"{script}; raise SystemExit(1)"), case="a")
    [(message,)] = stored(store, "message")
    assert message.startswith("exit status 1\n…x")
    assert message.endswith(f"[redacted] {'y' * 960} end")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--", "./absent"], "cannot start './absent': No such file"),
        (["--timeout", "nan", "--", "touch", "ran"], "timeout: expected seconds above 0"),
        (["--attempt", "0", "--", "touch", "ran"], "attempt: expected a whole number from 1"),
        (["--prompt", "abcd", "--", "touch", "ran"], "prompt: "),
        (["--case", "", "--", "touch", "ran"], "case: expected a name"),
        (["--store", "/dev/null/store", "--", "touch", "ran"], "/dev/null/store"),
    ],
)
def test_bad_input_runs_nothing_and_leaves_no_store(cli, tmp_path, words, complaint):
    assert complaint in cli("exec", "--case", "a", *words, code=2).err
    assert not list(tmp_path.iterdir())


def test_the_library_refuses_a_shell_line_and_a_made_up_result(book):
    with pytest.raises(InputError, match="a list of words"):
        book.exec("make test", case="a")
    with pytest.raises(InputError, match="outcome cannot be set"):
        book.exec(["false"], case="a", fields={"outcome": "passed"})


def test_a_command_that_vanishes_is_ungradable(cli, tmp_path):
    (tmp_path / "once").write_text('#!/bin/sh\nrm "$0"\n')
    (tmp_path / "once").chmod(0o755)
    ran = cli("exec", "--case", "a", "--repeat", 2, "--format", "json", "--", "./once", code=1)
    assert [row["outcome"] for row in ran.json] == ["passed", "ungradable"]


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_an_interruption_keeps_what_ended_and_ends_the_command(store, number, code):
    script = "test $LEDGER_REPETITION != 3 || { echo $$ > pid; exec sleep 600; }"
    with subprocess.Popen(
        [LEDGER, "exec", "--case", "a", "--repeat", "5", "--", "sh", "-c", script],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        command = pid_in("pid")
        process.send_signal(number)
    assert process.returncode == code
    eventually(lambda: is_gone(command))
    assert stored(store, "outcome") == [("passed",), ("passed",)]


@pytest.mark.slow
def test_the_surroundings_are_recorded_only_with_here(tmp_path, store):
    git(tmp_path, "init", "--initial-branch=main")
    git(tmp_path, "commit", "--allow-empty", "--message=first")
    ci = outside_ci() | {"GITLAB_CI": "true", "CI_PIPELINE_ID": "9", "CI_COMMIT_BRANCH": "main"}
    for flags in ([], ["--here", "--branch", "given"]):
        run_installed("exec", "--case", "a", *flags, "--", "true", env=ci)
    assert stored(store, "commit_sha, branch, run_id = '9', series_fingerprint IS NOT NULL") == [
        (None, None, False, False),
        (git(tmp_path, "rev-parse", "HEAD"), "given", True, True),
    ]
