import pytest

from ledger.decisions.rule import read_policy
from ledger.errors import InputError
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.rules.gate.v1.rule import RULE

SMALLEST = 'rule = "gate"\nmin_trials = 10\nmin_pass_rate = 0.95\nmethod = "sequential"\n'


@pytest.fixture
def read(tmp_path):
    def from_file(text, encoding="utf-8", **overrides):
        (tmp_path / "gate.toml").write_bytes(text.encode(encoding))
        return read_policy(RULE, "gate.toml", **overrides)

    return from_file


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_smallest_policy_is_the_default_however_it_was_saved(read, encoding):
    assert read(SMALLEST.replace("\n", "\r\n"), encoding) == GatePolicy()


def test_an_argument_wins_over_the_file(read):
    assert read(SMALLEST, min_trials=3, method=None) == GatePolicy(min_trials=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_trails = 5", "unknown key 'min_trails'.*min_trials"),
        ("[quarantine]\ncapp = 1", "quarantine: unknown key 'capp'"),
        ("min_pass_rate = 95", "min_pass_rate: expected 0 to 1, got 95"),
        ("min_pass_rate = nan", "min_pass_rate: expected a finite number"),
        ("min_trials = 2.5", "min_trials: expected a whole number"),
        ("min_trials = true", "min_trials: expected a number"),
        ("alpha = 1", "alpha: expected more than 0 and less than 1"),
        ('method = "bayes"', "method: expected 'sequential' or 'threshold'"),
        ('require_history = "no"', "require_history: expected true or false"),
        ("panels.judge = { trials = 2, passes = 3 }", r"panels.judge: passes \(3\) is more"),
        ("panel = { trials = 2 }", "panel.passes: this key is required"),
        ('where.colour = "red"', "where: .*colour"),
        ('since = "lately"', "since: "),
        ("branches = []", "branches: name at least one"),
        ('rule = "select"', "rule: expected 'gate'"),
        ("min_trials = ", "not valid TOML"),
        ("\n", "the file is empty"),
    ],
)
def test_a_bad_policy_is_refused_by_name(read, text, message):
    with pytest.raises(InputError, match=f"^gate.toml: {message}"):
        read(text)


def test_all_problems_are_reported_together(read):
    with pytest.raises(InputError) as refusal:
        read("min_trials = 0\nalpha = 2\nother = 1")
    assert len(str(refusal.value).splitlines()) == 3
