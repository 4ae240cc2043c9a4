"""Calibrate a split with constant rules, and seal it."""

from ledger.errors import InputError, counted, shown, warn
from ledger.experiments.splits.content import Aliases
from ledger.experiments.splits.split import Split, find_split, reading
from ledger.query import lookup
from ledger.query.arms import FRESH, Arms
from ledger.query.engine import literal_rows
from ledger.query.evidence import as_recorded
from ledger.query.metrics import F1_METRICS, Metric, has, tallying
from ledger.query.names import NAMED_KINDS, id_for
from ledger.query.reader import Reader
from ledger.query.selection import Selection
from ledger.query.session import Row, Session
from ledger.records.canonical import Record, new_record, record_id
from ledger.records.values import clean_name


def seal(reader: Reader, name: str) -> str:
    """The id of the seal. Sealing again changes nothing."""
    with reader.store.lock:
        session = reader.whole_session()
        split = find_split(session, name)
        if earlier := seals(session).get(split.id):
            return earlier[0].id
        return reader.store.append([seal_record(session, split)])[0]


def seal_record(session: Session, split: Split) -> Record:
    names = literal_rows(Aliases(session).footprint(split.cases).names)
    (tried,) = session.column(
        f"SELECT count(*) FROM {as_recorded()} WHERE case_id IN {names}"
        f" AND id NOT IN {literal_rows(calibration_trials(session))}"
    )
    if tried:
        warn(f"the cases of {split.name} already have {counted(tried, 'trial')}")
    return new_record("seal", split=split.id, heads=session.heads)


def seals(session: Session) -> dict[str, list[lookup.Stored]]:
    """The seals of each split. A seal is for good, or trials could be slipped in between two."""
    found: dict[str, list[lookup.Stored]] = {}
    for each in lookup.of_kind(session, "seal", retracted=True):
        found.setdefault(str(each.record.get("split")), []).append(each)
    return found


def calibrate(reader: Reader, name: str, baseline: str, by: str) -> Row:
    """Name the stored trials whose field `by` is `baseline` as a calibration of the split."""
    with reader.store.lock:
        session = reader.whole_session()
        split, baseline = find_split(session, name), clean_name(baseline) or ""
        if split.id in seals(session):
            raise InputError(f"{split.name} is sealed; a calibration comes before the seal")
        baseline = id_for(session, by, baseline) if by in NAMED_KINDS else baseline
        arms = Arms(Selection(), by, [baseline])
        arms.check(session)
        names = literal_rows(case.case_id for case in split.cases)
        trials = f"(FROM {arms.of(baseline)} WHERE {FRESH} AND case_id IN {names})"
        found = session.tuples(f"SELECT id, case_id FROM {trials} ORDER BY id")
        if lacking := sorted({case.case_id for case in split.cases} - {name for _, name in found}):
            raise InputError(
                f"{shown(baseline)} has no trial on {counted(len(lacking), 'case')} of"
                f" {split.name}, such as {shown(lacking[0])}"
            )
        said = {"split": split.id, "baseline": baseline, "figures": _figures(session, trials)}
        record = new_record("calibration", by=by, trials=[each for each, _ in found], **said)
        if record_id(record) not in {each.id for each in lookup.of_kind(session, "calibration")}:
            reader.store.append([record])
    return {"id": record_id(record), **said}


def calibration_trials(session: Session) -> set[str]:
    ids = set()
    for stored in lookup.of_kind(session, "calibration"):
        with reading(stored) as record:
            ids.update(record["trials"])
    return ids


def _figures(session: Session, trials: str) -> dict[str, float]:
    """Over every row. A certification works its own out, by its registered rows and metric."""
    has_counts = has(session, trials, Metric.parse(F1_METRICS[0]))
    names = ["pass_rate", *F1_METRICS] if has_counts else ["pass_rate"]
    figures = {}
    for metric in map(Metric.parse, names):
        columns, rows = tallying(session, trials, [metric], "exclude")
        if (value := metric.value(session.tuples(f"SELECT {columns} FROM {rows}")[0])) is not None:
            figures[metric.name] = round(value, 9)
    return figures
