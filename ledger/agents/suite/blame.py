"""Whose fault a server's error is. Its status often misleads, so its words come first."""

import re
from typing import Literal

from ledger.agents.harness.chat import ServerError

Blame = Literal["model", "setup"]
"""`setup` is the account, the key or the suite: every later request would meet it too."""

# A bad key, no credit, and no such model or address.
_SETUP_STATUSES = (401, 402, 404)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MALFORMED_CALL = _any_of(
    "error parsing tool call",  # Ollama, with 500
    "XML syntax error|expected element type <",  # its parsers of calls in XML
    "failed to parse tool call",  # llama.cpp, with 500
    "tool_use_failed",  # Groq
)
_FULL_CONTEXT = _any_of("context[ _](length|window|size|limit)")
_UNFIT_SETUP = _any_of(
    "credit balance is too low|specified (workspace )?API usage limits",  # Anthropic, with 400
    "insufficient[ _](quota|balance|credits?|funds)",  # OpenAI's comes with 429
    "billing[ _](hard[ _]limit|not[ _]active)|budget[ _](has been )?exceeded",
    "(unsupported|unknown|unrecognized)[ _](request[ _])?(param|value|argument)",
    "extra_forbidden|cannot find field|property '[^']+' is unsupported",
    "does not support (tools|thinking|chat|param)",  # Ollama, LiteLLM
    "requires --(enable-auto-tool-choice|jinja)",  # vLLM, llama.cpp
    "max_(completion_)?tokens is too large",
    "API key (not valid|expired)|incorrect API key",  # Gemini and xAI, with 400
    "not a valid model|invalid model|model_not_found|model_decommissioned",
)


def blame(status: int | None, error: ServerError) -> Blame | None:
    words = f"{error.code} {error.message}"
    # First, since this error quotes the model, which may have said anything.
    if _MALFORMED_CALL.search(words):
        return "model"
    if _FULL_CONTEXT.search(words):
        return None
    return "setup" if status in _SETUP_STATUSES or _UNFIT_SETUP.search(words) else None
