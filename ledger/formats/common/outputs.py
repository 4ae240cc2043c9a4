"""What was asked and said, for an import that keeps it."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice

from ledger.formats.base import Fields, Json, Texts
from ledger.formats.common.evals import as_setting
from ledger.sources.large_json import OBJECTS, in_memory

_MOST_LABELS, _MOST_LABEL_CHARS = 100, 200
# Labels by which a trial is placed in a run or an experiment, or traced to its source.
_MEANINGFUL = frozenset(
    {"ci", "ci_job", "file", "job_url", "leg", "round", "panel_k", "panel_n"}
    | {"isolation", "lineage", "origin", "origin_id", "stage"}
)


def with_outputs(fields: Fields, metadata: object, **said: object) -> Fields:
    """The fields, with each thing that was said as an artifact, and the metadata as labels."""
    labels = dict(fields.get("labels") or {})
    entries = _short_values(metadata) if isinstance(metadata, OBJECTS) else ()
    for name, value in islice(entries, _MOST_LABELS):
        is_taken = name in labels or name in _MEANINGFUL
        labels[f"metadata.{name}" if is_taken else name] = value
    texts = {name: text for name, value in said.items() if (text := as_text(value))}
    return {**fields, "labels": labels, "artifacts": Texts(texts)}


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=1, default=in_memory)


def titled(parts: Iterable[tuple[object, object]]) -> str:
    """Several texts, each after its title. One alone needs none."""
    texts = [(title, text) for title, value in parts if (text := as_text(value))]
    if len(texts) == 1:
        return texts[0][1]
    return "\n\n".join(f"[{title}] {text}" for title, text in texts)


def _short_values(metadata: Json, prefix: str = "") -> Iterator[tuple[str, str]]:
    """A long value is left out and not cut, which could leave half a credential unrecognised."""
    for key, value in metadata.items():
        name = prefix + key
        if isinstance(value, OBJECTS):
            yield from _short_values(value, f"{name}.")
        elif key and max(len(name), len(as_text(value))) <= _MOST_LABEL_CHARS:
            text = as_setting(value) or ""
            yield name.encode(errors="replace").decode(), text.encode(errors="replace").decode()
