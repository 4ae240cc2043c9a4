"""Read OpenAI's chat completions, streamed or whole. What is malformed reads as absent."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import orjson

Json = dict[str, Any]


@attrs.frozen
class RequestedCall:
    """A tool call as the model asked for it."""

    id: str
    name: str
    arguments: str

    @property
    def input(self) -> Json:
        return json_object(self.arguments)


@attrs.frozen
class ServerError:
    message: str = ""
    code: str = ""


@attrs.frozen(kw_only=True)
class Reply:
    text: str
    tool_calls: list[RequestedCall]
    finish_reason: str | None
    """`None` for an error, and for a stream that was cut."""
    input_tokens: int | None
    output_tokens: int | None


def read_reply(body: bytes) -> Reply:
    text, calls, finish_reason, usage = "", dict[int, RequestedCall](), None, Json()
    for chunk in _chunks(body):
        usage = as_object(chunk.get("usage")) or usage
        if choices := objects(chunk.get("choices")):
            choice = choices[0]
            finish_reason = as_text(choice.get("finish_reason")) or finish_reason
            part = as_object(choice.get("delta") or choice.get("message"))
            text += message_text(part)
            for index, piece in zip(_indices(part), tool_calls(part), strict=True):
                if (known := calls.get(index)) and piece.id in ("", known.id):
                    calls[index] = attrs.evolve(known, arguments=known.arguments + piece.arguments)
                else:
                    # Some servers number every call 0.
                    calls[max(calls) + 1 if known else index] = piece
    return Reply(
        text=text,
        tool_calls=list(calls.values()),
        finish_reason=finish_reason,
        input_tokens=as_count(usage.get("prompt_tokens")),
        output_tokens=as_count(usage.get("completion_tokens")),
    )


def read_error(body: bytes) -> ServerError | None:
    """The error in an answer of any status: as its whole, in a choice, or late in a stream."""
    for chunk in _chunks(body):
        for holder in (chunk, *objects(chunk.get("choices"))):
            error = holder if holder.get("object") == "error" else holder.get("error")
            if isinstance(error, dict) and error:
                # A gateway keeps what its provider said in `metadata.raw`.
                said = (error.get("message"), as_object(error.get("metadata")).get("raw"))
                return ServerError(_joined(said), _joined((error.get("type"), error.get("code"))))
            if error:
                return ServerError(str(error))
    return None


def messages(request: Json, role: str | None = None) -> list[Json]:
    return [each for each in objects(request.get("messages")) if role in (None, each.get("role"))]


def message_text(message: Json) -> str:
    content = message.get("content")
    return as_text(content) + "".join(as_text(part.get("text")) for part in objects(content))


def tool_calls(message: Json) -> list[RequestedCall]:
    return [
        RequestedCall(
            as_text(each.get("id")),
            as_text(as_object(each.get("function")).get("name")),
            as_text(as_object(each.get("function")).get("arguments")),
        )
        for each in objects(message.get("tool_calls"))
    ]


def tool_results(request: Json) -> dict[str, str]:
    """What the model was told of each tool call, by its id."""
    results = messages(request, "tool")
    return {as_text(each.get("tool_call_id")): message_text(each) for each in results}


def offered_tools(request: Json) -> list[str]:
    tools = objects(request.get("tools"))
    return [as_text(as_object(each.get("function")).get("name")) for each in tools]


def json_object(text: bytes | str) -> Json:
    try:
        return as_object(orjson.loads(text))
    except orjson.JSONDecodeError:
        return {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_integer(value: object) -> int | None:
    return value if type(value) is int and abs(value) < 2**40 else None


def as_count(value: object) -> int | None:
    number = as_integer(value)
    return None if number is None or number < 0 else number


def _indices(part: Json) -> Iterator[int]:
    for position, each in enumerate(objects(part.get("tool_calls"))):
        index = as_count(each.get("index"))
        yield position if index is None else index


def _joined(parts: Iterable[object]) -> str:
    return ": ".join(str(each) for each in parts if each)


def _chunks(body: bytes) -> list[Json]:
    try:
        whole = orjson.loads(body)
    except orjson.JSONDecodeError:
        return [json_object(line[5:]) for line in body.splitlines() if line.startswith(b"data:")]
    return objects(whole) or [as_object(whole)]  # Gemini puts an error in a list
