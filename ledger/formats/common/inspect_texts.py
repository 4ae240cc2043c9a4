"""The words in an Inspect log: the plan's prompts, and each sample's conversation."""

from itertools import takewhile

from ledger.formats.base import Fields, Json
from ledger.formats.common.evals import fingerprint
from ledger.formats.common.outputs import as_text, titled, with_outputs
from ledger.sources.large_json import LISTS

_ATTACHED = ("attachment://", "tc://")
_PLAIN_PLAN: list[tuple[str, Json]] = [("generate", {})]


def plan_digest(header: Json, config: Json) -> str | None:
    """Names the solvers with their prompts and arguments. A bare `generate()` needs no name."""
    plan = header.get("plan") or {}
    steps = [*(plan.get("steps") or []), *filter(None, [plan.get("finish")])]
    solvers = [(str(step.get("solver")).rpartition("/")[2], _arguments(step)) for step in steps]
    parts = {
        "solvers": None if solvers == _PLAIN_PLAN else solvers,
        "solver_args": header["eval"].get("solver_args"),
        "system_message": config.get("system_message"),
    }
    stated = {name: part for name, part in parts.items() if part}
    return fingerprint(stated) if stated else None


def _arguments(step: Json) -> Json:
    """Those passed, and defaults that are prose. Other defaults come and go with releases."""
    listed = step.get("params") or {}
    prose = {
        name: value for name, value in listed.items() if isinstance(value, str) and " " in value
    }
    arguments = prose | step.get("params_passed", listed)
    return {name: value for name, value in arguments.items() if name != "cache"}


def with_sample_outputs(fields: Fields, sample: Json) -> Fields:
    attachments = sample.get("attachments") or (sample.get("transcript") or {}).get("content") or {}
    asked = sample.get("input")
    messages = sample.get("messages") or (asked if isinstance(asked, LISTS) else [])
    # Unlike `input`, these are as the solvers left them, with their prompts.
    opening = takewhile(
        lambda each: each.get("role") != "assistant" or each.get("source") == "input", messages
    )
    prompt = titled((each.get("role"), _message(each, attachments)) for each in opening)
    output = sample.get("output") or {}
    answers = [
        _message(each.get("message") or {}, attachments) for each in output.get("choices") or []
    ]
    scores = sample.get("scores") or {"score": sample.get("score") or {}}
    return with_outputs(
        fields,
        sample.get("metadata"),
        input=prompt or asked,
        target=sample.get("target") or None,
        output=_resolved(output.get("completion"), attachments) or titled(enumerate(answers, 1)),
        explanation=titled((name, score.get("explanation")) for name, score in scores.items()),
    )


def _message(message: Json, attachments: Json) -> str:
    """An image or other content that is no text is only named."""
    content = message.get("content") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    texts = [_resolved(part.get("text", f"[{part.get('type')}]"), attachments) for part in parts]
    calls = [
        f"{call.get('function')}({as_text(call.get('arguments'))})"
        for call in message.get("tool_calls") or []
    ]
    return "\n".join(filter(None, [*texts, *calls]))


def _resolved(text: object, attachments: Json) -> str:
    if isinstance(text, str) and text.startswith(_ATTACHED):
        return as_text(attachments.get(text.partition("://")[2], text))
    return as_text(text)
