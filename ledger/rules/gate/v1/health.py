"""What the main branch's history says about one series."""

from typing import NamedTuple

from ledger.rules.gate.v1.facts import Series
from ledger.rules.gate.v1.policy import GatePolicy
from ledger.stats.sequential import has_recovered, is_below, split_outages


class Health(NamedTuple):
    broken_runs: int = 0
    """How many runs in a row it has failed outright, if that is too many for a flake."""
    flaky: bool = False
    recovered: bool = False


def assess(policy: GatePolicy, series: Series) -> Health:
    _, broken_runs = split_outages(series.runs, policy.broken_runs)
    if broken_runs or not series.runs:
        return Health(broken_runs)
    old_runs, old_passes, old_trials = series.forgiven
    runs, trials = series.runs[old_runs:], series.trials - old_trials
    if trials < policy.min_trials:
        return Health()
    if policy.method == "threshold":
        passed = series.passed - old_passes
        # Failures that no pass has followed may be the start of a breakage.
        has_passed_again = not runs.endswith("F") or bool(runs.rstrip("F").strip("P"))
        flaky = passed / trials < policy.min_pass_rate and has_passed_again
        return Health(0, flaky, passed / trials >= policy.exit_pass_rate)
    usual, _ = split_outages(runs, policy.broken_runs)
    way_out = policy.quarantine.exit_runs, policy.exit_pass_rate
    # Likewise, the runs that fail at the end wait until the case has passed again.
    flaky = is_below(usual.rstrip("F"), policy.min_pass_rate, policy.alpha, *way_out)
    return Health(0, flaky, not flaky and has_recovered(runs, *way_out))
