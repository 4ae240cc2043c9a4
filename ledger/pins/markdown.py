"""Pins in Markdown: tables, lists, prose and code blocks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from urllib.parse import unquote

import attrs
from markdown_it import MarkdownIt
from markdown_it.token import Token

from ledger.pins import words
from ledger.pins.digests import find_digests, may_hold_digest
from ledger.pins.pin import Pin
from ledger.pins.prose import DERIVED, line_pins, looks_like_file, prose_pins
from ledger.pins.structured import READERS, MalformedError

_PARSER = MarkdownIt("commonmark").enable("table")
_TAG = re.compile(r"</?(?:code|tt|samp)>", re.IGNORECASE)
_ONE_NAME = re.compile(r"`([^`]+)`:?|([^`\s]+?):?").fullmatch


def markdown_pins(text: str) -> Iterator[Pin]:
    tokens = iter(_PARSER.parse(text))
    above = ""
    for token in tokens:
        line = token.map[0] + 1 if token.map else 0
        if token.type == "table_open":
            yield from _table_pins(list(takewhile(lambda t: t.type != "table_close", tokens)))
        elif token.type == "inline":
            flat = _flat(token)
            yield from _on_their_lines(_inline_pins(flat, above), token.content, line)
            above = _only_name(flat)
        elif token.type == "fence":
            yield from _block_pins(token.content, line + 1, token.info.strip().lower())
        elif token.type in ("code_block", "html_block"):
            yield from line_pins(_TAG.sub("`", token.content), line)


def _flat(inline: Token) -> str:
    """The text without markup, but for backticks round code. A local link reads as its file."""
    pieces: list[str] = []
    opened, target = 0, ""
    for child in inline.children or ():
        if child.type == "link_open":
            opened, target = len(pieces), unquote(str(child.attrs["href"]).partition("#")[0])
        elif child.type == "link_close":
            shown = "".join(pieces[opened:])
            if looks_like_file(target) and not any(find_digests(shown, 0)):
                pieces[opened:] = [f"`{target.lstrip('/')}`"]
        elif child.type == "code_inline":
            pieces.append(f"`{child.content}`")
        elif child.type == "html_inline":
            comment = child.content if child.content.startswith("<!--") else ""
            pieces.append("`" if _TAG.fullmatch(child.content) else f" {comment}")
        else:
            pieces.append("\n" if child.type.endswith("break") else child.content)
    return "".join(pieces)


def _only_name(text: str) -> str:
    """The file that a cell, heading or item names, if it says nothing else."""
    match = _ONE_NAME(text.strip())
    name = (match[1] or match[2]) if match else ""
    return name if looks_like_file(name) else ""


def _inline_pins(text: str, above: str) -> Iterator[Pin]:
    """An item that is only "SHA-256: …" belongs to a file that is named just above it."""
    for pin in prose_pins(text, 0) if may_hold_digest(text) else ():
        if above and not pin.names and not words.subject_of(text.replace(pin.text, "")):
            pin = attrs.evolve(pin, names=(above,), bound=True)
        yield pin


def _on_their_lines(pins: Iterator[Pin], source: str, line: int) -> Iterator[Pin]:
    counted = end = 0
    for pin in pins:
        if (start := source.find(pin.text[:7], end)) >= 0:
            line += source.count("\n", counted, start)
            counted, end = start, start + 1
        yield attrs.evolve(pin, line=line)


def _block_pins(text: str, line: int, language: str) -> list[Pin]:
    if language in READERS:
        with suppress(MalformedError):
            return READERS[language](text, line)
    pins = line_pins(text, line)
    # Both sides of a diff cannot hold.
    return [attrs.evolve(pin, bound=False) if language == "diff" else pin for pin in pins]


def _table_pins(tokens: Sequence[Token]) -> Iterator[Pin]:
    rows: list[tuple[int, list[str]]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append((token.map[0] + 1 if token.map else 0, []))
        elif token.type == "inline":
            rows[-1][1].append(_flat(token))
    titles = rows[0][1]
    for line, cells in rows:
        for column, cell in enumerate(cells):
            # In a table of two columns, the first cell is often the label of the second.
            is_label = column == 1 and not _names_in(cells[:1], titles)
            label = f"{cells[0] if is_label else ''} {titles[column]}"
            for pin in prose_pins(cell, line, label) if may_hold_digest(cell) else ():
                yield pin if pin.names else _in_row(pin, column, cells, titles)


def _names_in(cells: Sequence[str], titles: Sequence[str]) -> dict[int, str]:
    def name(cell: str, title: str) -> str:
        said = words.words_of(title)
        is_file_column = bool(said) and words.PATH.issuperset(said)
        return _only_name(cell) or (cell.strip("` ") if is_file_column else "")

    return {
        column: found
        for column, cell in enumerate(cells)
        if (found := name(cell, titles[column])) and not _is_digest(found)
    }


def _is_digest(text: str) -> bool:
    return any((each.start, each.end) == (0, len(text)) for each in find_digests(text, 0))


def _in_row(pin: Pin, column: int, cells: Sequence[str], titles: Sequence[str]) -> Pin:
    """A column of digests is of the row's file, unless its title names another thing."""
    names = _names_in(cells, titles)
    if not names or pin.about in ("commit", "head", "elsewhere"):
        return pin
    subject = set(words.subject_of(titles[column]))
    fitting = [each for each in names if subject <= set(words.words_of(titles[each]))]
    nearest = min(fitting or names, key=lambda each: (each > column, abs(each - column)))
    is_bound = (
        (len(fitting) == 1 or (nearest in fitting and nearest == column - 1))
        and not words.subject_of(cells[column].replace(pin.text, ""))
        and not any(DERIVED(cell) for index, cell in enumerate(cells) if index not in names)
    )
    return attrs.evolve(pin, names=(names[nearest],), bound=is_bound)
