"""promptfoo's JSON Lines: the results of its JSON output, one to a line, with nothing around."""

from collections.abc import Iterator

from ledger.formats import promptfoo
from ledger.formats.base import Format, Json, ReadOptions, Row
from ledger.formats.common import evals
from ledger.sources.source import Source


def _recognise(source: Source) -> bool:
    if '"promptIdx"' not in source.head:
        return False
    keys = evals.first_line_keys(source)
    return keys >= {"promptIdx", "testIdx", "success"} and "outcome" not in keys


def _read(source: Source, options: ReadOptions) -> Iterator[Row]:
    # The columns and providers that the JSON output lists are rebuilt from the results.
    first_in_column: dict[int | None, Json] = {}
    for line, result in source.json_lines():
        with evals.errors_at(source, line):
            first_in_column.setdefault(evals.ordinal(result, "promptIdx"), result)
    indexes = sorted(first_in_column, key=lambda index: index or 0)
    firsts = [first_in_column[index] for index in indexes]
    providers = {evals.fingerprint(each.get("provider")): each.get("provider") for each in firsts}
    subjects = promptfoo.Subjects(list(map(_column, firsts)), list(providers.values()))

    def renumbered_results() -> Iterator[Row]:
        for line, result in source.json_lines():
            yield line, result | {"promptIdx": indexes.index(evals.ordinal(result, "promptIdx"))}

    return promptfoo.rows(source, renumbered_results, subjects, options)


def _column(result: Json) -> Json:
    provider, label = result.get("provider") or {}, (result.get("prompt") or {}).get("label")
    return {
        "provider": provider.get("label") or provider.get("id"),
        "id": result.get("promptId") or label,
        "label": label,
    }


FORMAT = Format(name="promptfoo-jsonl", recognise=_recognise, read=_read)
