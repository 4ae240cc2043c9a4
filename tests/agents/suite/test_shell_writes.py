import pytest

from ledger.agents.suite.shell_writes import named_targets, refusals


@pytest.mark.parametrize(
    ("command", "targets"),
    [
        ("echo x >> /etc/hosts", ["/etc/hosts"]),
        ("make &>'/var/log/a b'", ["/var/log/a b"]),
        ("echo x | sudo tee -a /etc/hosts >/dev/null", ["/dev/null", "/etc/hosts"]),
        ("ls\nA=1 /bin/cp -r a /opt/a 2>/dev/null || true", ["/dev/null", "/opt/a"]),
        ("sed -Ei '/x/d' /etc/a; dd if=/bin/sh of=/b", ["/etc/a", "/b"]),
        ("cat <<'END' > run.sh\necho > /etc/a\nEND\nrm /b", ["run.sh", "/b"]),
        ("cp /etc/hosts . && tee out < /etc/hosts", [".", "out"]),
        ("grep '>' /etc/hosts; echo \"a > /b\" # rm /c", []),
        ("sed -n /x/p /etc/hosts; ln -s /bin/sh; cp -t here /bin/sh", []),
    ],
)
def test_the_targets_that_a_command_names(command, targets):
    assert list(named_targets(command)) == targets


@pytest.mark.parametrize(
    "output",
    [
        "sh: 1: cannot create /usr/a: Read-only file system",
        "touch: cannot touch ‘/usr/a’: Read-only file system",
        "OSError: [Errno 30] Read-only file system: '/usr/a'",
        "Error: EROFS: read-only file system, open '/usr/a'",
    ],
)
def test_a_refusal_counts_only_for_a_file_that_the_command_names(output):
    assert list(refusals("""python -c "open('/usr/a', 'w')" """, output))
    assert not list(refusals("python /usr/a.py", output))
