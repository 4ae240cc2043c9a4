"""Synthetic stores to show."""

import json
import re
from datetime import UTC, datetime, timedelta

from ledger import Trial
from tests.stores import built_once

AWKWARD = [
    "<script>",
    "a|b",
    "=cmd()",
    "</script><img src=x onerror=\"document.title='ran'\"><!--",
    "@maintainer #1 [link](https://example.invalid) www.example.invalid",
    "`tick` **bold** a\\|b &amp; {{ 7 * 7 }} 100%+",
    "__proto__",
]
_OUTCOMES = {"P": "passed", "F": "failed", "U": "ungradable", "S": "skipped"}


def history(case, letters, reset_at=None, **fields):
    """One run a day on main."""
    for day, letter in enumerate(letters):
        if reset_at is not None:
            fields["series_identity"] = "new" if day >= reset_at else "old"
        yield Trial(
            case_id=case,
            outcome=_OUTCOMES[letter],
            message=None if letter == "P" else f"{case} went wrong",
            run_id=f"run-{day}",
            commit_sha=f"{day + 1:02x}" * 20,
            branch="main",
            started_at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
            **fields,
        )


@built_once
def shop(book):
    """Each status, a reset, and a gate that fails, which it returns."""
    book.extend(
        [
            *history("steady", "P" * 16),
            *history("refund", "P" * 12 + "FFFF"),
            *history("search", "PPFPPPFPPPFPPPPP"),
            *history("login", "FFFFPPPPPPPPPPUP", reset_at=12),
        ]
    )
    return book.gate()


@built_once
def awkward(book):
    """Every awkward name fails a gate, as a case and in its message."""
    book.extend(trial for name in AWKWARD for trial in history(name, "PF", model="<b>m</b>"))
    return book.gate()


@built_once
def two_models(book):
    book.extend(
        Trial(case_id=f"essay-{number}", outcome="passed", model=model, scores={"quality": score})
        for number in range(12)
        for model, score in (("old", 0.5), ("new", 0.6 + number / 100))
    )
    return book.compare("old", "new", metric="scores.quality")


def embedded(page, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
