"""Any program as a harness: its task in the environment, JSON Lines events on standard output.

`docs/sandbox.md` specifies the protocol.
"""

from collections.abc import Iterable, Sequence
from os.path import isfile
from pathlib import Path
from typing import Self

import attrs
from blake3 import blake3

from ledger.agents.harness.adapter import Launch
from ledger.agents.harness.chat import Json, as_count, as_integer, as_object, as_text
from ledger.agents.harness.programs import behind_shim, find_program, installation
from ledger.agents.harness.proxy import Model
from ledger.agents.harness.sandbox import Sandbox
from ledger.agents.harness.transcript import Step, ToolCall, Transcript
from ledger.errors import InputError


@attrs.frozen(kw_only=True)
class Command:
    name: str
    argv: Sequence[str]
    files: Sequence[Path]
    """The program, and the files among its arguments."""
    shell_tool: str = "bash"

    @classmethod
    def find(
        cls, argv: Sequence[str], *, folder: Path | None = None, shell_tool: str = "bash"
    ) -> Self:
        """Words that name files, from `folder` or the current one, are readable in the sandbox."""
        if not argv:
            raise InputError("command: expected a program and its arguments")
        folder = (folder or Path()).absolute()
        program = find_program(str(folder / argv[0]) if "/" in argv[0] else argv[0])
        program = behind_shim(program, folder)
        # `Path.is_file` would raise on an argument that is too long to be a name.
        files = {word: (folder / word).resolve() for word in argv[1:] if isfile(folder / word)}  # noqa: PTH113
        scripts = list(files.values())
        return cls(
            name=scripts[0].name if scripts else program.name,
            argv=[str(program), *(str(files.get(word, word)) for word in argv[1:])],
            files=[program, *scripts],
            shell_tool=shell_tool,
        )

    def version(self) -> str:
        """A digest of the command's words, with each file's bytes in place of its path."""
        hasher, files = blake3(), {str(path): path for path in self.files}
        for word in self.argv:
            try:
                content = files[word].read_bytes() if word in files else ascii(word).encode()
            except OSError as error:
                raise InputError(f"{word}: cannot be read: {error.strerror}") from None
            hasher.update(blake3(content).digest())
        return hasher.hexdigest()[:16]

    def prepare(self, box: Sandbox, prompt: str, model: Model) -> Launch:
        box.readable += [*installation(self.files[0]), *self.files[1:]]
        env = {
            "LEDGER_PROMPT_FILE": box.plant(box.root / "prompt.txt", prompt),
            "LEDGER_MODEL": model.name,
            "LEDGER_CONTEXT_TOKENS": str(model.context_tokens),
            "LEDGER_OUTPUT_TOKENS": str(model.output_tokens),
            "OPENAI_BASE_URL": model.endpoint,
            "OPENAI_API_KEY": "unused",
        }
        return Launch(self.argv, env)

    def read(self, events: Iterable[Json]) -> Transcript:
        transcript = Transcript()
        for event in events:
            match event.get("type"), event.get("status"):
                case "model_call", _:
                    transcript.steps.append(_step(event))
                case "tool_call", "completed" | "failed" | "error":
                    transcript.tool_calls.append(_tool_call(event))
                case "end", "completed" | "error" | "cut" | "stopped":
                    transcript.ending = event["status"]
                    transcript.final_text = as_text(event.get("text"))
                    transcript.error = as_text(event.get("error"))
                    transcript.http_status = as_count(event.get("http_status"))
                case _:
                    transcript.unreadable_lines += 1
        return transcript

    def shell_call(self, command: str) -> tuple[str, Json]:
        return self.shell_tool, {"command": command}


def _step(event: Json) -> Step:
    return Step(
        input_tokens=as_count(event.get("input_tokens")),
        output_tokens=as_count(event.get("output_tokens")),
        compaction=event.get("compaction") is True,
    )


def _tool_call(event: Json) -> ToolCall:
    return ToolCall(
        id=as_text(event.get("id")),
        name=as_text(event.get("name")),
        input=as_object(event.get("input")),
        output=as_text(event.get("output")),
        status=event["status"],
        exit_code=as_integer(event.get("exit_code")),
    )
