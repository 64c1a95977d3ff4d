"""Parses dates and clock times to nanoseconds. dateutil reads each distinct minute once, and the seconds are read
here so that they keep all their digits.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache

from dateutil.parser import parse

from kinectviz.model.clock import SECOND

_DAY_NS = 86_400 * SECOND
_RESPELLINGS = (
    (re.compile(r"^(\d{1,3}:\d\d[.,]\d+)$"), r"0:\1"),  # a spreadsheet's mm:ss.0
    (re.compile(r"^(\d{8}|[-_./\d]{10})[t_ -](\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)"), r"\1 \2:\3:\4"),  # file names
)
_MOMENT = re.compile(
    r"(?P<day>(?:\D*\d.*?)??)(?<![\d:])(?P<clock>\d{1,2}:\d{1,3})"
    r"(?::(?P<seconds>\d{1,2})(?:(?:[.,]|(?P<counted>[:_]|-(?=\d{3}$|\d{6}$)| (?!\d{4}$)))(?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]\.?m\.?)? ?(?:z|utc|gmt)?(?P<zone>[+-]\d\d(?::?\d\d)?|\d{4})?",
    re.ASCII,
)
_READINGS = ((False, False), (True, False), (False, True))
"""The ways to read an ambiguous date, as dateutil's `dayfirst` and `yearfirst`."""


def is_date(cell: str) -> bool:
    return read_dates([cell]) is not None


def read_dates(cells: Sequence[str]) -> tuple[list[int], str] | None:
    """Parses cells that hold dates or clock times, or returns None if any cell is neither.

    Returns (the times in nanoseconds, a phrase that says how they were read). They are Unix times where the day is
    certain, and otherwise count from midnight.
    """
    moments = list(filter(None, map(_split, cells)))
    if len(moments) != len(cells):
        return None
    minutes = {minute for minute, _ in moments}
    options = []
    for reading in _READINGS:
        starts = {minute: start_ns for minute in minutes if (start_ns := _minute_ns(*minute, *reading)) is not None}
        if len(starts) == len(minutes):
            options.append([starts[minute] + rest_ns for minute, rest_ns in moments])
    if not options:
        return None
    best = min(options, key=lambda stamps: max(stamps) - min(stamps))  # 01/02 and 02/02 are a day apart
    if not any(day for day, _ in minutes):
        return _past_midnight(best), "clock times"
    if all(each == best for each in options):
        return best, "dates"
    midnight_ns = min(best) // _DAY_NS * _DAY_NS
    return [stamp - midnight_ns for stamp in best], "dates, from midnight since day and month could be either way"


def _split(cell: str) -> tuple[tuple[str, str], int] | None:
    """Splits a date or clock time into ((day text, hour and minute text), nanoseconds past that minute). Returns
    None if the cell holds no time.
    """
    text = " ".join(cell[:80].lower().split()).strip("\"'=")
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    if (moment := _MOMENT.fullmatch(text)) is None:
        return None
    # After a colon comes a count of milliseconds, which programs often leave unpadded.
    fraction = (moment["fraction"] or "").zfill(3 if moment["counted"] else 0)[:9].ljust(9, "0")
    minute = moment["day"].rstrip("t ,_-"), " ".join(filter(None, moment.group("clock", "half", "zone")))
    return minute, int(moment["seconds"] or 0) * SECOND + int(fraction)


@lru_cache(maxsize=1024)
def _minute_ns(day: str, clock: str, dayfirst: bool, yearfirst: bool) -> int | None:
    """Returns the time in nanoseconds of a day and a clock time to the minute, or None if they cannot be read."""
    if span := re.fullmatch(r"(?:(\d{1,4})\.)? (\d+):(\d+)", f"{day} {clock}"):  # as a .NET TimeSpan counts on
        return ((int(span[1] or 0) * 24 + int(span[2])) * 60 + int(span[3])) * 60 * SECOND
    text = re.sub(r"[\W_]", " ", day, flags=re.ASCII)
    dayfirst = dayfirst and not re.match(r"\D*\d{4}", day)
    try:
        start = parse(
            f"{text} {clock}",
            default=datetime(1970, 1, 1, tzinfo=UTC),
            fuzzy=True,
            dayfirst=dayfirst,
            yearfirst=yearfirst,
        )
        return round(start.timestamp()) * SECOND
    except (ValueError, OverflowError):
        return None


def _past_midnight(clocks_ns: list[int]) -> list[int]:
    """Returns clock times with their wraps undone.

    A clock without a date wraps at midnight, and a spreadsheet's `mm:ss.0` wraps on the hour.
    """
    lap_ns = _DAY_NS if max(clocks_ns) >= _DAY_NS // 24 else _DAY_NS // 24
    unwrapped = clocks_ns[:1]
    for clock_ns in clocks_ns[1:]:
        step_ns = (clock_ns - unwrapped[-1]) % lap_ns
        wraps = step_ns < lap_ns // 12 and clock_ns < unwrapped[-1]
        unwrapped.append(unwrapped[-1] + step_ns if wraps else clock_ns)
    return unwrapped
