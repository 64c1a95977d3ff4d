"""Turns a skeleton file's column of times, in any unit and however coarse, into a stamp for each frame."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.cells import (
    Cells,
    Places,
    decimal_mark,
    distinct,
    filled_down,
    is_missing,
    mapped,
    plain_number,
)
from kinectviz.formats.skeletons.dates import is_date, read_dates
from kinectviz.formats.skeletons.hints import NS_PER_UNIT
from kinectviz.formats.skeletons.names import Meaning
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, quoted
from kinectviz.formats.stamps import DEFAULT_FPS, MAX_STAMP_NS, unix_unit_ns
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError

_HUGE = Decimal(10**42)
_USUAL_FPS = (4.5, 65)
_POSSIBLE_FPS = (0.5, 500)
_ABSURD_FPS = 5000
_LEAST_TIME_STEP = 8
"""The smallest step at which whole numbers are taken as times. Smaller steps could as well count frames."""
_DAY_ALONE = re.compile(
    r"\D*(?:\d+[^\d:]+\d+[^\d:]+\d+|\d+[^\d:]*[A-Za-z]{3}[^\d:]*\d+|[A-Za-z]{3}\D*\d+, *\d+)\D*"
)

Clock = tuple[str, Cells, Meaning]
"""A column that may hold times: its label, cells and meaning. If the meaning is not sure, the column counts only if
it parses as times that never run backward.
"""


class Times(NamedTuple):
    """A parsed column of times, with one value for each row."""

    label: str
    values: NDArray[Any]
    """The times as Decimals, so that no unit loses a nanosecond."""
    offsets: F64Array
    """The times as floats, counted from the earliest, in the column's own unit."""
    unit: str | None
    are_dates: bool
    how: str
    """A phrase that says how the column's dates were read, or "" if it holds plain numbers."""


def finest_times(clocks: Sequence[Clock], lines: Places, file: SkeletonFile) -> Times | None:
    """Parses the columns that may hold times, and returns the best one, or None if none is usable. A column whose
    times advance is preferred, and among equals the one with the most distinct values.
    """
    usable, errors = [], []
    for label, cells, meaning in clocks:
        try:
            times = _parse(label, filled_down(cells), meaning.unit, lines, file)
        except KinectVizError as error:
            if meaning.is_sure:
                errors.append(error)
            continue
        if times is not None:
            ticks, rises = times.offsets.any(), (np.diff(times.offsets) >= 0).all()
            if meaning.is_sure or (ticks and rises):
                usable.append((ticks, rises, meaning.is_sure, len(set(cells)), times))
    if errors and not any(ticks for ticks, *_ in usable):
        raise errors[0]
    return max(usable, key=lambda ranked: ranked[:-1])[-1] if usable else None


def frame_stamps(times: Times, first_rows: Places, lines: Places, file: SkeletonFile) -> Timestamps | None:
    """Returns each frame's timestamp in nanoseconds, from a file's time column, or None if its times never advance.

    `first_rows` has the index of each frame's first row.
    """
    steps = np.diff(times.offsets[first_rows], prepend=-1)
    if (steps < 0).any():
        raise file.error(
            f"the time in {times.label} runs backward. Split the file there, or ignore its times with "
            "--columns time=none.",
            lines[first_rows[np.argmax(steps < 0)]],
        )
    starts = np.flatnonzero(steps)
    values, counts = times.values[first_rows[starts]].tolist(), np.diff(starts, append=len(steps)).tolist()
    stated = None if times.are_dates else file.hints.choices.get("time-unit")
    unit = stated or times.unit
    if len(values) == 1 and (len(steps) > 1 or unit is None):
        return None
    unit = unit or _unit_by_rate(values, counts, times.label, file)
    unit_ns = NS_PER_UNIT.get(unit) or round(SECOND / (file.fps or DEFAULT_FPS))
    ticks = [round(value * unit_ns) for value in values]
    if max(-ticks[0], ticks[-1]) >= MAX_STAMP_NS:  # .NET counts from the year 1
        ticks = [tick - ticks[0] for tick in ticks]
    if ticks[-1] >= MAX_STAMP_NS:
        raise file.error(f"the times in {times.label} span centuries. Check them, or use --columns time=none.")
    stamps = _spread(ticks, counts, file.fps)
    fps = SECOND / max(1, float(np.median(np.diff(stamps)))) if len(stamps) > 1 else 0
    read = f"time from {times.label} in {times.how or unit}"
    remedy = "--columns time-unit=UNIT, decimal=point|comma or time=none; or frame=COLUMN if it counts frames."
    if fps > _ABSURD_FPS and not stated:
        raise file.error(f"the {read} gives {fps:.0f} frames a second. Settle it with {remedy}")
    is_resampled = fps > DEFAULT_FPS and (times.unit == "s" or (times.unit is not None and fps < 125))
    if not stated and not is_resampled:
        file.assumes_rate = True
        file.remedies["rate"] = f"It takes its {read}. Settle that with {remedy}"
    repeats = ", spread evenly where it repeats" if len(values) < len(steps) else ""
    rate = f" ({fps:.3g} fps)" if fps > 0 else ""
    file.found(read + repeats + rate)
    if file.fps and unit in NS_PER_UNIT and not file.data_set.fps:
        file.found("--fps counts only with --columns time=none")
    return stamps


