"""What a harness or a model said, as blobs with no credentials in them."""

import orjson

from ledger.records.environment import mask_secrets
from ledger.records.scrub import scrub_prose

_MOST_DEPTH = 100  # orjson reads deeper than it writes


def text_blob(printed: bytes) -> bytes:
    return scrub_prose(mask_secrets(printed.decode(errors="replace"))).encode()


def json_blob(value: object) -> bytes:
    return orjson.dumps(_scrubbed(value), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _scrubbed(value: object, depth: int = 0) -> object:
    """Text by text, so that the document stays JSON."""
    if isinstance(value, dict | list) and depth > _MOST_DEPTH:
        return "…"
    if isinstance(value, dict):
        return {key: _scrubbed(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, depth + 1) for item in value]
    return scrub_prose(mask_secrets(value)) if isinstance(value, str) else value
