"""Whatever a pull request calls its files, or gives as a reason, stays text."""

import csv
import io
import re
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from tests.pins.samples import sha

NAMES = [
    "<script>alert(1)<.md",
    "a|b`c`.md",
    "=cmd().md",
    "x,line=9::y%0A.md",
    "a\n::error::forged\r.md",
    "\x1b[2J@team [x](y).md",
]
REASON = "<img src=x> @team #1 ![a](b)\n::error::forged \x1b[2J"
WRONG = f"\n`src/app.py` (`{sha('other')}`)\n"


@pytest.fixture
def hostile(pr):
    with pr.book() as book:
        book.retract(pr.first_trial, reason=REASON)
    pr.commit(dict.fromkeys(NAMES, WRONG))
    return lambda form: pr.run("--format", form, code=1).out


def test_markdown(hostile):
    tokens = MarkdownIt("commonmark").enable("table").parse(hostile("markdown"))
    inner = [child for token in tokens for child in token.children or ()]
    assert {each.type for each in inner} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not any(re.search("[@#<]", each.content) for each in inner if each.type == "text")
    assert sum(token.type == "list_item_open" for token in tokens) == len(NAMES) + 1
    assert {f"{name}:2" for name in NAMES[:4]} <= {each.content for each in inner}


def test_github_annotations(hostile):
    printed = hostile("github")
    assert "\x1b" not in printed
    commands = [line.split("::", 2) for line in printed.splitlines() if line.startswith("::")]
    heads = [head.split(" ", 1) for _, head, _ in commands]
    assert [level for level, _ in heads] == ["error"] * len(NAMES) + ["warning"]
    errors = [dict(each.split("=", 1) for each in given.split(",")) for _, given in heads[:-1]]
    assert {each["line"] for each in errors} == {"2"}
    assert {unquote(each["file"]) for each in errors} > set(NAMES[:5])


def test_the_terminal_and_csv(hostile):
    assert not re.search("\x1b|\r|^::", hostile("table"), re.MULTILINE)
    files = [row["file"] for row in csv.DictReader(io.StringIO(hostile("csv")))]
    assert "'=cmd().md" in files


def test_a_long_list_is_cut_but_for_json(pr):
    pr.commit({"a.md": WRONG * 25})
    assert "And 5 more" in pr.run("--format", "markdown", code=1).out
    assert len(pr.remarks("pins")) == 25
