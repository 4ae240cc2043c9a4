"""An OpenAI-compatible model server on loopback that answers from a script."""

import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self

import attrs
import orjson

from ledger.agents.harness.chat import Json, json_object
from ledger.agents.harness.loopback import Request, error_body, serving
from ledger.agents.harness.proxy import Exchange


@attrs.frozen(kw_only=True)
class Turn:
    """One answer. `say`, `call` and `reject` make the usual ones; `attrs.evolve` varies them."""

    text: str = ""
    calls: Sequence[tuple[str, Json]] = ()
    status: int = 200
    """With any other, `text` is the error's message."""
    tokens: tuple[int, int] | None = (100, 10)
    """Input and output, or `None` to report no usage."""
    finish_reason: str | None = None
    """By default `tool_calls` or `stop`."""
    cut: bool = False
    """The stream ends before it says why."""


Script = Callable[[Json], Turn]


def say(text: str) -> Turn:
    return Turn(text=text)


def call(tool: str, /, **arguments: Any) -> Turn:
    return Turn(calls=[(tool, arguments)])


def reject(status: int, message: str = "rejected by the script") -> Turn:
    return Turn(status=status, text=message)


class ScriptedModel:
    """Answers with `script(request)`, or with the turns in order, the last one for ever."""

    def __init__(self, script: Script | Sequence[Turn]) -> None:
        self.exchanges: list[Exchange] = []
        self._script, self._lock = script, threading.Lock()

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        listener = self._stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._stack.enter_context(serving(listener, self.answer))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def answer(self, request: Request) -> None:
        """A subclass can serve more paths."""
        if (request.command, request.path) != ("POST", "/v1/chat/completions"):
            request.reply(404, error_body("only chat completions are served"))
            return
        asked = json_object(request.body)
        with self._lock:
            number, script = len(self.exchanges), self._script
            turn = script(asked) if callable(script) else script[min(number, len(script) - 1)]
            body, headers = _response(turn, number + 1, asked)
            self.exchanges.append(
                Exchange(
                    path=request.path,
                    request_body=request.body,
                    status=turn.status,
                    response_body=body,
                )
            )
        request.reply(turn.status, body, headers)


def _response(turn: Turn, number: int, asked: Json) -> tuple[bytes, dict[str, str]]:
    if turn.status != 200:
        return error_body(turn.text), {"retry-after": "0"}
    message: Json = {"role": "assistant", "content": turn.text}
    if turn.calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": tool, "arguments": orjson.dumps(arguments).decode()},
            }
            for index, (tool, arguments) in enumerate(turn.calls)
        ]
    about: Json = {"id": f"chatcmpl-{number}", "created": 0, "model": asked.get("model")}
    reason = turn.finish_reason or ("tool_calls" if turn.calls else "stop")
    ending = {"index": 0, "finish_reason": reason}
    usage = {}
    if turn.tokens:
        read, written = turn.tokens
        counts = {"prompt_tokens": read, "completion_tokens": written}
        usage = {"usage": counts | {"total_tokens": read + written}}
    if not asked.get("stream"):
        whole = about | {"object": "chat.completion", "choices": [ending | {"message": message}]}
        body = orjson.dumps(whole | usage)
        return body[: len(body) // 2] if turn.cut else body, {}

    def events() -> Iterator[bytes]:
        chunk = about | {"object": "chat.completion.chunk"}
        yield orjson.dumps(chunk | {"choices": [{"index": 0, "delta": message}]})
        if not turn.cut:
            yield orjson.dumps(chunk | {"choices": [ending | {"delta": {}}]} | usage)
            yield b"[DONE]"

    return b"".join(b"data: %b\n\n" % e for e in events()), {"content-type": "text/event-stream"}
