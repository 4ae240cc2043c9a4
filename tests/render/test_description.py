"""Any decision is shown in the terminal, in a comment and in the page from one description."""

import html
import shutil
from importlib import import_module
from pathlib import Path

import attrs
import jinja2
import pytest

from ledger import Finding, Ledger
from ledger.decisions.decision import from_record
from ledger.decisions.display import Table
from ledger.render import terminal
from ledger.render.comment import comment
from ledger.render.description import Description
from ledger.render.html import environment
from ledger.rules.registry import RULES
from tests.report.samples import shop, two_models

FROZEN = Path(__file__).parents[1] / "rules" / "frozen"
PAGE = environment(jinja2.DictLoader({})).from_string(
    '{% from "decision.html" import in_full %}{{ in_full(described) }}'
)


def shown(decision):
    described = Description(decision)
    parts = terminal.in_short(described)
    return {
        "terminal": "\n".join(str(p.rows) if isinstance(p, Table) else p.text for p in parts),
        "comment": comment(described, opening="", link=None, most_bytes=65_536).replace("`", ""),
        "page": html.unescape(PAGE.render(described=described)),
    }


@pytest.mark.parametrize("rule", RULES)
def test_each_rules_display_reads_every_released_decision(rule, store):
    shutil.copytree(FROZEN / f"{rule}-v1", store)
    with Ledger.open(store) as book:
        rows = book.log(kind="decision", limit=0)
    decisions = [from_record(row["id"], row["record"]) for row in rows]
    display = import_module(f"ledger.rules.{rule}.display").display
    own = [each for each in decisions if each.rule == rule]
    assert own
    for decision in own:
        assert Description(decision).display == display(decision)
        assert all(decision.id[:12] in text for text in shown(decision).values())


def test_a_rules_own_tables_and_lines_reach_every_back_end(book):
    for text in shown(shop(book)).values():
        assert "Run run-15: 1 broken" in text
    for text in shown(two_models(book)).values():
        assert "+0.155" in text.partition("scores.quality")[2]


@pytest.mark.parametrize("later", [{"rule": "novel"}, {"rule_version": 99}])
def test_a_decision_with_figures_of_an_unknown_shape_shows_them_all(book, later):
    decision = attrs.evolve(
        shop(book),
        figures={"heat_lost": 1234, "rooms": [{"name": "attic", "draught": True}]},
        findings=[Finding("the hatch", "ajar", "It lets the wind in.")],
        **later,
    )
    for text in shown(decision).values():
        for expected in ("heat lost", "1,234", "attic", "ajar", "the hatch", "lets the wind in"):
            assert expected in text
