"""What it takes to drive one kind of harness."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from ledger.agents.harness.chat import Json
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.transcript import Transcript


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]


class Adapter(Protocol):
    @property
    def name(self) -> str: ...

    def version(self) -> str:
        """What tells this build of the harness from another."""

    def prepare(self, box: Sandbox, prompt: str, model: Model) -> Launch:
        """Set the sandbox up. `model.endpoint` is the proxy, as the sandbox reaches it."""

    def read(self, events: Iterable[Json]) -> Transcript:
        """The transcript in the JSON objects that it printed, one to a line."""

    def shell_call(self, command: str) -> tuple[str, Json]:
        """The tool and arguments with which a model has this harness run a shell command."""
