"""JSON and YAML as trees of text, in which each value keeps its line."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'{_STRING}|[][{{}}]|[^][{{}}\s,:"]+')
_SPACE = re.compile(r"\s*")
_MOST_DEPTH = 200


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


def json_tree(text: str, first_line: int) -> Branch:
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


def yaml_tree(text: str, first_line: int) -> Branch:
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
