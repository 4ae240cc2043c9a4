"""How people, spreadsheets and runners spell a moment.

dateutil is not used: it reads `GMT+0100` as an hour behind UTC, passes over a zone such as `EST`,
and takes what a date lacks from the day of the import.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

from ledger.errors import InputError, shown
from ledger.records.times import parse_time

DateOrder = Literal["day first", "month first"]

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +", re.IGNORECASE)
_TIME = re.compile(
    r"(?:t|,? +(?:at +)?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *(?:([ap])\.?m\.?)?"
    r" *(?:z|utc|gmt)? *(?:([-+]\d\d):?(\d\d)?)?(?= |$)"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)(?!\d)")
_SEPARATOR = re.compile(r"[-/.,年月日]|(?<=\d)(?:st|nd|rd|th)|(?<=sep)t\b")
# For `strptime`, once the separators are spaces.
_WITH_MONTH_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_COUNT = re.compile(r"(\d{5}|\d{10}|\d{13}|\d{16}|\d{19})(?:[.,](\d+))?").fullmatch


def date_order(text: str) -> DateOrder | None:
    """The order of day and month that this spelling proves, if any."""
    date = _YEAR_LAST.match(_WEEKDAY.sub("", text))
    if date and int(date[3]) > 12:
        return "month first"
    # Nobody who writes the month first writes dots.
    return "day first" if date and (int(date[1]) > 12 or date[2] == ".") else None


def needs_order(text: str) -> bool:
    date = _YEAR_LAST.match(_WEEKDAY.sub("", text))
    return date is not None and int(date[1]) != int(date[3])


def parse_moment(text: str, order: DateOrder | None = None) -> datetime:
    """A time in UTC. One without a zone is taken to be UTC."""
    if count := _COUNT(text):
        return _counted_moment(count[1], float(f"0.{count[2] or 0}"))
    with suppress(InputError):
        return parse_time(text)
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
    midnight = _midnight(_TIME.sub("", text, 1), order)
    if time is None:
        return midnight
    hour, minute, second, fraction, half, zone_hours, zone_minutes = time.groups("")
    moment = midnight.replace(
        hour=int(hour) % 12 + (12 if half == "p" else 0) if half else int(hour),
        minute=int(minute),
        second=int(second or 0),
        microsecond=int(fraction[:6].ljust(6, "0")),
    )
    offset = timedelta(hours=abs(int(zone_hours or 0)), minutes=int(zone_minutes or 0))
    return moment + offset if zone_hours.startswith("-") else moment - offset


def _midnight(date: str, order: DateOrder | None) -> datetime:
    if _YEAR_LAST.fullmatch(date):
        spellings = ["%m %d %Y" if order == "month first" else "%d %m %Y"]
    else:
        spellings = list(_WITH_MONTH_NAME)
    # A year may have two digits, unless it comes first.
    spellings += [spelling.replace("%Y", "%y") for spelling in spellings]
    spaced = _SEPARATOR.sub(" ", date).strip()
    for spelling in [*spellings, "%Y %m %d"]:
        with suppress(ValueError):
            return datetime.strptime(spaced, spelling).replace(tzinfo=UTC)
    raise ValueError(date)
