"""Record what the `gepa` optimiser evaluates, without importing it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from math import isfinite
from typing import Any

import attrs

from ledger.errors import InputError, shown
from ledger.ingest import inputs
from ledger.ingest.appender import Appender
from ledger.ingest.provenance import merge_fields
from ledger.query.reader import Reader
from ledger.records.canonical import Record
from ledger.records.trial import clean_fields
from ledger.records.values import clean_failure_text, clean_name

Candidate = Mapping[str, str]


@attrs.define(kw_only=True)
class RecordingAdapter:
    """Stands in for a `GEPAAdapter`, and stores a trial for each example that it scores."""

    _adapter: Any
    _reader: Reader
    _appender: Appender
    _lineage: str
    _case_id: Callable[[Any], object] | None
    _fields: Record = attrs.field(converter=clean_fields)
    _pass_mark: float
    _keep_outputs: bool
    _parents: Sequence[str]
    _seed: str | None = attrs.field(default=None, init=False)
    _prompts: dict[frozenset[tuple[str, str]], str] = attrs.field(factory=dict, init=False)

    def __attrs_post_init__(self) -> None:
        if not hasattr(self._adapter, "evaluate"):
            raise InputError(f"expected a GEPA adapter, got {shown(self._adapter)}")
        if not clean_name(self._lineage):
            raise InputError("lineage: expected a name, got nothing")

    def __getattr__(self, name: str) -> Any:
        """GEPA asks which optional methods there are, so these are just the wrapped adapter's."""
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "propose_new_texts":
            return getattr(self._adapter, name, None)
        found = getattr(self._adapter, name)
        return partial(self._batch_evaluate, found) if name == "batch_evaluate" else found

    def evaluate(
        self, batch: Sequence[Any], candidate: Candidate, capture_traces: bool = False
    ) -> Any:
        shared = self._before(candidate, batch)
        result = self._adapter.evaluate(batch, candidate, capture_traces=capture_traces)
        self._appender.extend(self._trials(shared, result))
        return result

    def prompt_id(self, candidate: Candidate) -> str:
        """The prompt that a candidate's trials cite. The first is the seed of all the others."""
        if (key := frozenset(candidate.items())) not in self._prompts:
            texts = inputs.path_or_text(None, candidate)
            parents = [self._seed] if self._seed else self._parents
            self._prompts[key] = inputs.add(
                self._reader, "prompt", texts, name=self._lineage, parents=parents
            )
            self._seed = self._seed or self._prompts[key]
        return self._prompts[key]

    def _batch_evaluate(
        self, evaluate: Callable[[Any], Any], items: Sequence[tuple[Candidate, Sequence[Any]]]
    ) -> Any:
        shared = [self._before(candidate, batch) for candidate, batch in items]
        results = evaluate(items)
        for fields, result in zip(shared, results, strict=True):
            self._appender.extend(self._trials(fields, result))
        return results

    def _before(self, candidate: Candidate, batch: Sequence[Any]) -> list[Record]:
        """The fields that need no result, so that a mistake in them costs no model call."""
        cases = [clean_fields({"case_id": (self._case_id or _own_id)(each)}) for each in batch]
        tuning = {"prompt": self.prompt_id(candidate), "labels": {"lineage": self._lineage}}
        return [merge_fields(self._fields, tuning | case) for case in cases]

    def _trials(self, shared: list[Record], result: Any) -> Iterator[Record]:
        absent = [None] * len(shared)
        objectives = getattr(result, "objective_scores", None) or absent
        columns = (shared, result.scores, objectives, result.outputs, result.trajectories or absent)
        for fields, score, more, output, trajectory in zip(*columns, strict=True):
            scores = {**(more or {}), "score": score}
            finite = {name: float(value) for name, value in scores.items() if isfinite(value)}
            graded = "passed" if score >= self._pass_mark else "failed"
            trial = {"outcome": graded if "score" in finite else "ungradable", "scores": finite}
            said = {"output": output, "explanation": _member(trajectory, "feedback")}
            kept = {name: _blob(each) for name, each in said.items() if each is not None}
            yield merge_fields(fields, trial | ({"artifacts": kept} if self._keep_outputs else {}))


def _own_id(example: object) -> object:
    """Never a hash or a place: a made-up id would hide that a sealed case was seen."""
    if (case_id := _member(example, "case_id")) is None:
        raise InputError(
            f"the example {shown(example)} has no case_id; give it one, or pass case_id=FUNCTION"
        )
    return case_id


def _member(holder: object, name: str) -> object:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _blob(said: object) -> bytes:
    if not isinstance(said, str):
        said = json.dumps(said, ensure_ascii=False, default=str, skipkeys=True)
    return clean_failure_text(said).encode()
