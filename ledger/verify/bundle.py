"""One decision with its evidence, in a file that replays with nothing else.

A bundle is the log up to the decision with lines left out. Every `batch` line stays, so the
history keeps its shape and its times, and the rule reads the same trials in the same order.
"""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import orjson

from ledger.decisions.decision import Decision, from_record
from ledger.errors import InputError, StoreError, shown, warn
from ledger.query import lookup
from ledger.query.baselines import blob_bytes, named_baselines
from ledger.query.cache import Cache
from ledger.query.evidence import Evidence
from ledger.query.log import first_batch, record_texts
from ledger.query.lookup import ids_of_other_kinds
from ledger.query.retractions import with_twins
from ledger.query.session import Session
from ledger.records.batch import Batch, ancestry, is_well_formed
from ledger.records.canonical import (
    LINE_BODY,
    Record,
    digest,
    frame,
    line_id,
    new_record,
    record_line,
)
from ledger.records.trial import CITED_KINDS
from ledger.sources.files import read_file
from ledger.storage.blobs import Blobs
from ledger.storage.catalog import Snapshot
from ledger.storage.layout import Layout
from ledger.storage.output import replacing
from ledger.storage.segment import Segment, batch_at
from ledger.verify.problems import IntegrityProblem, Verification
from ledger.verify.replay import replay

UNPROVEN = [
    "that the evidence was complete: only the whole store shows that no trial was left out",
    "that nothing has been retracted since, and that no later decision says otherwise",
]
_UNPROVEN_BASELINE = "that its baselines are true to the trials that they summarise"
# No rule reads these unless its evidence names them.
_BYSTANDERS = (
    "trial",
    "decision",
    "import",
    "blob",
    "signature",
    "review",
    "fixture",
    "prompt",
    "outputs",
)


def write_bundle(session: Session, decision_id: str, output: str | os.PathLike[str]) -> Record:
    found = lookup.find(session, decision_id)
    decision = from_record(found.id, found.record)
    content = _bundle_lines(session, decision)
    with replacing(Path(output)) as pending, pending.open("wb") as file:
        file.writelines(content)
    return {"output": str(output), "records": len(content), "unproven": _unproven(decision)}


def _unproven(decision: Decision | None) -> list[str]:
    has_baselines = decision and decision.question.get("baselines")
    return [*UNPROVEN, _UNPROVEN_BASELINE] if has_baselines else UNPROVEN


def _bundle_lines(session: Session, decision: Decision) -> list[bytes]:
    home = first_batch(session, decision.id)
    batches = ancestry(session.snapshot.history.batches, [home])
    baselines = named_baselines(session, Evidence.from_stored(decision.evidence)).values()
    blobs = [
        blob_bytes(session, str(each.get("blob"))).decode(errors="replace") for each in baselines
    ]
    header = new_record("bundle", decision=decision.id, unproven=_unproven(decision), blobs=blobs)
    opening = record_line(header)
    # A rule may read what is no evidence, such as which cases earlier runs had.
    for ids in (_needed(session, decision), None):
        bundle = [opening, *(frame(body.encode()) for body in record_texts(session, batches, ids))]
        problems = check_bundle(b"".join(bundle), "the bundle").problems
        if not problems:
            if ids is None:
                warn("the rule read more than its evidence, so the bundle holds all history")
            return bundle
    raise StoreError(f"{decision.id[:12]} cannot be bundled: {problems[0].message}")


def verify_bundle(path: Path) -> Verification:
    # JSON escapes a carriage return, so one here came from git or from mail.
    data = read_file(path).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return check_bundle(data.rstrip() + b"\n", str(path))


