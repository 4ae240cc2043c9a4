"""How the files of one import bear on each other: as a merged report, as retries, as namesakes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import attrs

from ledger.formats.base import Doubts, Fields, Row
from ledger.formats.common.reports import OUTSIDE_TESTS, RUN


@attrs.define(eq=False)
class Contents:
    """As much of a file as it takes to compare it with the others."""

    name: str
    digest: str
    doubts: Doubts
    first: Fields = attrs.field(factory=dict)
    executions: set[int] = attrs.field(factory=set)
    last_tries: dict[str, tuple[int, bool]] = attrs.field(factory=dict)
    """For each case, its last `retry`, and whether that failed."""
    timed: int = 0

    def add(self, rows: Iterable[Row]) -> None:
        for _, row in rows:
            self.first = self.first or dict(row)
            self.executions.add(execution(row))
            if row.get("duration_s"):
                self.timed += 1
            if (case_id := str(row.get("case_id"))) != RUN:
                self.last_tries[case_id] = row.get("retry") or 0, row.get("outcome") == "failed"

    @property
    def is_of_tests(self) -> bool:
        return is_test(self.first)

    @property
    def is_distinctive(self) -> bool:
        """Whether another run would hardly give the same rows."""
        return bool(self.first.get("started_at") or self.first.get("part")) or self.timed > 2


@attrs.frozen
class Relation:
    """How a file's rows change for what other files hold."""

    elsewhere: frozenset[int] = frozenset()
    """The executions that are left to those files."""
    run_id: str | None = None
    earlier_tries: dict[str, int] = attrs.field(factory=dict)

    def applied(self, rows: Iterable[Row]) -> Iterator[Row]:
        for place, row in rows:
            if execution(row) not in self.elsewhere:
                if self.run_id:
                    tries = self.earlier_tries.get(row["case_id"], 0) + (row.get("retry") or 0)
                    row.update(run_id=self.run_id, retry=tries or None)
                yield place, row


def is_test(row: Fields) -> bool:
    """Whether a test runner wrote it. An eval's row has one of these keys, if only as `None`."""
    return row.keys().isdisjoint(("model", "scores", "part", "prompt"))


def execution(row: Fields) -> int:
    """Equal for two copies of one execution, whichever run each claims."""
    part = row.get("part")
    if part and part != row.get("run_id"):
        return hash(repr((row.get("case_id"), row.get("repetition"), part)))
    names = ("case_id", "model", "repetition", "retry", "outcome", "started_at", "duration_s")
    return hash(repr([*map(row.get, names)]))


def merged_reports(files: list[Contents]) -> dict[Contents, list[Contents]]:
    """Each file that holds all the executions of others, with those parts."""
    starting: defaultdict[int, list[Contents]] = defaultdict(list)
    for file in files:
        if file.is_distinctive:
            starting[execution(file.first)].append(file)
    place = {file: (len(file.executions), number) for number, file in enumerate(files)}
    found = {
        whole: [
            part
            for start in starting.keys() & whole.executions
            for part in starting[start]
            if place[part] < place[whole]
            and part.executions <= whole.executions
            and not _are_twins(part, whole)
        ]
        for whole in files
    }
    return {whole: sorted(parts, key=place.__getitem__) for whole, parts in found.items() if parts}


def retried_reports(files: list[Contents], *, is_one_run: bool) -> dict[Contents, Contents]:
    """Each file that holds only cases which failed in an earlier one, with that file."""
    found: dict[Contents, Contents] = {}
    failed_in: dict[str, Contents] = {}
    for file in sorted(files, key=lambda file: str(file.first.get("started_at") or "")):
        if not file.is_of_tests or not file.last_tries:
            continue
        before = failed_in.get(min(file.last_tries))
        if before and _is_retry(file, before, is_one_run or before in found):
            found[file] = before
        for case_id, (_, has_failed) in file.last_tries.items():
            if has_failed:
                failed_in[case_id] = file
            else:
                failed_in.pop(case_id, None)
    return found


def relations(
    files: list[Contents], *, merged: bool, retries: bool, is_one_run: bool
) -> dict[str, Relation]:
    """By the file's name."""
    found: dict[str, Relation] = {}
    for whole, parts in merged_reports(files).items() if merged else ():
        found[whole.name] = Relation(frozenset[int]().union(*(each.executions for each in parts)))
    others = [file for file in files if file.name not in found]
    for file, before in retried_reports(others, is_one_run=is_one_run).items() if retries else ():
        prior = found.get(before.name, Relation())
        found[file.name] = Relation(
            run_id=prior.run_id or before.first.get("run_id") or before.digest,
            earlier_tries={
                case_id: prior.earlier_tries.get(case_id, 0) + before.last_tries[case_id][0] + 1
                for case_id in file.last_tries
            },
        )
    return found


def namesakes(files: list[Contents]) -> Iterator[tuple[Contents, Contents, str, str]]:
    """Two files that seem to use one id for two tests, the id, and what would tell them apart."""
    first_in: dict[str, Contents] = {}
    for file in files:
        cases = file.last_tries.keys() if file.is_of_tests else ()
        shared = Counter(first_in[case_id] for case_id in cases if case_id in first_in)
        for other, count in shared.items():
            scopes = other.doubts.scopes
            apart = [
                kind
                for kind, values in file.doubts.scopes.items()
                if values and scopes.get(kind) and values.isdisjoint(scopes[kind])
            ]
            are_unlike = 2 * count < min(len(cases), len(other.last_tries))
            if apart or (are_unlike and not any(scopes.values())):
                example = min(other.last_tries.keys() & cases)
                yield other, file, example, apart[0] if apart else "report"
        first_in |= {case_id: file for case_id in cases if case_id not in first_in}


def _are_twins(part: Contents, whole: Contents) -> bool:
    """Whether the copies have one key, and so count once as they are."""
    has_own_key = part.first.get("part") and part.first.get("run_id") == whole.first.get("run_id")
    return bool(has_own_key) or part.digest == whole.digest


def _is_retry(file: Contents, before: Contents, may_be_whole: bool) -> bool:
    """Where every case of a file failed, the next file of those cases may be the next run."""
    cases = file.last_tries
    is_fewer = len(cases) < len(before.last_tries)
    return (
        (is_fewer or (may_be_whole and len(cases) == len(before.last_tries)))
        and file.first.get("failure_class") != OUTSIDE_TESTS
        and all(before.last_tries.get(case_id, (0, False))[1] for case_id in cases)
    )
