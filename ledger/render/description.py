"""A decision of any rule in words, which the terminal, the comment and the page lay out."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

import attrs

from ledger.decisions.decision import Decision
from ledger.decisions.display import Block, Display, FindingList
from ledger.decisions.rule import Finding
from ledger.decisions.verdicts import Tone
from ledger.errors import counted
from ledger.query.failure_texts import job_url
from ledger.records.canonical import Record
from ledger.records.spelling import short_id, short_time, words
from ledger.render.figures import Figures, spell_figures, spelt
from ledger.rules.registry import RULES, verdicts_of

BlockT = TypeVar("BlockT", bound=Block)

_MOST_HEADS = 10
_WHERE = {
    "case_id": "",
    "model": "",
    "run_id": "run ",
    "retry": "retry ",
    "branch": "on ",
    "commit_sha": "at ",
}


@attrs.frozen
class Citation:
    """A cited record in words."""

    label: str
    """A trial's outcome, or another record's kind."""
    where: Sequence[str] = ()
    """Its case, model, run and so on."""
    gist: str = ""
    job_url: str | None = None


@attrs.frozen
class Notice:
    label: str
    tone: Tone
    text: str


class Description:
    """Its text quotes users' text as it is: each back end makes that inert in its own way."""

    def __init__(
        self,
        decision: Decision,
        records: Mapping[str, Record] | None = None,
        texts: Mapping[str, str] | None = None,
    ) -> None:
        """`records` holds the policy and what the findings cite; `texts`, their failures' own."""
        self.decision = decision
        self.texts = texts or {}
        self.display = _display(decision)
        self._records = records or {}
        self._verdicts = verdicts_of(decision.rule, decision.rule_version)
        self.verdict = words(decision.verdict)
        self.tone = self._verdicts.tone(decision.verdict)
        self.above, self.below = _filled(self.display.above), _filled(self.display.below)
        self.rests_on = counted(decision.evidence["count"], "record")
        self.made_at = f"{short_time(decision.decided_at)} UTC"

    def finding_tone(self, finding: Finding) -> Tone:
        return self._verdicts.finding_tone(finding.verdict)

    @property
    def digest(self) -> list[Block]:
        """The findings in short."""
        if self.display.digest is None:
            return _filled([FindingList(self.decision.findings)])
        return _filled(self.display.digest)

    @property
    def notices(self) -> list[Notice]:
        stale = [Notice("Stale", "warn", reason) for reason in self.decision.stale]
        return stale + [Notice("Note", "plain", caveat) for caveat in self.decision.caveats]

    @property
    def omitted(self) -> str:
        """A sentence on the findings that the record only counts, if there are any."""
        counts = self.decision.omitted
        return f"Counted, but not kept in the record: {tally(counts)}." if counts else ""

    @cached_property
    def figures(self) -> Figures:
        return spell_figures(self.decision.question | self.decision.figures)

    @cached_property
    def settings(self) -> Figures | None:
        """Where the policy departs from the rule's defaults."""
        settings = self._records.get(self.decision.policy, {}).get("settings")
        return spell_figures(settings) if settings else None

    @property
    def provenance(self) -> list[tuple[str, str]]:
        decision = self.decision
        return [
            ("made at", self.made_at),
            ("rests on", self.rests_on),
            ("rule", f"{decision.rule}, version {decision.rule_version}"),
            ("decision", decision.id),
            ("policy", decision.policy),
            ("digest of the evidence", decision.evidence["digest"]),
            *(("head that it read", head) for head in decision.heads[:_MOST_HEADS]),
        ]

    def citation(self, record_id: str) -> Citation:
        return cite(self._records.get(record_id))


def cite(record: Record | None) -> Citation:
    if record is None:
        return Citation("not in the store")
    where = [
        label + short_id(spelt(record[name])) for name, label in _WHERE.items() if name in record
    ]
    violations = f"violated {spelt(record['violations'])}" if record.get("violations") else ""
    text = record.get("message") or record.get("reason") or record.get("summary") or ""
    gist = ": ".join(filter(None, [violations, str(text).partition("\n")[0]]))
    return Citation(str(record.get("outcome") or record["kind"]), where, gist, job_url(record))


def tally(counts: Mapping[str, int]) -> str:
    """`3 failed, 1 not met`."""
    return ", ".join(f"{spelt(count)} {words(verdict)}" for verdict, count in counts.items())


def _display(decision: Decision) -> Display:
    module = f"ledger.rules.{decision.rule}.display"
    if decision.rule not in RULES or not find_spec(module):
        return Display()
    try:
        display: Display = import_module(module).display(decision)
    except (LookupError, TypeError, ValueError, AttributeError):
        # The figures of another version, or of a later release, may have another shape.
        return Display()
    return display


def _filled(blocks: Iterable[BlockT]) -> list[BlockT]:
    return [block for block in blocks if not block.is_empty]