def check_bundle(data: bytes, name: str) -> Verification:
    opening, _, rest = data.partition(b"\n")
    if b'"kind":"bundle"' not in opening:
        raise InputError(f"{name}: line 1: not a bundle from `ledger export --decision`")
    excerpt = _Excerpt(rest, name)
    header = _parsed(opening + b"\n")
    if header and header.get("v") != 1:
        raise InputError(f"{name}: a bundle of version {shown(header.get('v'))} needs an upgrade")
    decision_id = str(header.get("decision")) if header else ""
    landed = excerpt.decisions.get(decision_id)
    problems = excerpt.problems
    if not header:
        excerpt.report("changed_record", "the line was changed", line=1)
    elif not landed and not problems:
        excerpt.report("missing_record", "its decision is gone", record=decision_id)
    if header and landed and not problems:
        with closing(Cache(None)) as cache, tempfile.TemporaryDirectory(prefix="ledger-") as folder:
            excerpt.hold_blobs(header.get("blobs"), Path(folder))
            if fault := replay(Session(*cache.refresh(lambda: excerpt)), *landed):
                excerpt.report(fault.kind, fault.message, record=decision_id)
    decision = from_record(decision_id, landed[0]) if landed and not problems else None
    return Verification(
        ok=not problems,
        heads=excerpt.history.heads,
        problems=problems,
        batches=len(excerpt.history.batches),
        records=rest.count(b"\n") - len(excerpt.history.batches),
        blobs=0,
        decisions=1 if landed else 0,
        decision=decision,
        unproven=_unproven(decision),
    )


class _Excerpt(Snapshot):
    """A bundle's lines, standing in for a log."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name
        self.problems: list[IntegrityProblem] = []
        self.decisions: dict[str, tuple[Record, Batch]] = {}
        batches, start, stream = [], 0, io.BytesIO(data)
        waiting: dict[str, Record] = {}
        for number, line in enumerate(stream, 2):
            record = _parsed(line)
            if record is None:
                self.report("changed_record", "the line was changed", line=number)
            elif record.get("kind") == "decision":
                waiting[line_id(line)] = record
            elif record.get("kind") == "batch" and is_well_formed(record):
                batches.append(batch_at(line_id(line), record, start, stream.tell()))
                start = stream.tell()
                self.decisions |= {each: (held, batches[-1]) for each, held in waiting.items()}
                waiting = {}
        if start < len(data) and not self.problems:
            self.report("cut_segment", "the file was cut short")
        super().__init__(Layout(Path()), [Segment(name, batches)], [])

    def hold_blobs(self, texts: object, folder: Path) -> None:
        """Each is named by its hash, so a changed one is simply not found."""
        self.layout = Layout(folder)
        for text in texts if isinstance(texts, list) else ():
            data = str(text).encode()
            path = Blobs(self.layout).path(digest(data))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)

    def report(self, kind: str, why: str, line: int | None = None, record: str = "") -> None:
        self.problems.append(IntegrityProblem(kind, why, self._name, line, record or None))

    def read(self, batch_ids: Iterable[str]) -> Iterator[tuple[Batch, bytes]]:
        for batch_id in sorted(batch_ids):
            batch = self.history.batches[batch_id]
            yield batch, self._data[batch.start : batch.end]


def _parsed(line: bytes) -> Record | None:
    body = line[:-1][LINE_BODY]
    try:
        record = orjson.loads(body)
    except orjson.JSONDecodeError:
        return None
    return record if frame(body) == line and isinstance(record, dict) else None


def _needed(session: Session, decision: Decision) -> set[str]:
    """The evidence, what was retracted from it, and the records that a rule may look up."""
    evidence = Evidence.from_stored(decision.evidence)
    then = session.as_of(decision.heads, lookup.find(session, decision.id).record.get("absent", ()))
    ids = {decision.id, *evidence.records, *evidence.decisions}
    ids.update(cited for finding in decision.findings for cited in finding.cites)
    for view in filter(None, [then, then.uncounted]):
        for row in view.tuples(
            f"SELECT id, {', '.join(CITED_KINDS)} FROM {evidence.trials_sql(view)}"
        ):
            ids.update(filter(None, row))
    ids.update(ids_of_other_kinds(session, _BYSTANDERS))
    return with_twins(session, ids)
