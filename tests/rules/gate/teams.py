"""A synthetic team's CI, written as letters, which runs again whatever the gate asks for.

Main's history is one letter a run, oldest first. A change has one letter a round, and its last
repeats. In `A`, a case fails among the whole suite and passes alone.
"""

from collections import Counter
from itertools import count

TIMEOUT = {"outcome": "failed", "message": "timed out after 30 s in /tmp/a1/db.py"}
TRIES = {
    ".": [{"outcome": "passed"}],
    "F": [TIMEOUT],
    "T": [TIMEOUT | {"message": "timed out after 31.5 s in /var/b2/db.py"}],
    "K": [{"outcome": "failed", "message": "KeyError: 'total'"}],
    "N": [{"outcome": "failed"}],
    "E": [{"outcome": "failed", "message": "ImportError", "failure_class": "error"}],
    "r": [TIMEOUT, {"outcome": "passed"}],
    "c": [TIMEOUT, {"outcome": "passed", "labels": {"round": "2"}}],
    "p": [
        TIMEOUT,
        {"outcome": "passed", "labels": {"round": "2"}},
        TIMEOUT | {"labels": {"round": "3"}},
    ],
    "s": [TIMEOUT, {"outcome": "skipped", "labels": {"round": "2"}}],
    "U": [{"outcome": "ungradable", "message": "no machine"}],
    "S": [{"outcome": "skipped"}],
    "V": [{"outcome": "passed", "violations": ["network"]}],
    "-": [],
}
SOUND = [f"sound_{number:02}" for number in range(20)]


def every(letters, cases=SOUND):
    return dict.fromkeys(cases, letters)


class Team:
    """Its cases and runs begin with `name`, so that many teams can share a store."""

    def __init__(self, book, name=""):
        self.book, self.name, self.sound = book, name, SOUND[:2]
        self.policy = {"method": "rerun", "case": f"{name}*"}
        self.asked = []
        self._numbers, self._prose = count(1), count()

    def run(self, branch, **fields):
        number = next(self._numbers)
        run = {"run_id": f"{self.name}run-{number}", "commit_sha": f"{number:04}" * 10}
        return run | {"branch": branch.format(number)} | fields

    def trials(self, run, letters, tried=None):
        """A case's letters are its repetitions here. `J` fails in words that never recur."""
        tried = Counter() if tried is None else tried
        for case, repetitions in letters.items():
            for repetition, letter in enumerate(repetitions, 1):
                for each in [self._judged()] if letter == "J" else TRIES[letter]:
                    place = {"repetition": repetition, "retry": tried[case, repetition]}
                    labels = run.get("labels", {}) | each.get("labels", {})
                    yield run | each | place | {"case_id": self.name + case, "labels": labels}
                    tried[case, repetition] += 1

    def _judged(self):
        return TIMEOUT | {"message": f"the judge {'really ' * next(self._prose)}disliked it"}

    def main(self, cases=None, runs=12, branch="main", legs=({},), repeats=1):
        """Gives the fields of each run."""
        cases = cases or {}
        runs = max(map(len, cases.values()), default=runs)
        cases, made = every("." * runs, self.sound) | cases, [self.run(branch) for _ in range(runs)]
        self.book.extend(
            trial
            for place, run in enumerate(made)
            for number, leg in enumerate(legs)
            for trial in self.trials(
                run | {"part": str(number)} | leg,
                {case: letters[place] * repeats for case, letters in cases.items()},
            )
        )
        return made

    def change(self, cases=None, run=None, leg=None, repeats=1, keep_all=False, **fields):
        """The gate's last answer. `asked` has what it wanted run again on the way."""
        run, tried = (run or self.run("pull/1")) | fields, Counter()
        cases, wanted = every(".", self.sound) | (cases or {}), {"whole": True, "round": 1}
        self.last_run, self.asked = run, []
        while wanted:
            number, whole = wanted["round"], wanted["whole"]
            chosen = cases if whole else [each.removeprefix(self.name) for each in wanted["cases"]]
            letters = {
                case: cases[case][:number][-1].replace("A", "F" if whole else ".") * repeats
                for case in chosen
            }
            labels = run.get("labels", {}) | ({"leg": leg} if leg else {})
            labels |= {"round": str(number)} if number > 1 else {}
            self.book.extend(self.trials(run | {"labels": labels, "part": leg}, letters, tried))
            decision = self.gate(run, leg=leg, dry_run=not keep_all)
            if wanted := decision.figures.get("rerun"):
                self.asked.append("whole" if wanted["whole"] else len(wanted["cases"]))
                assert len(self.asked) < 12
        return self.gate(run, leg=leg)

    def gate(self, run, **options):
        return self.book.gate(self.policy, run=run["run_id"], **options)

    def quarantine(self, case, **terms):
        return self.book.quarantine(self.name + case, owner="payments", reason="races", **terms)

    def finding(self, decision, subject):
        (found,) = (e for e in decision.findings if e.subject in (subject, self.name + subject))
        return found
