"""The few calls of Ollama's own API that say how large a model is and move it in and out."""

import time

import attrs
import httpx

from ledger.agents.harness.chat import Json, as_text, json_object, objects
from ledger.agents.harness.proxy import is_local
from ledger.agents.suite.faults import Fault

UNLOAD_PATIENCE_S = 30.0

_ASK_S = 30
_LOAD_S = 900
_POLL_S = 0.1


@attrs.frozen(kw_only=True)
class ModelInfo:
    """A model on the server's disk, or in its memory. A figure that is not given is 0."""

    size: int
    size_vram: int
    context_length: int
    digest: str


@attrs.frozen
class Ollama:
    """Every method raises `Fault`."""

    url: str

    def installed(self) -> dict[str, ModelInfo]:
        return self._listed("/api/tags")

    def loaded(self) -> dict[str, ModelInfo]:
        return self._listed("/api/ps")

    def load(self, model: str) -> ModelInfo:
        """The model stays until it is unloaded, or a later request sets another time."""
        self._ask("/api/generate", {"model": model, "keep_alive": "30m"}, _LOAD_S)
        if not (info := self.loaded().get(full_name(model))):
            raise Fault("resource", f"Ollama did not keep {model} in memory")
        return info

    def unload(self, model: str) -> None:
        """Ollama says that it has done so before it has, so wait for its list to agree."""
        self._ask("/api/generate", {"model": model, "keep_alive": 0})
        deadline = time.monotonic() + UNLOAD_PATIENCE_S
        while full_name(model) in self.loaded():
            if time.monotonic() > deadline:
                raise Fault("cleanup", f"Ollama did not unload {model}")
            time.sleep(_POLL_S)

    def _listed(self, path: str) -> dict[str, ModelInfo]:
        return {
            full_name(as_text(each.get("name"))): ModelInfo(
                digest=as_text(each.get("digest")),
                **{key: _figure(each, key) for key in ("size", "size_vram", "context_length")},
            )
            for each in objects(self._ask(path).get("models"))
        }

    def _ask(self, path: str, body: Json | None = None, timeout_s: float = _ASK_S) -> Json:
        url = httpx.URL(self.url.rstrip("/") + path)
        try:
            response = httpx.request(
                "POST" if body else "GET",
                url,
                json=body,
                timeout=timeout_s,
                trust_env=not is_local(self.url),
                verify=url.scheme == "https",  # loading certificates is slow
            )
        except httpx.HTTPError as error:
            raise Fault("transport", f"Ollama could not be reached: {error}") from None
        answer = json_object(response.content)
        if not response.is_success:
            said = as_text(answer.get("error"))[:200]
            reason = f"Ollama answered {path} with HTTP {response.status_code}: {said}"
            raise Fault("resource" if body else "transport", reason.removesuffix(": "))
        return answer


def full_name(model: str) -> str:
    """A model's name as Ollama lists it."""
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest").lower()


def _figure(model: Json, key: str) -> int:
    value = model.get(key)
    return value if type(value) is int and value > 0 else 0
