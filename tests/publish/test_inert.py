"""Users' text stays text in Markdown, the terminal and CSV. `test_browser.py` has HTML."""

import csv
import io
import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ledger.render.markdown import code, prose, table
from tests.report.samples import AWKWARD, awkward

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`|*_~<>[]()#@&!:$-+=.\"' \n\t", "a", "1", "www.", "http://", "    ", "&amp;", "<b>"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join)


def inlines(markdown):
    return [each.children for each in MARKDOWN.parse(markdown) if each.type == "inline"]


@given(texts.filter(str.isprintable))
def test_a_name_fills_one_cell_exactly(text):
    _, _, (name,), (after,) = inlines(table(["a", "b"], [[code(text), "after"]]))
    assert (name.type, after.content) == ("code_inline", "after")
    assert name.content.replace("\u2060", "") == text or not text.strip()


@given(texts.filter(str.strip))
@example("1. see @team, #12, GH-12 or deadbeef at a@example.invalid :smile:")
def test_prose_is_one_paragraph_in_which_nothing_acts(text):
    blocks = [each.type for each in MARKDOWN.parse(prose(text))]
    assert blocks == ["paragraph_open", "inline", "paragraph_close"]
    (spans,) = inlines(prose(text))
    assert {each.type for each in spans} <= {"text", "code_inline"}
    plain = "\0".join(each.content for each in spans if each.type == "text")
    assert not re.search(r"[@#$&]|://|www\.|GH-|deadbeef|:\w+:", plain)
    shown = "".join(each.content for each in spans)
    assert re.sub(r"[\s`]|\\[nt]", "", shown) == re.sub(r"[\s`]|\\[nt]", "", text)


def test_ordinary_prose_is_left_alone():
    sentence = "new is better: it differs by +0.25 (95% interval -0.1 to +0.4, p < 0.001)."
    assert prose(sentence) == sentence


def test_in_a_comment(book):
    awkward(book)
    spans = [span for line in inlines(book.publish(dry_run=True)["body"]) for span in line]
    coded = {each.content.replace("\u2060", "") for each in spans if each.type == "code_inline"}
    assert coded >= set(AWKWARD)
    markup = [each.content for each in spans if each.type not in ("text", "code_inline")]
    assert markup == ["<sub>", "</sub>"]


def test_in_the_terminal_and_csv(book, cli):
    awkward(book)
    book.append({"case_id": "x", "outcome": "failed", "message": "\x1b[2J", "run_id": "run-1"})
    for command, column, code_ in (("rates", "case_id", 0), ("gate", "subject", 1)):
        printed = cli(command, code=code_).out
        assert all(name in printed for name in AWKWARD)
        assert "\x1b" not in printed
        rows = csv.DictReader(io.StringIO(cli(command, "--format", "csv", code=code_).out))
        assert {"<script>", "a|b", "'=cmd()"} <= {row[column] for row in rows}
