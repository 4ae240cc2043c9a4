"""Pins in JSON and YAML: a digest, and the path under a matching key beside it."""

import re
from collections.abc import Iterator

import attrs

from ledger.pins import words
from ledger.pins.checksums import line_pins
from ledger.pins.digests import find_digests, labelled, may_hold_digest
from ledger.pins.pin import Pin
from ledger.pins.prose import looks_like_file, prose_pins
from ledger.pins.syntax import Node, Text, json_tree, yaml_tree

_has_suffix = re.compile(r"\S+\.[A-Za-z]\w{0,11}").fullmatch
# Beside one of these, a path is within something else.
_ELSEWHERE = frozenset({"url", "uri", "resolved", "repo", "repository", "archive", "image"})
_LISTS_OF_FILES = frozenset({"files", "paths", "pins", "artifacts", "inputs", "outputs"})


def json_pins(text: str, line: int = 1) -> list[Pin]:
    pins = []
    # A line feed in a JSON string is no line of the document.
    for value, found in _walk(json_tree(text, line), "", "", {}):
        pins += [attrs.evolve(pin, line=value.line) for pin in found]
    return pins


def yaml_pins(text: str, line: int = 1) -> list[Pin]:
    return [pin for _, found in _walk(yaml_tree(text, line), "", "", {}) for pin in found]


READERS = {"json": json_pins, "jsonl": json_pins, "yaml": yaml_pins, "yml": yaml_pins}
"""By a file's ending, or a code block's language."""


def _walk(
    node: Node, key: str, outer: str, beside: dict[str, str]
) -> Iterator[tuple[Text, list[Pin]]]:
    """`key` is the node's own, `outer` that of its mapping, and `beside` that mapping's texts."""
    if isinstance(node, Text):
        if may_hold_digest(node.value):
            yield node, _text_pins(node, key, outer, beside)
    elif not node.is_mapping:
        for item in node.items:
            yield from _walk(item, key, "", {})
    else:
        names = [each.value if isinstance(each, Text) else "" for each in node.items[::2]]
        pairs = list(zip(names, node.items[1::2], strict=True))
        texts = {name: value.value for name, value in pairs if isinstance(value, Text)}
        # `digest: {sha256: …}` goes with the path beside `digest`.
        if _is_only_hash(key) and all(map(_is_only_hash, names)):
            key, texts = outer, beside
        for name, value in pairs:
            yield from _walk(value, name, key, texts)


def _text_pins(text: Text, key: str, outer: str, beside: dict[str, str]) -> list[Pin]:
    value, is_file = text.value.strip(), looks_like_file(key)
    first = next(find_digests(value, text.line, outer if is_file else key), None)
    if first is None:
        return []
    if (first.start, first.end) != (0, len(value)):
        is_listing = not first.start or "\n" in value
        pins = line_pins(text.value, text.line) if is_listing else prose_pins(value, text.line, key)
        # Such text is often a log, of another machine's files.
        return [attrs.evolve(pin, bound=False) for pin in pins]
    pin = first.pin
    if pin.about == "nothing":
        return []
    if not is_file:
        return [_paired(pin, value, key, outer, beside)]
    if pin.about == "content" and not any(map(words.algorithm_of, words.words_of(outer))):
        pin = _doubted(pin)
    is_plain = _LISTS_OF_FILES.issuperset(words.subject_of(outer))
    return [attrs.evolve(pin, names=(key,), bound=is_plain)]


def _paired(pin: Pin, value: str, key: str, outer: str, beside: dict[str, str]) -> Pin:
    """`path` goes with `sha256`, and `labelsPath` with `labelsSha256`."""
    said = words.words_of(key)
    algorithm = next(filter(None, map(words.algorithm_of, said)), None)
    if algorithm not in (None, "git") and value == pin.text and not value.startswith("sha"):
        pin = labelled(pin, str(algorithm))
    if not any(map(words.is_hash_word, said)):
        return pin
    if not algorithm and pin.about == "content":
        pin = _doubted(pin)
    subject = words.subject_of(key)
    is_here = not any(_ELSEWHERE.intersection(words.words_of(name)) for name in beside)
    paths = {name: path for name, path in beside.items() if _is_path_of(subject, name, path)}
    # A key that says it is a path outranks a value that merely looks like one.
    stated = [path for name, path in paths.items() if words.PATH.intersection(words.words_of(name))]
    if best := stated or list(paths.values()):
        return attrs.evolve(pin, names=(min(best),), bound=is_here and len(best) == 1)
    if not subject and looks_like_file(outer):
        return attrs.evolve(pin, names=(outer,), bound=is_here)
    return pin


def _is_path_of(subject: list[str], key: str, value: str) -> bool:
    said = words.words_of(key)
    if any(map(words.is_hash_word, said)) or not value:
        return False
    rest = [word for word in words.subject_of(key) if word not in ("name", "relative")]
    return rest == subject and bool(words.PATH.intersection(said) or _has_suffix(value))


def _doubted(pin: Pin) -> Pin:
    """A bare `hash` is often of a canonical form of the file."""
    return attrs.evolve(pin, about="unknown") if len(pin.digest.algorithms) > 1 else pin


def _is_only_hash(key: str) -> bool:
    said = words.words_of(key)
    return bool(said) and all(map(words.is_hash_word, said))
