"""Keep one candidate's model in memory at a time, and none that is over the budget."""

import time
from collections.abc import Sequence
from functools import cache

from ledger.agents.suite.faults import Fault
from ledger.agents.suite.ollama import ModelInfo, Ollama, full_name
from ledger.agents.suite.settings import Candidate, Settings
from ledger.errors import InputError, shown, suggestion, warn
from ledger.records.amounts import spell_amount


class TooLargeError(Exception):
    """A model proved to be over the budget only once it was loaded, with its context."""


class ModelMemory:
    """Only the suite's own models are ever unloaded: others may be someone else's."""

    def __init__(self, settings: Settings, running: Sequence[Candidate]) -> None:
        self._settings = settings
        self._limit = settings.budget.model_memory
        self._current: Candidate | None = None
        self._warn_once = cache(warn)
        self.digests: dict[str, str] = {}
        self.excluded: dict[str, str] = {}
        """Each candidate that is too large, and why."""
        for candidate in running:
            self._check_size(candidate)

    def load(self, candidate: Candidate) -> dict[str, float]:
        """Load its model before the clock starts, and give the server's figures for `usage`."""
        if candidate is not self._current:
            self._unload_all_but(candidate)
            self._current = candidate
        if not candidate.ollama:
            return {}
        began = time.monotonic()
        info = Ollama(candidate.ollama).load(candidate.model)
        figures = {
            "model_load_s": round(time.monotonic() - began, 3),
            "model_memory_bytes": info.size,
            "model_gpu_memory_bytes": info.size_vram,
        }
        self._exclude_if_over(candidate, info.size, "takes")
        if candidate.name in self.excluded:
            raise TooLargeError(candidate.name)
        wanted = self._settings.limits.context_tokens
        if 0 < info.context_length < wanted:
            self._warn_once(
                f"Ollama gives {candidate.model} a context of {info.context_length:,} tokens, not"
                f" {wanted:,}; set OLLAMA_CONTEXT_LENGTH, or lower limits.context_tokens"
            )
        return {name: figure for name, figure in figures.items() if figure}

    def unload(self) -> None:
        if self._current:
            try:
                self._unload_all_but(None)
            except Fault as fault:
                warn(fault.reason)

    def _check_size(self, candidate: Candidate) -> None:
        self._exclude_if_over(candidate, candidate.memory or 0, "needs")
        if candidate.ollama and candidate.name not in self.excluded:
            info = _installed(candidate, Ollama(candidate.ollama))
            self.digests[candidate.name] = info.digest
            self._exclude_if_over(candidate, info.size, "weighs")

    def _exclude_if_over(self, candidate: Candidate, size: int, verb: str) -> None:
        if self._limit and size > self._limit:
            needed, limit = (spell_amount("bytes", each) for each in (size, self._limit))
            self.excluded[candidate.name] = f"it {verb} {needed}, over the budget of {limit}"

    def _unload_all_but(self, staying: Candidate | None) -> None:
        served = [each for each in self._settings.candidate if each.ollama]
        for url in {each.ollama or "" for each in served if each.name in self.digests}:
            server, here = Ollama(url), [each for each in served if each.ollama == url]
            kept = full_name(staying.model) if staying and staying in here else None
            for model in server.loaded().keys() - {kept}:
                if model in (full_name(each.model) for each in here):
                    server.unload(model)
                else:
                    self._warn_once(f"Ollama also holds {model}, which may skew time and memory")


def _installed(candidate: Candidate, server: Ollama) -> ModelInfo:
    try:
        models = server.installed()
    except Fault as fault:
        raise InputError(f"{candidate.name}: {server.url}: {fault.reason}") from None
    if not (info := models.get(full_name(candidate.model))):
        hint = suggestion(full_name(candidate.model), list(models))
        raise InputError(f"{server.url} has no model {shown(candidate.model)}{hint}; pull it first")
    return info
