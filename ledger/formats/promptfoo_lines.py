"""promptfoo's JSON Lines: the results of its JSON output, one to a line, with nothing around."""

from collections.abc import Iterator

from ledger.formats import promptfoo
from ledger.formats.base import Fields, Format, Json, ReadOptions, Row
from ledger.formats.common import evals
from ledger.sources.source import Source


def _recognise(source: Source) -> bool:
    if '"promptIdx"' not in source.head:
        return False
    keys = evals.first_line_keys(source)
    return keys >= {"promptIdx", "testIdx", "success"} and "outcome" not in keys


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    results, lines = [], []
    first_in_column: dict[int | None, Json] = {}
    for line, result in source.json_lines():
        with evals.errors_at(source, line):
            results.append(result if options.outputs else _without_transcript(result))
            first_in_column.setdefault(evals.ordinal(result, "promptIdx"), results[-1])
        lines.append(line)
    # The columns and providers that the JSON output lists are rebuilt from the results.
    indexes = sorted(first_in_column, key=lambda index: index or 0)
    for result in results:
        result["promptIdx"] = indexes.index(evals.ordinal(result, "promptIdx"))
    firsts = [first_in_column[index] for index in indexes]
    providers = {evals.fingerprint(each.get("provider")): each.get("provider") for each in firsts}
    output = {
        "results": results,
        "prompts": list(map(_column, firsts)),
        "config": {"providers": list(providers.values())},
    }
    yield from promptfoo.rows(source, output, options, lines.__getitem__)


def _column(result: Json) -> Json:
    provider, label = result.get("provider") or {}, (result.get("prompt") or {}).get("label")
    return {
        "provider": provider.get("label") or provider.get("id"),
        "id": result.get("promptId") or label,
        "label": label,
    }


def _without_transcript(result: Json) -> Fields:
    """All results are held at once, and this format is chosen for the largest evals."""
    response = result.get("response") or {}
    return {
        **result,
        "metadata": None,
        "prompt": {"label": (result.get("prompt") or {}).get("label")},
        "response": {
            "cached": response.get("cached"),
            "tokenUsage": response.get("tokenUsage"),
            "output": None if response.get("output") is None else "",
        },
    }


FORMAT = Format(name="promptfoo-jsonl", recognise=_recognise, read=_read)
