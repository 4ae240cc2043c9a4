"""Make docs/report.png from a synthetic project: python tools/screenshot.py

It needs git, and chromium on PATH. With `--keep DIR`, the project and its page stay in DIR.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

from ledger import Ledger, Trial

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
WEEKS = 30
CHANCES = {
    "checkout/applies_coupon": 1.0,
    "checkout/declined_card": 1.0,
    "checkout/splits_payment": 0.75,
    "login/expired_session": 1.0,
    "login/two_factor": 1.0,
    "refund/after_shipping": 1.0,
    "refund/partial_amount": 1.0,
    "search/empty_query": 1.0,
    "search/ranks_by_stock": 0.85,
    "search/unicode_names": 1.0,
    "support/cites_the_order": 1.0,
    "support/hands_over": 1.0,
}
BREAKS, BREAKS_IN = "refund/partial_amount", 26
EDITS = {"checkout/splits_payment": [12], "refund/partial_amount": [14], "login/two_factor": [24]}
MESSAGES = {
    BREAKS: "expected a refund of 12.50, got 25.00",
    "checkout/splits_payment": "timed out after 30 s waiting for the second charge",
    "search/ranks_by_stock": "a sold-out item was ranked first",
}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def git(project: Path, at: datetime, *words: str) -> str:
    settings = {"GIT_CONFIG_GLOBAL": os.devnull}
    for role in ("GIT_AUTHOR", "GIT_COMMITTER"):
        settings |= {f"{role}_NAME": "synthetic", f"{role}_EMAIL": "synthetic@example.invalid"}
        settings[f"{role}_DATE"] = at.isoformat()
    command = ["git", "-C", str(project), *words]
    return subprocess.check_output(command, env=os.environ | settings, text=True).strip()


def weekly_commits(project: Path) -> Iterator[tuple[int, datetime, str]]:
    start = datetime.now(UTC) - timedelta(weeks=WEEKS)
    git(project, start, "init", "-q", "-b", "main")
    cases = "".join(f'[cases."{case}"]\nfiles = ["{case}.md"]\n' for case in CHANCES)
    (project / "cases.toml").write_text(f'globals = ["runner.py"]\n{cases}')
    for week in range(WEEKS):
        for case in CHANCES:
            (project / case).parent.mkdir(exist_ok=True)
            edits = sum(each <= week for each in EDITS.get(case, ()))
            (project / f"{case}.md").write_text(f"{case}, version {edits}\n")
        (project / "runner.py").write_text(f"VERSION = {week // 12}\n")
        at = start + timedelta(weeks=week, hours=9)
        git(project, at, "add", "--all", "--", ".", ":!store")
        git(project, at, "commit", "-q", "--allow-empty", "-m", f"Week {week}")
        yield week, at, git(project, at, "rev-parse", "HEAD")


def weekly_trials(project: Path, draw: random.Random) -> Iterator[Trial]:
    for week, at, commit in weekly_commits(project):
        for case, chance in CHANCES.items():
            passed = draw.random() < chance and not (case == BREAKS and week >= BREAKS_IN)
            identity = git(project, at, "rev-parse", f"HEAD:{case}.md")
            yield Trial(
                case_id=case,
                outcome="passed" if passed else "failed",
                message=None if passed else MESSAGES[case],
                model="agent-2",
                run_id=f"weekly-{week + 1}",
                commit_sha=commit,
                branch="main",
                started_at=at,
                series_identity=identity,
                series_fingerprint=commit if case == BREAKS else identity,
            )


def model_trials(draw: random.Random) -> Iterator[Trial]:
    for number in range(40):
        ease = draw.uniform(0.4, 0.8)
        for model, gain in (("agent-2", 0.0), ("agent-3", 0.06), ("agent-2-mini", -0.01)):
            quality = round(min(1.0, ease + gain + draw.gauss(0, 0.07)), 2)
            case = f"writing/reply_{number + 1}"
            yield Trial(case_id=case, outcome="passed", model=model, scores={"quality": quality})


def synthetic_report(project: Path) -> Path:
    draw, page = random.Random(7), project / "report.html"
    with Ledger.open(project / "store", create=True) as book:
        book.extend(model_trials(draw))
        for challenger in ("agent-2-mini", "agent-3"):
            book.compare("agent-2", challenger, metric="scores.quality")
        book.extend(list(weekly_trials(project, draw)))
        book.gate(run=f"weekly-{WEEKS}")
        backtest = {"repo": project, "registry": project / "cases.toml"}
        title = "Shop agent (synthetic data)"
        book.report(page, title=title, where={"branch": "main"}, backtest=backtest)
    return page


def photograph(page: Path) -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        tab = browser.new_page(viewport={"width": 1200, "height": 800})
        tab.goto(page.as_uri())
        tab.screenshot(path=PICTURE)
    print(f"{PICTURE}: {PICTURE.stat().st_size:,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR")
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(parser.parse_args().keep or scratch).resolve()
        project.mkdir(parents=True, exist_ok=True)
        photograph(synthetic_report(project))


if __name__ == "__main__":
    main()
