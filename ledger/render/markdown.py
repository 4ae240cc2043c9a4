"""Users' text in Markdown: it stays text, and makes no mention, link, markup or HTML.

Escaping is not enough on a forge, which looks for `@name`, `#12` and URLs in the rendered text.
It leaves only code alone, so names become code spans, and so does any word of prose that could
act.
"""

import re
from collections.abc import Iterable, Sequence

from ledger.records.spelling import printable

_WORDS = re.compile(r"`[^`]+`[),.;:]*(?!\S)|\S+")
_OPENING, _CLOSING = "(\"'", ")\"',.;:?!"
# Letters and digits, joined by punctuation that means nothing to Markdown.
_PLAIN = re.compile(r"[+\-−±]?[^\W_]+(?:[-_',/][^\W_]+|\.\d+)*%?")
# A commit, an issue in GitHub's or Jira's form, and a host.
_REFERENCE = re.compile(r"\b(?=\d*[a-f])[0-9a-f]{7,}\b|\b(?i:gh)-\d|\b[A-Z]+-\d|\bwww\.")
_LIST_NUMBER = re.compile(r"\d+[.)]")
_SIGNS = frozenset("=<>-+/–—≥≤×")


def code(text: str) -> str:
    """A name, as a code span on one line."""
    text = printable(text)
    if not text:
        return ""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def code_block(text: str) -> str:
    """Text of many lines, between fences that it cannot close."""
    lines = [printable(line.expandtabs(4)) for line in text.split("\n")]
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return "\n".join([f"{fence}text", *lines, fence])


def prose(text: str) -> str:
    """A sentence that may quote users' text, on one line."""
    first, *rest = _WORDS.findall(text) or [""]
    # Only at the start of a line can a sign or a number open a list or a quotation.
    start = code(first) if _LIST_NUMBER.fullmatch(first) else _word(first)
    return " ".join([start, *(word if word in _SIGNS else _word(word) for word in rest)])


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown already: pass users' text through `code` or `prose`."""
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _word(word: str) -> str:
    core = word.lstrip(_OPENING).rstrip(_CLOSING)
    if _PLAIN.fullmatch(core) and not _REFERENCE.search(word):
        return word
    if not core or core.count("(") != core.count(")"):
        return code(word)
    before, _, after = word.partition(core)
    is_quoted = re.fullmatch("`[^`]+`", core)
    return before + code(core[1:-1] if is_quoted else core) + after


def _cell(markdown: str) -> str:
    # A table is cut into cells before code spans are read, so even there a pipe needs escaping.
    # Renderers disagree on whether the pipe in `\\|` is escaped; a word joiner settles it.
    return markdown.replace("\\|", "\\\u2060|").replace("|", "\\|")