def _spread(ticks: list[int], counts: list[int], fps: float | None) -> Timestamps:
    """Returns a timestamp for each frame, when the file's clock is so coarse that several frames share one reading.

    `ticks` has the distinct readings in nanoseconds, and `counts` the number of frames at each. Those frames are
    spread evenly up to the next reading. Recording is assumed to have begun partway through the first interval.
    """
    if max(counts) == 1:
        return np.array(ticks, np.int64)
    gaps = [later - earlier for earlier, later in pairwise(ticks)]
    whole = [gap // count for gap, count in zip(gaps[1:], counts[1:], strict=False)]
    period = median_low(whole) if whole else min(round(SECOND / (fps or DEFAULT_FPS)), gaps[0] // max(counts))
    usual_gap = median_low(gaps)
    steps = [gap // count for gap, count in zip(gaps, counts, strict=False)] + [period]
    for place, gap in enumerate(gaps):
        if place == 0 or 2 * gap > 3 * usual_gap:  # a pause
            steps[place] = min(steps[place], period)
    first = ticks[0] + max(0, min(gaps[0], usual_gap) - counts[0] * steps[0])
    if median_low(counts) == 1:  # a fine clock that began a few frames late
        first, steps[0] = ticks[0] - (counts[0] - 1) * period, period
    runs = zip([first, *ticks[1:]], steps, counts, strict=True)
    stamps = (min(tick + place * step, MAX_STAMP_NS) for tick, step, count in runs for place in range(count))
    return np.fromiter(stamps, np.int64)


def _parse(label: str, cells: Cells, unit: str | None, lines: Places, file: SkeletonFile) -> Times | None:
    """Parses a column of numbers or dates. Returns None if it is empty, or holds days without a time of day."""
    texts = distinct(cells)
    how = ""
    are_dates = plain_number(texts[0]) is None
    if not are_dates:
        mark = decimal_mark(texts[:: len(texts) // 500 + 1], file.decimal) or "."
        values = [Decimal(each).min(_HUGE).max(-_HUGE) for text in texts if (each := plain_number(text, mark))]
    elif is_missing(texts[0]) or (_DAY_ALONE.fullmatch(texts[0]) and not is_date(texts[0])):
        return None
    else:
        stamps, how = read_dates(texts) or ([], "dates")
        values, unit = list(map(Decimal, stamps)), "ns"
    if len(values) < len(texts):
        odd = next((text for text in texts if not (is_date if are_dates else plain_number)(text)), texts[0])
        raise file.error(
            f"{quoted(odd)} in {label} is not a time like the others. Correct it, or name another column with "
            "--columns time=COLUMN, or time=none.",
            lines[np.argmax(cells == odd)],
        )
    exact = mapped(cells, dict(zip(texts, values, strict=True)).get, object)
    return Times(label, exact, (exact - min(values)).astype(float), unit, are_dates, how)


def _unit_by_rate(values: list[Decimal], counts: list[int], label: str, file: SkeletonFile) -> str:
    """Returns the time unit that gives a plausible frame rate or date. Raises KinectVizError if that is unclear."""
    frames_per_step = median_low(counts[1:-1]) if len(counts) > 2 else max(counts)
    step = median_low(later - earlier for earlier, later in pairwise(values)) / frames_per_step
    rates = {unit: float(SECOND / (step * ns)) for unit, ns in NS_PER_UNIT.items()}
    start = values[0]
    dated = ["ticks"] if 6e17 < start < 7e17 else [u for u, ns in NS_PER_UNIT.items() if ns == unix_unit_ns(start)]
    usual = [unit for unit, rate in rates.items() if _USUAL_FPS[0] <= rate < _USUAL_FPS[1]]
    possible = [unit for unit, rate in rates.items() if _POSSIBLE_FPS[0] <= rate <= _POSSIBLE_FPS[1] and step != 1]
    if step < _LEAST_TIME_STEP and all(value == int(value) for value in values):
        possible = ["frames"] if file.fps else []
    fitting = [unit for unit in usual if unit in dated] or usual or dated or possible
    if len(fitting) != 1:
        raise file.error(
            f"the time in {label} grows by {float(step):g} a frame, which does not show its unit. Give it with "
            f"--columns time-unit={'|'.join(NS_PER_UNIT)}, or use time=none, or frame=COLUMN if it counts frames."
        )
    return fitting[0]
