"""OpenCode, offline and with nothing of the user's own configuration. Tried with 1.18.10."""

import platform
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import attrs
import orjson

from ledger.agents.harness.adapter import Launch
from ledger.agents.harness.chat import Json, as_count, as_integer, as_object, as_text
from ledger.agents.harness.programs import find_program, installation
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.transcript import Ending, Status, Step, ToolCall, Transcript
from ledger.errors import shown
from ledger.process.command import CommandNotStartedError

_DISABLED = (
    *("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"),
    *("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"),
)
_SETTINGS: Json = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,
    "lsp": False,
    "formatter": False,
    "enabled_providers": ["local"],
    "permission": {
        "edit": "allow",
        "bash": "allow",
        "webfetch": "deny",
        "external_directory": "deny",
    },
}
# With this and an empty node_modules, it does not try to download its plugin package.
_PLUGIN_LOCK = '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}'
# It exits with 0 however the last reply ended.
_ENDINGS: dict[str, Ending] = {"stop": "completed", "tool-calls": "stopped", "length": "stopped"}
_VERSION_TIMEOUT_S = 120


@attrs.frozen(kw_only=True)
class OpenCode:
    program: Path
    settings: Json = attrs.field(factory=dict)
    """More of OpenCode's own configuration, laid over ours."""
    name = "opencode"

    @classmethod
    def find(cls, program: str | Path | None = None, *, settings: Json | None = None) -> Self:
        """`program` is the executable, or the prefix that npm installed it in; else on `PATH`."""
        given = Path(program or "opencode")
        found = given if program and given.is_dir() else find_program(str(program or given))
        return cls(program=_native(found.resolve()), settings=settings or {})

    def version(self) -> str:
        printed = bytearray()
        with Sandbox(isolation="none") as box:
            argv = [str(self.program), "--version"]
            finished = box.run(argv, timeout_s=_VERSION_TIMEOUT_S, on_stdout=printed.extend)
        if finished.exit_code != 0 or not printed.strip():
            complaint = shown(finished.tail.decode(errors="replace").strip(), 200)
            raise CommandNotStartedError(f"{self.program} does not tell its version: {complaint}")
        return printed.decode(errors="replace").split()[-1]

    def prepare(self, box: Sandbox, prompt: str, model: Model) -> Launch:
        box.readable += installation(self.program)
        if shutil.which("rg"):
            box.offer("rg")
        configuration = box.home / ".config" / "opencode"
        box.plant(configuration / "package-lock.json", _PLUGIN_LOCK)
        (configuration / "node_modules").mkdir(exist_ok=True)
        limit = {"context": model.context_tokens, "output": model.output_tokens}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.endpoint},
            "models": {model.name: {"limit": limit}},
        }
        settings = _overlaid(_SETTINGS | {"provider": {"local": provider}}, self.settings)
        env = {f"OPENCODE_DISABLE_{feature}": "1" for feature in _DISABLED}
        env["OPENCODE_CONFIG_CONTENT"] = orjson.dumps(settings).decode()
        # Without a title, it first asks the model for one.
        argv = [str(self.program), "run", "--pure", "--format", "json", "--title", "trial"]
        argv += ["--model", f"local/{model.name}"]
        # On standard input, which passes any text unchanged, and of any length.
        prompt_file = box.plant(box.root / "prompt.txt", prompt)
        return Launch(["/bin/sh", "-c", 'exec "$@" <"$0"', prompt_file, *argv], env)

    def read(self, events: Iterable[Json]) -> Transcript:
        transcript = Transcript()
        for event in events:
            part = as_object(event.get("part"))
            match event.get("type"):
                case "step_start":
                    transcript.ending, transcript.final_text = "crashed", ""
                case "text" if as_object(part.get("metadata")).get("compaction_continue"):
                    # Its only word of a compaction: the step before was the summary.
                    if transcript.steps:
                        transcript.steps[-1] = attrs.evolve(transcript.steps[-1], compaction=True)
                    transcript.ending, transcript.final_text = "crashed", ""
                case "text":
                    transcript.final_text += as_text(part.get("text"))
                case "tool_use":
                    transcript.tool_calls.append(_tool_call(part))
                case "step_finish":
                    transcript.steps.append(_step(as_object(part.get("tokens"))))
                    transcript.ending = _ENDINGS.get(as_text(part.get("reason")), "cut")
                    if transcript.error:
                        transcript.recovered_from.append(transcript.error)
                    transcript.error, transcript.http_status = "", None
                case "error":
                    error = as_object(event.get("error"))
                    data = as_object(error.get("data"))
                    transcript.ending = "error"
                    transcript.error = as_text(data.get("message")) or as_text(error.get("name"))
                    transcript.http_status = as_count(data.get("statusCode"))
        return transcript

    def shell_call(self, command: str) -> tuple[str, Json]:
        return "bash", {"command": command, "description": "Run a command"}


def _native(path: Path) -> Path:
    """npm installs a launcher, which needs Node, and the program itself in another package."""
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    binary = Path("node_modules", f"opencode-{sys.platform}-{machine}", "bin", "opencode")
    if path.is_dir():
        return find_program(str(path / binary))
    beside = (folder / binary for folder in path.parents if "node_modules" in path.parts)
    return next(filter(Path.is_file, beside), path)


def _overlaid(base: Json, top: Json) -> Json:
    return base | {
        key: _overlaid(as_object(base.get(key)), value) if isinstance(value, dict) else value
        for key, value in top.items()
    }


def _step(tokens: Json) -> Step:
    # It gives zeros for what the model did not report, but then no total.
    if as_count(tokens.get("total")) is None:
        return Step(input_tokens=None, output_tokens=None)
    cache = as_object(tokens.get("cache"))
    read = (tokens.get("input"), cache.get("read"), cache.get("write"))
    written = (tokens.get("output"), tokens.get("reasoning"))
    return Step(
        input_tokens=sum(as_count(each) or 0 for each in read),
        output_tokens=sum(as_count(each) or 0 for each in written),
    )


def _tool_call(part: Json) -> ToolCall:
    state = as_object(part.get("state"))
    metadata = as_object(state.get("metadata"))
    # A call of an unknown tool "completes", as one of a tool named "invalid".
    ran = state.get("status") == "completed" and part.get("tool") != "invalid"
    exited: Status = "completed" if metadata.get("exit", 0) == 0 else "failed"
    return ToolCall(
        id=as_text(part.get("callID")),
        name=as_text(part.get("tool")),
        input=as_object(state.get("input")),
        output=as_text(state.get("output")) or as_text(state.get("error")),
        status=exited if ran else "error",
        exit_code=as_integer(metadata.get("exit")),
    )
