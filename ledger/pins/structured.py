"""Pins in JSON and YAML: a digest, and the path under a matching key beside it.

Both are read as trees of text, in which each value keeps its line.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs

from ledger.pins import words
from ledger.pins.digests import find_digests, labelled, may_hold_digest
from ledger.pins.pin import Pin
from ledger.pins.prose import line_pins, looks_like_file, prose_pins

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'{_STRING}|[][{{}}]|[^][{{}}\s,:"]+')
_SPACE = re.compile(r"\s*")
_MOST_DEPTH = 200
_has_suffix = re.compile(r"\S+\.[A-Za-z]\w{0,11}").fullmatch
# Beside one of these, a path is within something else.
_ELSEWHERE = frozenset({"url", "uri", "resolved", "repo", "repository", "archive", "image"})
_LISTS_OF_FILES = frozenset({"files", "paths", "pins", "artifacts", "inputs", "outputs"})


class MalformedError(Exception):
    """The text is not in the syntax that its name promised."""


class Text(NamedTuple):
    value: str
    line: int


class Branch(NamedTuple):
    is_mapping: bool
    items: list["Text | Branch"]
    """A mapping's keys and values take turns."""


Node = Text | Branch


def _json_tree(text: str, first_line: int) -> Branch:
    """Any number of values, as in JSON Lines."""
    decoder, end = json.JSONDecoder(parse_int=str), 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            _, end = decoder.raw_decode(text, space.end())
    except json.JSONDecodeError as error:
        raise MalformedError(f"line {error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise MalformedError("it is nested too deeply") from None
    return _tree(_json_events(text, first_line))


def _yaml_tree(text: str, first_line: int) -> Branch:
    """Nothing is constructed: digits stay text, and an alias is not expanded."""
    import yaml

    try:
        return _tree(_yaml_events(text, first_line))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise MalformedError(f"line {line}: not YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise MalformedError("not YAML: it holds a control character") from None


def _tree(events: Iterable[Node | None]) -> Branch:
    """`None` ends the innermost branch."""
    stack = [Branch(False, [])]
    for event in events:
        if event is None:
            stack.pop()
            continue
        stack[-1].items.append(event)
        if isinstance(event, Branch):
            stack.append(event)
            if len(stack) > _MOST_DEPTH:
                raise MalformedError("it is nested too deeply")
    return stack[0]


def _json_events(text: str, line: int) -> Iterator[Node | None]:
    counted = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] == '"':
            line += text.count("\n", counted, match.start())
            counted = match.start()
            # Half of a surrogate pair could be neither opened nor printed.
            value = json.loads(token) if "\\" in token else token[1:-1]
            yield Text(value.encode(errors="backslashreplace").decode(), line)
        elif token in ("{", "["):
            yield Branch(token == "{", [])
        else:
            yield None if token in ("}", "]") else Text("", line)


def _yaml_events(text: str, first_line: int) -> Iterator[Node | None]:
    import yaml

    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.ScalarEvent):
            line = event.start_mark.line if event.start_mark else 0
            # A block's text starts on the line after its mark.
            yield Text(event.value, first_line + (line + 1 if event.style in ("|", ">") else line))
        elif isinstance(event, yaml.AliasEvent):
            yield Text("", first_line)
        elif isinstance(event, yaml.CollectionStartEvent):
            yield Branch(isinstance(event, yaml.MappingStartEvent), [])
        elif isinstance(event, yaml.CollectionEndEvent):
            yield None


def json_pins(text: str, line: int = 1) -> list[Pin]:
    texts = _walk(_json_tree(text, line), "", "", {})
    # A line feed in a JSON string is no line of the document.
    return [attrs.evolve(pin, line=value.line) for value, found in texts for pin in found]


def yaml_pins(text: str, line: int = 1) -> list[Pin]:
    return [pin for _, found in _walk(_yaml_tree(text, line), "", "", {}) for pin in found]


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
