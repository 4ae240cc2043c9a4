"""Write trials in forms that other tools read with no code of ours."""

from collections.abc import Iterator
from pathlib import Path

from ledger.errors import InputError, shown
from ledger.query.columns import listed
from ledger.query.engine import literal
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.records.trial import FIELDS, MAP_FIELDS
from ledger.storage.output import replacing

_IN_ORDER = "ORDER BY received_at, batch, line"
# `import` takes exactly one such apostrophe away again.
_FORMULA = literal(r"^('*[=+\-@\t\r])")


def write_parquet(session: Session, selection: Selection, folder: Path) -> int:
    """The `trials` view, in a folder for each month; `line` orders what arrived together."""
    query = (
        f"SELECT id, received_at, {listed(FIELDS)}, series_id::VARCHAR AS series_id, happened_at,"
        f" line, strftime(happened_at, '%Y-%m') AS month FROM {_trials(session, selection)}"
    )
    options = "FORMAT parquet, COMPRESSION zstd"
    if count := session.copy(query, folder, f"{options}, PARTITION_BY month"):
        return count
    folder.mkdir(exist_ok=True)
    return session.copy(query, folder / "data_0.parquet", options)


def write_json_lines(session: Session, selection: Selection, path: Path) -> int:
    """Each record's own members, so that it hashes to the same id again."""
    members = f"""'{{"id":"' || id || '","received_at":"' || {_spelt("received_at")} || '",'"""
    query = f"SELECT {members} || record[2:] FROM {_trials(session, selection)} {_IN_ORDER}"
    return session.copy(query, path, "FORMAT csv, HEADER false, QUOTE '', DELIMITER e'\\x1f'")


def write_csv(session: Session, selection: Selection, path: Path) -> int:
    trials = _trials(session, selection)
    cells = ", ".join(f"{sql} AS {_quoted(name)}" for name, sql in _cells(session, trials))
    return session.copy(f"SELECT {cells} FROM {trials} {_IN_ORDER}", path, "FORMAT csv")


_WRITERS = {"parquet": write_parquet, "jsonl": write_json_lines, "csv": write_csv}


def export(session: Session, selection: Selection, path: Path, form: str | None) -> Row:
    """Without a `form`, the path's ending names it."""
    form = form or path.suffix.lower().removeprefix(".") or "parquet"
    if form not in _WRITERS:
        raise InputError(f"{path}: cannot write {shown(form)}; --as takes {', '.join(_WRITERS)}")
    with replacing(path) as pending:
        count = _WRITERS[form](session, selection, pending)
    return {"output": str(path), "form": form, "trials": count}


def _trials(session: Session, selection: Selection) -> str:
    """The trials as they are stored: a rename or a keying would change their ids."""
    if not (selection.case or selection.where or selection.since):
        return "internal.evidence"
    chosen = f"(SELECT batch, line FROM {selection.sql(session)})"
    return f"(FROM internal.evidence SEMI JOIN {chosen} USING (batch, line))"


def _cells(session: Session, trials: str) -> Iterator[tuple[str, str]]:
    """A column for each field, and for each key of a map."""
    (keys,) = session.rows(
        f"SELECT {listed(MAP_FIELDS, 'list(DISTINCT map_keys({0})) AS {0}')} FROM {trials}"
    )
    yield "id", "id"
    yield "received_at", _spelt("received_at")
    for name, field in FIELDS.items():
        if field.is_map:
            for key in sorted({key for some in keys[name] or () for key in some}):
                cell = f"{name}[{literal(key)}]"
                yield f"{name}.{key}", _inert(cell) if field.sql.endswith("VARCHAR)") else cell
        elif field.sql == "TIMESTAMP":
            yield name, _spelt(name)
        elif field.sql.endswith("[]"):
            yield name, f"nullif(to_json({name})::VARCHAR, '[]')"
        elif field.sql == "VARCHAR":
            yield name, _inert(name)
        else:
            # A default that was never stored stays out, or the trial would get another id.
            yield name, name if field.default is None else f"record ->> '{name}'"


def _inert(text: str) -> str:
    """Keep a spreadsheet from running it as a formula."""
    return rf"regexp_replace({text}, {_FORMULA}, '''\1')"


def _spelt(time: str) -> str:
    return f"strftime({time}, '%Y-%m-%dT%H:%M:%S.%fZ')"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
