"""Triage's tables, as `triage.html` lays them out."""

from collections.abc import Sequence
from typing import Any

from ledger.report.tracks import Track, key_of
from ledger.triage.digest import Digest
from ledger.triage.sections import Section, headline, sections

_QUARANTINE = "In quarantine"


def triage_tables(digest: Digest, tracks: Sequence[Track]) -> dict[str, Any]:
    gone = {key_of(track.now) for track in tracks if track.is_gone}
    digest = digest | {"broken": [row for row in digest["broken"] if key_of(row) not in gone]}
    tables = {each.title: _without_empty_columns(each) for each in sections(digest)}
    return {
        "headline": headline(digest),
        "quarantine": tables.pop(_QUARANTINE, None),
        "tables": list(tables.values()),
    }


def _without_empty_columns(section: Section) -> Section:
    fields = [field for field in section.fields if any(map(field.cell, section.rows))]
    return section._replace(fields=fields)
