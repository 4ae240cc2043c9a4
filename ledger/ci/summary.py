"""Tell the CI system what the job found: its summary page, and annotations."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

from ledger.decisions.decision import Decision
from ledger.decisions.retracted_text import shown_records
from ledger.errors import warn
from ledger.query.failure_texts import TextReader
from ledger.query.reader import Reader
from ledger.records.scrub import scrub_prose
from ledger.render.annotations import annotation
from ledger.render.comment import comment
from ledger.render.description import Description
from ledger.render.markdown import prose

# GitHub drops a step's summary of over 1 MiB, and shows ten annotations of each level.
_MOST_SUMMARY_BYTES = 500_000
_MOST_ANNOTATIONS = 10
_TITLE = "ledger ci"

Level = Literal["error", "warning", "notice"]


class Remark(NamedTuple):
    level: Level
    text: str


class Remarks(list[Remark]):
    """What happened to the job itself. Each is a warning now, and in the summary at the end."""

    def add(self, level: Level, text: str) -> None:
        text = scrub_prose(text)
        warn(text)
        self.append(Remark(level, text))


def write_summary(reader: Reader, decision: Decision, remarks: Remarks) -> None:
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    cites = {each for finding in decision.findings for each in finding.cites}
    session = reader.session(quiet=True)
    records = shown_records(session, {decision.policy, *cites})
    texts = TextReader(session, reader.store.blobs).of_trials(records)
    described = Description(decision, records, texts)
    opening = "\n\n".join(f"> **{level.title()}:** {prose(text)}" for level, text in remarks)
    page = comment(described, opening=opening, link=None, most_bytes=_MOST_SUMMARY_BYTES)
    try:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"\n{page}")
    except OSError as error:
        warn(f"{path}: the job summary cannot be written: {error.strerror}")


def write_outputs(decision: Decision) -> None:
    """For the later steps of an Actions job."""
    if not (path := os.environ.get("GITHUB_OUTPUT")):
        return
    try:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"verdict={decision.verdict}\ndecision={decision.id}\n")
    except OSError as error:
        warn(f"{path}: the step's outputs cannot be written: {error.strerror}")


def annotations(decision: Decision, remarks: Remarks) -> list[str]:
    """What blocks is an error. Findings that do not block are warnings."""
    lines = [annotation(level, text, title=_TITLE) for level, text in remarks]
    if decision.verdict != "pass":
        lines.append(annotation("error", decision.summary, title=f"{_TITLE}: {decision.verdict}"))
    noted = [each for each in decision.findings if each.verdict != "healthy"]
    for level, blocks in (("error", True), ("warning", False)):
        found = [each for each in noted if each.figures["blocks"] == blocks]
        lines += [
            annotation(level, each.reason, title=f"{each.verdict}: {each.subject}")
            for each in found[:_MOST_ANNOTATIONS]
        ]
    return lines
