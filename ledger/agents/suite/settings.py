"""What a suite file may say."""

import os
from glob import glob
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import orjson

from ledger.agents.harness.proxy import Model
from ledger.config import Bounds, Count, Reads, read_settings
from ledger.errors import InputError, shown, suggestion
from ledger.records.amounts import clean_amount, in_units_of
from ledger.records.values import clean_settings
from ledger.rules.select.current import Cascade, Text


def _verbatim(given: object) -> str:
    if not isinstance(given, str) or not given.strip() or "\0" in given:
        raise InputError(f"expected text, got {shown(given)}")
    return given


def _size(given: object) -> int:
    size = round(in_units_of("bytes", clean_amount(given)))
    if size <= 0:
        raise InputError(f'expected a size such as "64 GiB", got {shown(given)}')
    return size


def _json_table(given: object) -> object:
    if not isinstance(given, dict):
        raise InputError(f"expected a table of keys and values, got {shown(given)}")
    return orjson.loads(orjson.dumps(given))


def _address(address: str) -> None:
    try:
        Model(name="", endpoint=address)
    except InputError as error:
        raise InputError(str(error).removeprefix("endpoint: ")) from None


def _statuses(statuses: dict[str, str]) -> None:
    for status in statuses:
        if not (status.isascii() and status.isdigit() and 300 <= int(status) <= 599):
            raise InputError(f"expected an HTTP status from 300 to 599, got {shown(status)}")


Verbatim = Annotated[str, Reads(_verbatim)]
Size = Annotated[int, Reads(_size)]
Positive = Annotated[float, Bounds(0, exclusive=True)]
Amount = Annotated[float, Bounds(0)]
Address = Annotated[str, _address]
Action = Literal["grade", "fail", "retry"]


@attrs.frozen(kw_only=True)
class Harness:
    """A `command`, or else OpenCode."""

    command: list[Verbatim] = attrs.field(factory=list)
    opencode: Verbatim | None = None
    settings: Annotated[dict[str, Any], Reads(_json_table)] = attrs.field(factory=dict)
    files: list[Verbatim] | None = None
    readable: list[Verbatim] = attrs.field(factory=list)

    def __attrs_post_init__(self) -> None:
        if self.command and (self.opencode or self.settings):
            raise InputError("give either command, or opencode and its settings")


@attrs.frozen(kw_only=True)
class Limits:
    """For one model on one fixture. They are part of the harness record."""

    time_s: Positive = 600
    model_calls: Count = 50
    identical_calls: Annotated[int, Bounds(2)] = 5
    context_tokens: Count = 32768
    output_tokens: Count = 4096


@attrs.frozen(kw_only=True)
class SuiteBudget:
    model_memory: Size | None = None
    cost_usd: Positive | None = None
    time_s: Positive | None = None
    ungradable_in_a_row: Count = 3


@attrs.frozen(kw_only=True)
class Rejection:
    policy: Literal["default", "fail", "retry"] = "default"
    statuses: Annotated[dict[str, Action], _statuses] = attrs.field(factory=dict)
    tries: Count = 3
    wait_s: Amount = 5


@attrs.frozen(kw_only=True)
class Prices:
    """Dollars for a million tokens."""

    input: Amount
    output: Amount


@attrs.frozen(kw_only=True)
class Candidate:
    model: Text
    name: Text = attrs.Factory(lambda self: self.model, takes_self=True)
    ollama: Address | None = None
    endpoint: Address | None = None
    api_key_env: Text | None = None
    memory: Size | None = None
    usd_per_million_tokens: Prices | None = None
    params: Annotated[dict[str, str], Reads(clean_settings)] = attrs.field(factory=dict)

    def __attrs_post_init__(self) -> None:
        if bool(self.ollama) == bool(self.endpoint):
            raise InputError("give either ollama or endpoint, the address of its server")

    def as_model(self, limits: Limits) -> Model:
        key = os.environ.get(self.api_key_env, "").strip() if self.api_key_env else None
        if self.api_key_env and not key:
            raise InputError(f"{self.name}: the variable {self.api_key_env} holds no API key")
        return Model(
            name=self.model,
            endpoint=self.endpoint or f"{(self.ollama or '').rstrip('/')}/v1",
            api_key=key,
            context_tokens=limits.context_tokens,
            output_tokens=limits.output_tokens,
        )


@attrs.frozen(kw_only=True)
class Settings:
    name: Text
    prompt: Verbatim
    fixtures: list[Verbatim]
    candidate: list[Candidate]
    cascade: list[Cascade] = attrs.field(factory=list)
    repetitions: Annotated[int, Bounds(1, 10_000)] = 1
    order: Literal["interleaved", "by-candidate"] = "interleaved"
    isolation: Literal["auto", "bubblewrap", "none"] = "auto"
    keep_prose: bool = False
    harness: Harness = Harness()
    limits: Limits = Limits()
    budget: SuiteBudget = SuiteBudget()
    rejection: Rejection = Rejection()

    def __attrs_post_init__(self) -> None:
        names = [each.name for each in self.candidate]
        if not names or not self.fixtures:
            raise InputError("expected at least one candidate and one fixture")
        titles = names + [each.title for each in self.cascade]
        if twice := [title for title in titles if titles.count(title) > 1]:
            raise InputError(f"two candidates or cascades are named {shown(twice[0])}")
        for stage in (stage for each in self.cascade for stage in each.stages):
            if stage not in names:
                hint = suggestion(stage, names)
                raise InputError(f"cascade: the stage {shown(stage)} is not a candidate{hint}")
        if self.budget.cost_usd and not any(c.usd_per_million_tokens for c in self.candidate):
            raise InputError("budget.cost_usd: no candidate has usd_per_million_tokens")


@attrs.frozen
class Suite:
    path: Path
    settings: Settings

    def located(self, written: str) -> Path:
        """Paths in the file start from its own folder."""
        return self.path.parent / os.path.expanduser(written)  # noqa: PTH111 (never raises)

    def fixture_folders(self) -> dict[str, Path]:
        """By case id, which is the folder's name."""
        found: dict[str, Path] = {}
        for pattern in self.settings.fixtures:
            matches = sorted(glob(pattern, root_dir=self.path.parent))  # noqa: PTH207 (may be absolute)
            folders = [each for each in map(self.located, matches) if each.is_dir()]
            if not folders:
                raise InputError(f"{self.path}: fixtures: no folder fits {shown(pattern, 200)}")
            for folder in folders:
                if not found.setdefault(folder.resolve().name, folder).samefile(folder):
                    raise InputError(f"{self.path}: fixtures: two are named {shown(folder.name)}")
        return found


def read_suite(source: str | os.PathLike[str], **overrides: object) -> Suite:
    """Overrides that are not `None` win."""
    path = Path(source)
    settings = read_settings(Settings, path, defaults={"name": path.stem}, overrides=overrides)
    return Suite(path, settings)
