"""Write a store of synthetic trials and `gate` decisions: python -m tools.frozen.gate OUT

Replaying it reaches every verdict, finding, sentence and default of the rule. A frozen store is
written once, by the commit that releases the rule's version, and never again: when it stops
replaying, the code is wrong. Only the public API is used here.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import time_machine

from ledger import Ledger
from tools.frozen.writing import frozen_store

Fields = dict[str, Any]

PASSED: Fields = {"outcome": "passed"}
FAILED: Fields = {"outcome": "failed"}
UNGRADABLE: Fields = {"outcome": "ungradable"}
RETRY: Fields = {"retry": 1}
LETTERS: dict[str, list[Fields]] = {
    "P": [PASSED],
    "F": [FAILED],
    "U": [UNGRADABLE],
    "S": [{"outcome": "skipped"}],
    "C": [PASSED | {"cached": True}],
    "E": [FAILED | {"failure_class": "error"}],
    "V": [PASSED | {"violations": ["no-secrets", "no-network"]}],
    "f": [FAILED, PASSED | RETRY],
    "u": [UNGRADABLE, PASSED | RETRY],
    "x": [FAILED, FAILED | RETRY],
    "r": [PASSED | RETRY],
    ".": [],
}
STEADY, FLAKY = "P" * 10, "PFPFFPPPPP"


class Scene:
    """One scenario's share of the store. Its cases, runs and policies carry its name."""

    def __init__(self, ledger: Ledger, clock: Any, name: str) -> None:
        self.ledger, self.clock, self.name = ledger, clock, name
        self.main_runs = 0

    def named(self, text: str) -> str:
        return f"{self.name}.{text}"

    def wait(self, **length: int) -> None:
        self.clock.shift(timedelta(**length))

    def trials(self, run: str | None, cases: dict[str, str], **fields: Any) -> Iterator[Fields]:
        self.wait(minutes=1)
        shared = {"run_id": run and self.named(run), "started_at": datetime.now(UTC)} | fields
        for case, letters in cases.items():
            for repetition, letter in enumerate(letters, 1):
                own = {"case_id": self.named(case), "repetition": repetition}
                yield from (own | shared | each for each in LETTERS[letter])

    def run(self, run: str | None, cases: dict[str, str], **fields: Any) -> list[str]:
        """One run, by default on a topic branch. Each letter is a repetition."""
        return self.ledger.extend(self.trials(run, cases, **{"branch": "topic"} | fields))

    def history(self, cases: dict[str, str], **fields: Any) -> list[str]:
        """Each letter is a run on the main branch. All the histories end at the same run."""
        length, trials = max(map(len, cases.values())), list[Fields]()
        for place in range(length):
            self.main_runs += 1
            run = f"main-{self.main_runs}"
            letters = {case: runs.rjust(length, ".")[place] for case, runs in cases.items()}
            commit = hashlib.sha1(str(self.main_runs // 2).encode()).hexdigest()
            trials += self.trials(run, letters, **{"branch": "main", "commit_sha": commit} | fields)
        return self.ledger.extend(trials)

    def quarantine(self, case: str, **entry: Any) -> None:
        self.wait(minutes=1)
        entry = {"owner": "platform", "reason": "The sandbox times out"} | entry
        self.ledger.quarantine(self.named(case), **entry)

    def release(self, case: str) -> None:
        self.wait(minutes=1)
        self.ledger.release(self.named(case), reason="The race is mended")

    def gate(self, run: str | None, leg: str | None = None, **policy: Any) -> None:
        self.wait(minutes=1)
        policy = {"name": self.name, "case": self.named("*")} | policy
        decision = self.ledger.gate(policy, run=run and self.named(run), leg=leg)
        print(f"{self.name}: {decision.verdict}: {decision.summary}")


def defaults(scene: Scene) -> None:
    """Histories on each side of the default limits. It comes first, so it needs no policy."""
    scene.ledger.gate()
    histories = {
        "steady": STEADY,
        "young": "P" * 9,
        "uncounted": "PPUSCPP",
        "barely-flaky": "PPFPPFPFPP",
        "nearly-flaky": "PPPFPPPFPPFPPFP",
        "burst": "P" * 20 + "FFPPFFP",
        "nearly-a-burst": "P" * 20 + "FFPPPFFP",
        "saved-by-retries": "PPPPPPPfff",
        "recovered": "FFPF" + "P" * 30,
        "nearly-recovered": "FFP" + "P" * 28,
        "past-outage": "PPPPPPFFFPP",
        "two-failures": "P" * 8 + "FF",
        "broken": "P" * 8 + "FxF",
        "broken-but-passes": "FFF",
        "unusual-streak": "PF" + "PPPPF" * 3 + "P" * 5 + "FFF",
        "usual-streak": "PF" + "PPPPF" * 3 + "P" * 4 + "FFF",
        "sudden-drift": "P" * 35 + "FPPFPPFPFF",
        "slow-drift": "PF" + "P" * 100 + "FPPPPP" * 5,
    }
    scene.history({"on-master": "PP"}, branch="master")
    scene.history(histories)
    scene.history({"new-inputs": "PP"}, series_identity="before")
    scene.history({"no-commits": "PPFFF"}, commit_sha=None)
    scene.run("panel", {"repeated": "FP", "steady": "PF"}, branch="main")
    scene.run("panel", {"repeated": "P"}, branch="main", attempt=2)
    others = ["on-master", "new-inputs", "no-commits", "repeated", "new"]
    cases = dict.fromkeys([*histories, *others], "P")
    scene.run("pull", cases | {"broken": "F", "no-commits": "V", "two-failures": "F"})
    scene.ledger.gate()


def grading(scene: Scene) -> None:
    """Every way in which a case can do within one run."""
    plain = ["P", "F", "U", "S", "C", "V", "f", "u", "x", "r", "PP", "PU", "UU", "SPPUPFV", "PUF"]
    scene.run("pull", {letters: letters for letters in plain})
    scene.run("pull", {"lines": "F", "cause": "U"}, message="expected 2\ngot 3")
    scene.run("pull", {"fits": "F"}, message="x" * 160)
    scene.run("pull", {"cut": "F"}, message="x" * 161)
    scene.run("pull", {"worst-speaks": "P"}, message="fine", part="a")
    scene.run("pull", {"worst-speaks": "U"}, message="no judge", part="b")
    scene.run("pull", {"worst-speaks": "F"}, message="wrong", part="c")
    panels = ["PPF", "PFF", "PP", "PUU", "PPPPFF", "PPPFF"]
    scene.run("pull", {f"panel-{x}": x for x in panels}, labels={"panel_n": 3, "panel_k": 2})
    scene.run("pull", {"impossible-panel": "PF"}, labels={"panel_n": 2, "panel_k": 3})
    scene.run("pull", {"unreadable-panel": "PF"}, labels={"panel_n": "two", "panel_k": 1})
    scene.run("pull", {"by-kind": "PFF"}, labels={"kind": "judged", "tier": "nightly"})
    for attempt in (1, 2):
        repeats = ["FP", "PF", "PU", "US", "SS", "VP", "UP"]
        scene.run("pull", {f"again-{x}": x[attempt - 1] for x in repeats}, attempt=attempt)
    prompt = scene.ledger.add("prompt", text="Answer briefly.", name="brief")
    subject = {"model": "small", "cli_version": "2", "policy_version": "7", "prompt": prompt}
    scene.run("pull", {"P": "P"}, **subject, params={"os": "red hat", "a=b": 'say"so'})
    panel = {"judged": {"trials": 3, "passes": 1}}
    scene.gate("pull", panels=panel)
    scene.gate("pull", panel={"trials": 2, "passes": 1}, ungradable="fail")


def verdicts(scene: Scene) -> None:
    """Each summary, and verdicts that rest on how ungradable trials count."""
    scene.history({"a": "UU" + STEADY, "b": "P"})
    scene.run("a-tenth", {"a": "P" * 9, "b": "U"})
    scene.gate("a-tenth")
    scene.gate("a-tenth", ungradable="fail")
    scene.run("over-a-tenth", {"a": "P" * 17, "b": "UU"})
    scene.gate("over-a-tenth")
    scene.gate("over-a-tenth", max_ungradable=0.2, min_trials=11)
    scene.run("skipping", {"a": "P", "b": "SS"})
    scene.gate("skipping")
    scene.run("skipping", {"optional": "UU"}, labels={"tier": "nightly"})
    lenient = {"expect_runs": 0, "require_history": False, "blocking_tiers": ["merge"]}
    scene.gate("skipping", **lenient, min_trials=20)


def absences(scene: Scene) -> None:
    """Cases that a run lacks: lost, retired, moved, or stand-ins for a file that did not load."""
    scene.history({"moved": "P"}, model="a", params={"os": "linux"})
    gone = {"lost": "P..", "long-gone": "P...", "retired": "P", "skipped": "S", "never-passed": "F"}
    stand_ins = {"mended": "EEE", "file": "FFF", "again": "EEE.E", "anew": "EEE.", "still": "EEE"}
    scene.history({"file::test": "PPPPP"} | gone | stand_ins)
    scene.history({"unlike": "PPP"})
    scene.history({"file::test": "PPP"}, model="unlike")
    scene.run("same", {"file::test": "P", "still": "E"})
    scene.gate("same", retired=["*.retired"])
    scene.run("grown", {"file::test": "P", "again": "E", "anew": "E"})
    scene.gate("grown")
    scene.run("on-main", {"file::test": "P", "anew": "E"}, branch="main")
    scene.history({"file::test": "P", "later": "P"})
    scene.gate("on-main")
    for system in ("linux", "mac"):
        scene.run("matrix", {"moved": "P"}, branch="main", model="b", params={"os": system})
    scene.run("new-model", {"moved": "P"}, model="c", params={"os": "mac"})
    scene.gate("new-model", min_trials=1)


def files(scene: Scene) -> None:
    """Reports that name no run are shards of one, if they were imported together."""
    for branch, commit, shards in (("main", "a" * 40, "ab"), ("topic", "b" * 40, "a")):
        reports = [Path(f"{branch}-{shard}.xml") for shard in shards]
        for report, shard in zip(reports, shards, strict=True):
            case = f'<testcase classname="{scene.named("cart")}" name="{shard}"/>'
            report.write_text(f'<testsuite name="{branch}">{case}</testsuite>')
        scene.wait(minutes=1)
        scene.ledger.import_files(reports, fields={"branch": branch, "commit_sha": commit})
    scene.gate(None)


def loose(scene: Scene) -> None:
    """Trials with no run and no branch."""
    scene.run(None, {"panel": "FF", "retried": "P"}, branch=None, part="old")
    scene.run(None, {"panel": "PP", "retried": "F"}, branch=None, part="new")
    scene.run(None, {"retried": "r"}, branch=None, part="retry")
    scene.gate(None, min_trials=2)


def drift(scene: Scene) -> None:
    """Adjusted p-values of 0.045 and 0.052, and histories just too short to be tested."""
    histories = {"all": "P" * 6 + "F" * 6, "most": "P" * 7 + "F" * 5, "some": "P" * 9 + "F" * 5}
    histories |= dict.fromkeys("abcd", "P" * 12) | {"short": "P" * 6 + "F" * 5}
    scene.history(histories)
    scene.run("pull", dict.fromkeys(histories, "P"))
    scene.gate("pull")
    windows = {"windows": [4], "baseline_runs": 5, "min_trials": 4, "alpha": 0.5}
    scene.gate("pull", drift=windows, broken_runs=9, fail_on=["drift"])


def rates(scene: Scene) -> None:
    """The other method, the other drift test, and pass rates at both extremes."""
    histories = {"fell": "FFFFFPFFFF", "hopeless": "f" * 12 + "P", "once": "PPPPFPPPPP"}
    histories |= {"ends-badly": "P" * 9 + "F", "twice": "PPPPFPPPPF", "at-the-rate": "F" + "P" * 19}
    scene.history({"fell": STEADY}, series_identity="before", branch="trunk")
    scene.history(histories, branch="trunk")
    scene.run("pull", dict.fromkeys(histories, "P"))
    by_hand = {"branches": ["trunk"], "quarantine": {"automatic": False}, "fail_on": ["flaky"]}
    scene.gate("pull", **by_hand, method="threshold", drift={"against": "previous_series"})
    scene.gate("pull", **by_hand, min_pass_rate=1, broken_runs=1)
    scene.gate("pull", **by_hand, min_pass_rate=0.001)


def quarantine(scene: Scene) -> None:
    """Entries of both kinds, from entry to release, expiry or being forgotten."""
    automatic = dict.fromkeys(["breaks", "leaves", "recovers", "released", "stays", "waits"], FLAKY)
    by_hand = {"cited": "PFPFPFPFPFPFP", "well": "P" * 30, "violates": "P", "brief": "P"}
    manual, other = {"labels": {"tier": "manual"}}, {"labels": {"tier": "other"}}
    scene.history({"relapses": "F"})
    scene.quarantine("relapses")
    scene.release("relapses")
    scene.history(automatic | by_hand | {"old-name": FLAKY, "relapses": FLAKY})
    cleared = scene.history({"cleared": "FF"})
    scene.history({"cleared": STEADY})
    scene.quarantine("cited", days=100, reason="?")
    scene.quarantine("well")
    scene.quarantine("violates")
    scene.quarantine("brief", days=1)
    scene.run("first", dict.fromkeys(automatic, "P") | {"stays": "F"})
    scene.run("first", {"cited": "FFFFFF", "well": "P", "violates": "V", "brief": "F"}, **manual)
    scene.run("first", {"old-name": "P", "cleared": "P", "relapses": "P"}, **other)
    scene.gate("first")

    scene.history({"recovers": "P" * 30, "breaks": "FFFFF"})
    scene.release("released")
    scene.ledger.retract(*cleared, reason="The runner's disk was full")
    scene.ledger.rename(scene.named("old-name"), scene.named("new-name"))
    scene.ledger.rename(scene.named("well"), scene.named("very-well"))
    cases = dict.fromkeys(["breaks", "recovers", "released", "stays", "new-name", "brief"], "P")
    scene.wait(hours=30)
    scene.run("second", cases | {"very-well": "P"})
    scene.gate("second", quarantine={"cap_at_least": 2}, fail_on=["lapsed"])

    scene.history({"recovers": "P"})
    scene.wait(days=56)
    scene.run("third", cases | {"cited": "F"})
    scene.gate("third", alpha=0.001)

    scene.history({"released": "PPPPFPPPPP"})
    scene.wait(days=56)
    scene.run("fourth", cases | {"cited": "P"})
    scene.gate("fourth", method="threshold")


def strict(scene: Scene) -> None:
    """A policy that asks more of an entry, and has tiers that do not block."""
    proper = {"tracking": "SHOP-1", "cause": "network"}
    entries: dict[str, Fields] = {
        "terse": proper | {"reason": "Slow"},
        "untracked": {"cause": "network"},
        "uncaused": proper | {"cause": "luck"},
    }
    entries |= dict.fromkeys(["well", "some-pass", "none-pass", "last", "optional"], proper)
    scene.history({"well": "PPPPF", "lost": "P", "down": "FFF"}, labels={"stage": "nightly"})
    for case, entry in entries.items():
        scene.quarantine(case, **entry)
    cases = dict.fromkeys(["terse", "untracked", "uncaused", "well", "last"], "P")
    scene.run("pull", cases | {"some-pass": "PF", "none-pass": "F"}, labels={"stage": "merge"})
    scene.run("pull", {"optional": "F", "down": "F", "fails": "F"}, labels={"stage": "nightly"})
    scene.run("pull", {"untiered": "PF"}, labels={"grader": "judge"})
    rules = {"min_reason_length": 5, "needs_tracking": True, "causes": ["network", "timing"]}
    limits = {"exit_runs": 5, "exit_pass_rate": 0.8, "cap": 0.45, "cap_at_least": 0}
    scene.gate(
        "pull",
        min_trials=5,
        min_pass_rate=0.7,
        fail_on=["lapsed"],
        tier_by="labels.stage",
        blocking_tiers=["merge"],
        panel_by="labels.grader",
        panels={"judge": {"trials": 2, "passes": 1}},
        quarantine=rules | limits | {"expire_days": 7, "min_passes": 1},
    )


def exits(scene: Scene) -> None:
    """Pass rates just under and just over the default rate for release."""
    histories = {"under": "F" + "P" * 32, "over": "F" + "P" * 33}
    scene.history(histories)
    for case in histories:
        scene.quarantine(case)
    scene.run("pull", dict.fromkeys(histories, "P"))
    scene.gate("pull", method="threshold")


def selection(scene: Scene) -> None:
    """`since`, `where` and `pool`."""
    for days in (10, 5, 2, 0):
        scene.history({"a": "P"}, model=f"m{days}", params={"os": "linux", "seed": days})
        scene.history({"a": "F"}, model="m0", params={"os": "mac"})
        scene.wait(days=days)
    scene.run("pull", {"a": "P"}, model="m0", params={"os": "linux", "seed": 9})
    date = (datetime.now(UTC) - timedelta(days=3)).date()
    scene.gate("pull", since="2w", where={"params.os": "linux"}, pool=["model", "params.seed"])
    scene.gate("pull", since="8d", pool=["params"], min_trials=1)
    scene.gate("pull", since="12h", where={"run_id": [scene.named("pull")]})
    scene.gate("pull", since=date, pool=["model", "params"])


def identities(scene: Scene) -> None:
    """Keyings that join and split stamped series, and a rename that carries a series on."""
    git = ["git", "-c", "user.name=Synthetic", "-c", "user.email=synthetic@example.invalid"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    Path("cases.toml").write_text(f'[cases."{scene.named("a")}"]\nfiles = ["input.txt"]\n')
    for step, text in enumerate(["one", "two", "two"]):
        Path("input.txt").write_text(text)
        subprocess.run([*git, "add", "cases.toml", "input.txt"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--allow-empty", "-m", text], check=True)
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        stamps = {"commit_sha": commit, "series_identity": f"stamp-{step}"}
        scene.history({"a": "P", "old": "P"}, **stamps)
    scene.history({"a": "F"}, **stamps, series_fingerprint="edited-dirty")
    scene.ledger.rename(scene.named("old"), scene.named("new"))
    scene.history({"new": "PP"}, series_identity="renamed")
    scene.run("pull", {"a": "P"}, **stamps)
    scene.run("pull", {"new": "P"}, series_identity="renamed")
    scene.ledger.rekey(scheme="owned", registry="cases.toml")
    scene.gate("pull", scheme="owned")


def crowd(scene: Scene) -> None:
    """More findings, retractions and flaky cases than a decision keeps."""
    flaky = {f"flaky-{number}": "FFP" for number in range(8)}
    scene.history(flaky)
    scene.run("pull", dict.fromkeys([*flaky, *map(str, range(62))], "P"))
    *single, one, other = scene.run("pull", {"retracted": "F" * 103})
    for trial in single:
        scene.ledger.retract(trial, reason="Wrong fixture")
    scene.ledger.retract(one, other, reason="Wrong model")
    scene.gate("pull", min_trials=3)


def merged(scene: Scene) -> None:
    """Another clone brings twins, and a batch whose parent never arrives."""
    twins = list(scene.trials("main", {"twin": "P", "retracted": "F"}, branch="main"))
    scene.ledger.extend(twins)
    with Ledger.open("clone", create=True) as clone:
        clone.extend(scene.trials("main", {"absent": "P"}, branch="main"))
        (withheld,) = Path("clone/log").glob("*.jsonl")
        _, retracted = clone.extend(each | {"duration_s": 1.5} for each in twins)
        absent = json.loads(withheld.read_text().splitlines()[-1])["id"]
        for segment in set(Path("clone/log").glob("*.jsonl")) - {withheld}:
            shutil.copy(segment, Path(scene.ledger.path, "log"))
    scene.ledger.acknowledge(absent, reason="The clone was lost")
    scene.ledger.retract(retracted, reason="Wrong fixture")
    scene.run("pull", {"twin": "P"})
    scene.gate("pull", name="", min_trials=1)


SCENARIOS = (
    *(defaults, grading, verdicts, absences, files, loose, drift, rates),
    *(quarantine, strict, exits, selection, identities, crowd, merged),
)


def write(out: Path, scenarios: Iterable[Callable[[Scene], None]]) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        time_machine.travel(datetime(2025, 1, 6, tzinfo=UTC), tick=False) as clock,
        frozen_store(out) as ledger,
    ):
        for scenario in scenarios:
            scenario(Scene(ledger, clock, scenario.__name__))


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve(), SCENARIOS)
