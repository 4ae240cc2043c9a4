"""Check that memory does not follow the size of a JSON document.

    python tools/bench_json.py [MEGABYTES] [PATH OF ANOTHER `ledger`] [PART OF A SHAPE'S NAME]

Each synthetic document is one line. It is imported at a quarter of the size, and at the whole.
"""

import gzip
import json
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from timing import LEDGER, record, timed

MOST_GROWTH = 0.5
"""Bytes of memory for each further byte of the file."""
_TURNS = [{"role": "user", "content": "Where is my order?"}] * 200
_TRACE = "at handle (src/orders.js:10:5)\n" * 300


def plain(path: Path, pieces: Iterator[str], encoding: str = "utf-8") -> None:
    with path.open("w", encoding=encoding) as file:
        file.writelines(pieces)


def in_utf16(path: Path, pieces: Iterator[str]) -> None:
    plain(path, pieces, "utf-16")


def gzipped(path: Path, pieces: Iterator[str]) -> None:
    with gzip.open(path.with_suffix(".json.gz"), "wt", compresslevel=1) as file:
        file.writelines(pieces)


def zipped(path: Path, pieces: Iterator[str]) -> None:
    with (
        zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(path.name, "w") as file,
    ):
        file.writelines(piece.encode() for piece in pieces)


class Shape(NamedTuple):
    around: str
    """The text around the items, which stand for `%s`."""
    item: str
    """`#` stands for the item's number."""
    save: Callable[[Path, Iterator[str]], None] = plain
    separator: str = ","
    is_result: bool = True

    def pieces(self, size: int) -> Iterator[str]:
        """Never all at once, since a child's peak starts from that of this process."""
        before, after = self.around.split("%s")
        copies = 1 if "#" in self.item else 1000
        yield before
        for number in range(size // (copies * (len(self.item) + 1))):
            yield (self.item.replace("#", str(number)) + self.separator) * copies
        yield self.item + after


def item(**members: object) -> str:
    return json.dumps({**members, "turns": _TURNS})


_ROW = item(case_id="#", outcome="passed")
_JEST_TEST = item(title="#", status="passed")
_PROMPTFOO = item(description="#", success=True, provider={"id": "m"}, promptIdx=0, testIdx=0)
SHAPES = {
    "empty objects": Shape("[%s]", "{}", is_result=False),
    "empty objects, gzipped": Shape("[%s]", "{}", gzipped, is_result=False),
    "empty objects, nested": Shape('{"runs":[{"results":[%s]}]}', "{}", is_result=False),
    "one wide object": Shape("{%s}", f'"#":{item()}', is_result=False),
    "table": Shape('{"rows":[%s]}', _ROW),
    "table, zipped": Shape("[%s]", _ROW, zipped),
    "table, UTF-16": Shape("[%s]", _ROW, in_utf16),
    "jest, many files": Shape(
        '{"numTotalTestSuites":1,"testResults":[%s]}',
        f'{{"name":"#","assertionResults":[{_JEST_TEST}]}}',
    ),
    "jest, one file": Shape(
        '{"numTotalTestSuites":1,"testResults":[{"assertionResults":[%s]}]}', _JEST_TEST
    ),
    "jest, coverage": Shape(
        f'{{"numTotalTestSuites":1,"testResults":[{{"assertionResults":[{_JEST_TEST}]}}],'
        '"coverageMap":{%s}}',
        f'"#":{item()}',
    ),
    "playwright": Shape(
        '{"config":{},"suites":[{"title":"a","suites":[{"specs":[%s]}]}]}',
        item(title="#", tests=[{"results": [{"status": "passed"}]}]),
    ),
    "ctrf": Shape(
        '{"reportFormat":"CTRF","results":{"tests":[%s]}}', item(name="#", status="passed")
    ),
    "rspec": Shape(
        '{"summary":{"example_count":1},"summary_line":"","examples":[%s]}',
        json.dumps({"description": "#", "status": "failed", "exception": {"backtrace": [_TRACE]}}),
    ),
    "mocha": Shape(
        '{"stats":{"passes":0},"passes":[],"failures":[],"tests":[%s]}',
        json.dumps({"title": "#", "err": {"stack": _TRACE}}),
    ),
    "inspect": Shape('{"eval":{"task":"t","model":"m"},"samples":[%s]}', item(id="#", epoch=1)),
    "promptfoo": Shape('{"evalId":"e","results":{"results":[%s]}}', _PROMPTFOO),
    "promptfoo, lines": Shape("%s", _PROMPTFOO, separator="\n"),
    "tau-bench": Shape("[%s]", item(task_id="#", reward=1, traj=[])),
    "swe-bench": Shape(
        '{"resolved_ids":["a"],"unresolved_ids":[],"submitted_ids":[%s]}', '"acme__shop-1"'
    ),
    "harbor": Shape(
        '{"n_total_trials":1,"stats":{},"trial_results":[%s]}',
        item(id="#", task_name="#", task_checksum="c"),
    ),
    "terminal-bench": Shape(
        '{"results":[%s]}', item(trial_name="#", task_id="#", is_resolved=True, failure_mode=None)
    ),
}


def peak_mib(ledger: object, shape: Shape, size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        files, store = Path(scratch, "files"), Path(scratch, "store")
        files.mkdir()
        # In a folder with a result file, a document that is none is looked at and passed over.
        (files / "one.csv").write_text("case_id,outcome\na,passed\n")
        shape.save(files / "results.json", shape.pieces(size))
        run = timed(ledger, "import", files, "--store", store, "--model", "m", "--format", "json")
    if shape.is_result and json.loads(run.output)["passed_over"]:
        sys.exit(f"not recognised: {shape.around}")
    return run.peak_mib


def main(megabytes: str = "80", ledger: object = LEDGER, only: str = "") -> int:
    size, missed = int(megabytes) * 10**6, False
    for name, shape in SHAPES.items():
        if only not in name:
            continue
        small, large = (peak_mib(ledger, shape, each) for each in (size // 4, size))
        growth = (large - small) * 2**20 / (size - size // 4)
        met = growth <= MOST_GROWTH
        missed |= not met
        verdict = "" if met else ", MISSED"
        print(
            f"{name:<24} {small:5.0f} MiB, then {large:5.0f} MiB: {growth:5.2f} bytes a byte"
            f"  (target {MOST_GROWTH}{verdict})",
            flush=True,
        )
        record(f"json/{name}", met, {"growth": growth, "peak_mib": large})
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
