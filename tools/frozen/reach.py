"""Show that replaying the frozen stores guards every rule version: `python tools/frozen/reach.py`.

Replay alone must take each line and branch of `ledger/rules/*/v*/`, and each piece of a sentence
there must occur in a stored decision. Refusals are left out, since a refusal stores nothing.
Exits with 1, and lists the gaps, if there are any. Name stores as arguments to replay only those,
and see what they alone leave out.
"""

import ast
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import coverage

from ledger import Ledger

ROOT = Path(__file__).resolve().parents[2]
FROZEN = ROOT / "tests/rules/frozen"
SHARED_WORDS = [ROOT / "ledger/records/amounts.py", ROOT / "ledger/stats/wording.py"]
SQL = re.compile(r"\b(SELECT|FROM|AS|IN|AND|OR|UNION|MAP)\b|::|<>|:=|\w\(|^\('|^\w+ !?= ")


def replay(frozen: Path) -> Iterator[str]:
    """Verify a copy of a store, and give the sentences of its decisions."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(frozen, Path(scratch, "store"))
        with Ledger.open(copy) as book:
            problems, rows = book.verify().problems, book.log(kind="decision", limit=0)
    if problems:
        sys.exit(f"{frozen.name}: {problems[0].message}")
    for row in rows:
        yield row["record"]["summary"]
        for finding in row["record"].get("findings", ()):
            yield from (finding["subject"], finding["reason"])


def refusal_lines(tree: ast.Module) -> set[int]:
    """The blocks that end in `raise`, and the checks that a policy makes of itself."""
    lines = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Raise) or getattr(node, "name", "") == "__attrs_post_init__":
            lines.update(range(node.lineno, node.end_lineno + 1))
        elif isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
            lines.update(range(node.body[0].lineno, node.body[-1].end_lineno + 1))
    return lines


def sentence_pieces(node: ast.AST) -> Iterator[tuple[int, str]]:
    """The line and text of each piece of text that has a space, but for docstrings and SQL."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    texts = [p for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    if any(SQL.search(text.value) for text in texts):
        return
    if isinstance(node, ast.Constant) and texts:
        pieces = re.split(r"\{[^}]*\}", node.value)
        yield from ((node.lineno, p) for p in pieces if " " in p and re.search("[a-z]{2}", p))
    for child in ast.iter_child_nodes(node):
        yield from sentence_pieces(child)


def gaps(path: Path, measured: dict, said: str) -> Iterator[tuple[int, str]]:
    tree = ast.parse(path.read_text("utf-8"))
    refusals = refusal_lines(tree)
    for line in set(measured["missing_lines"]) - refusals:
        yield line, "no replay runs this line"
    for start, end in measured["missing_branches"]:
        if refusals.isdisjoint((start, end)):
            yield start, f"no replay goes from here to {f'line {end}' if end > 0 else 'the exit'}"
    for line, piece in sentence_pieces(tree):
        if line not in refusals and piece not in said:
            yield line, f"no stored decision says {piece!r}"


def main(names: list[str]) -> None:
    if unknown := [name for name in names if not (FROZEN / name).is_dir()]:
        sys.exit(f"{FROZEN} has no store named {unknown[0]}")
    stores = [FROZEN / name for name in names] or sorted(FROZEN.iterdir())
    paths = sorted(ROOT.glob("ledger/rules/*/v[0-9]*/**/*.py")) + SHARED_WORDS
    tracer = coverage.Coverage(data_file=None, branch=True, include=[str(p) for p in paths])
    with tracer.collect():
        said = "\n".join(sentence for store in stores for sentence in replay(store))
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "coverage.json")
        tracer.json_report([str(each) for each in paths], outfile=str(report))
        measured = json.loads(report.read_text("utf-8"))
    files = {Path(name).resolve(): each for name, each in measured["files"].items()}
    found = [
        f"{path.relative_to(ROOT)}:{line}: {gap}"
        for path in paths
        if path.name != "verdicts.py"  # No replay reads it; `test_frozen.py` checks it.
        for line, gap in sorted(gaps(path, files[path], said))
    ]
    if found:
        sys.exit("\n".join(found))
    totals = measured["totals"]
    print(f"No gaps in {totals['num_statements']} statements, {totals['num_branches']} branches.")


if __name__ == "__main__":
    main(sys.argv[1:])
