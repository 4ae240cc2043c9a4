"""`rspec --format json`."""

import re
from collections.abc import Iterator

from ledger.formats.base import Fields, Format, Json, Occurrences, ReadOptions, Row, case_name
from ledger.formats.common import evals, reports, verdicts
from ledger.formats.common.project_paths import project_path
from ledger.sources.archives import natural_key
from ledger.sources.source import Source

_OUTCOMES = {"passed": "passed", "failed": "failed", "pending": "skipped"}
# RSpec describes a one-line example by inspecting its values, with their addresses and row ids.
_INSPECTED = re.compile(r"#<([A-Z]\w*(?:::\w+)*)(?::0x| id: ).*>")


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    report = source.outline
    summary = report.get("summary") or {}
    if reports.measured(summary.get("errors_outside_of_examples_count")):
        yield from _examples(source)
        failure = verdicts.failure_outside_tests("\n".join(report.get("messages") or []))
        yield "summary", {"case_id": reports.RUN, **failure}
    else:
        said = "it counts failures" if reports.measured(summary.get("failure_count")) else None
        yield from verdicts.with_run_failure(_examples(source), said)


def _examples(source: Source) -> Iterator[Row]:
    case_ids = _case_ids(source)
    for index, example in enumerate(source.outline["examples"]):
        place = f"examples[{index}]"
        with evals.errors_at(source, place):
            fields = _fields(example)
        yield place, fields | {"case_id": case_ids[index]}


def _case_ids(source: Source) -> dict[int, str]:
    """Namesakes are numbered by their position in the spec, since examples run in random order."""
    names = []
    for index, example in enumerate(source.outline["examples"]):
        with evals.errors_at(source, f"examples[{index}]"):
            position = example.get("id") or str(example.get("line_number"))
            names.append((natural_key(position), index, _name(example)))
    occurrences = Occurrences()
    return {index: occurrences.case_id(name) for _, index, name in sorted(names)}


def _path(example: Json) -> str:
    # For a shared example, `file_path` is where it is defined, and the id where it is used.
    used_in = (example.get("id") or "").rpartition("[")[0]
    return project_path(used_in or example.get("file_path") or "")


def _name(example: Json) -> str:
    description = (example.get("full_description") or example.get("description") or "").strip()
    return case_name(_path(example), _INSPECTED.sub(r"#<\1>", description) or reports.UNNAMED)


def _fields(example: Json) -> Fields:
    exception = example.get("exception") or {}
    fields = verdicts.verdict(example.get("status"), _OUTCOMES)
    if fields["outcome"] == "failed" and exception:
        fields |= {"failure_class": exception.get("class"), "message": exception.get("message")}
        trace = "\n".join(exception.get("backtrace") or [])
        fields["failure_text"] = reports.failure_text(fields["message"], trace)
    else:
        fields["message"] = example.get("pending_message")
    return fields | {
        "duration_s": reports.measured(example.get("run_time")),
        "labels": {"file": _path(example) or None},
    }


FORMAT = Format(
    name="rspec-json",
    recognise=reports.document_recogniser(
        r'"(?:pending_message|errors_outside_of_examples_count|summary_line)"\s*:',
        lambda report: "examples" in report and "example_count" in report["summary"],
    ),
    read=_read,
)
