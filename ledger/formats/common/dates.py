"""How people, spreadsheets and runners spell a moment."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from ledger.errors import InputError, shown
from ledger.records.times import parse_time

DateOrder = Literal["day first", "month first"]

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_TIME = re.compile(
    r"(?:t|,? +(?:at +)?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *(?:([ap])\.?m\.?)?"
    r" *(?:z|utc|gmt)? *(?:([-+]\d\d):?(\d\d)?)?(?= |$)"
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?").fullmatch
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_DAY, _MONTH, _YEAR = (
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    r"(?P<month>[a-z]{3,9})",
    r"(?P<year>\d{4}|\d\d)",
)
_WITH_MONTH_NAME = [
    re.compile(r"[-/., ]+".join(parts)).fullmatch
    for parts in ((_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
]
_COUNT = re.compile(r"(\d{5}|\d{10}|\d{13}|\d{16}|\d{19})(?:[.,](\d+))?").fullmatch


def date_order(text: str) -> DateOrder | None:
    """The order of day and month that this spelling proves, if any."""
    date = _YEAR_LAST.match(text)
    if date and int(date[3]) > 12:
        return "month first"
    # Nobody who writes the month first writes dots.
    return "day first" if date and (int(date[1]) > 12 or date[2] == ".") else None


def needs_order(text: str) -> bool:
    date = _YEAR_LAST.match(text)
    return date is not None and int(date[1]) != int(date[3])


def parse_moment(text: str, order: DateOrder | None = None) -> datetime:
    """A time in UTC. One without a zone is taken to be UTC."""
    if count := _COUNT(text):
        return _counted_moment(count[1], float(f"0.{count[2] or 0}"))
    try:
        return parse_time(text)
    except InputError:
        pass
    order = order or date_order(text)
    if order is None and needs_order(text):
        raise InputError(f"{shown(text)} is ambiguous: day or month first? Write it as YYYY-MM-DD")
    try:
        return _spelt_moment(_WEEKDAY.sub("", " ".join(text.lower().split())), order)
    except (ValueError, OverflowError):
        hint = f" (other dates here have the {order})" if order and needs_order(text) else ""
        cause = f"expected a time such as 2026-03-01T12:00:00Z, got {shown(text)}{hint}"
        raise InputError(cause) from None


def _counted_moment(whole: str, fraction: float) -> datetime:
    """A spreadsheet's count of days, or Unix time in seconds or their thousandths and so on."""
    if len(whole) == 5:
        seconds = round((int(whole) + fraction) * 86400)
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
    part = float(f"0.{whole[10:] or 0}") + fraction / 10 ** len(whole[10:])
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(
        seconds=int(whole[:10]), microseconds=part * 1e6
    )


def _spelt_moment(text: str, order: DateOrder | None) -> datetime:
    time = _TIME.search(text)
    year, month, day = _date(_TIME.sub("", text, 1), order)
    midnight = datetime(year + 2000 if year < 100 else year, month, day, tzinfo=UTC)
    if time is None:
        return midnight
    hour, minute, second, fraction, half, zone_hours, zone_minutes = time.groups("")
    moment = midnight.replace(
        hour=int(hour) % 12 + 12 * (half == "p") if half else int(hour),
        minute=int(minute),
        second=int(second or 0),
        microsecond=int(fraction[:6].ljust(6, "0")),
    )
    offset = timedelta(hours=abs(int(zone_hours or 0)), minutes=int(zone_minutes or 0))
    return moment + offset if zone_hours.startswith("-") else moment - offset


def _date(text: str, order: DateOrder | None) -> tuple[int, int, int]:
    if date := _YEAR_FIRST(text):
        return int(date[1]), int(date[2]), int(date[3])
    if date := _YEAR_LAST.fullmatch(text):
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        return (year, first, second) if order == "month first" else (year, second, first)
    for spelling in _WITH_MONTH_NAME:
        if date := spelling(text):
            month = [name.startswith(date["month"]) for name in _MONTHS].index(True) + 1
            return int(date["year"]), month, int(date["day"])
    raise ValueError(text)
