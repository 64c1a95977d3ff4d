"""Writes the summary of a study as CSV: one row for each take, and one for each marked interval in it."""

from collections.abc import Sequence
from functools import cache
from math import isnan, nan
from pathlib import Path
from statistics import fmean

from kinectviz.analysis.angles import ANGLES
from kinectviz.analysis.summary import Statistics
from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.users_text import csv_cell
from kinectviz.model.floor import FloorSpace
from kinectviz.util.output_paths import replacing

Row = dict[str, str | float]

_GAIT = {"steps": "steps", "cadence_per_min": "cadence", "speed_m_s": "speed", "step_length_m": "step_length"}
_RISES = ("chair_rises", "chair_rise_mean_s", "chair_rises_total_s", "chair_rise_starts_s", "chair_rise_ends_s")
_PER_ANGLE = (
    *("min_deg", "max_deg", "range_deg", "repetitions", "inferred_share"),
    *("left_out_share", "peak_times_s", "zero_deg"),
)
_FLOOR = ("sensor_height_m", "sensor_tilt_deg", "sensor_roll_deg", "floor")
_AFTER_METADATA = (
    *("body_id", "start_s", "end_s", "seen_share", *_GAIT, "step_times_s", *_RISES),
    *(f"{angle}_{column}" for angle in ANGLES for column in _PER_ANGLE),
    *(*_FLOOR, "assumed", "left_out", "bodies_from", "processing", "error"),
)
_MOST_TIMES = 3000
"""The most times that one cell lists, since a spreadsheet's cell holds 32,767 characters."""


def summary_row(take: str, record: ExportRecord, statistics: Statistics, floor: FloorSpace | None) -> Row:
    """Returns the cells of one row by column name: the statistics of one person in a recording or an interval."""
    row: Row = {
        "take": take,
        "stretch": statistics.label or "",
        **{f"meta_{key}": value for key, value in record.metadata.items()},
        "body_id": record.body or "",
        "start_s": statistics.start,
        "end_s": statistics.end,
        "seen_share": statistics.seen_share,
        "assumed": " ".join(f"{what}: {why}" for what, why in record.assumed.items()),
        "left_out": " ".join(statistics.left_out),
        "bodies_from": record.bodies_from,
        "processing": "; ".join(record.processing),
    }
    if floor is not None:
        row |= zip(_FLOOR, (*floor.sensor, floor.origin), strict=True)
    if statistics.gait is not None:
        row |= {column: getattr(statistics.gait, name) for column, name in _GAIT.items()}
        row["step_times_s"] = _times(statistics.gait.step_times)
        rises = statistics.rises
        mean = fmean(rise.seconds for rise in rises) if rises else nan
        times = _times([rise.start for rise in rises]), _times([rise.end for rise in rises])
        row |= zip(_RISES, (len(rises), mean, statistics.rising_seconds, *times), strict=True)
    for angle, own in statistics.angles.items():
        values: tuple[str | float, ...] = (
            *(own.least, own.most, own.most - own.least, len(own.repetitions), own.inferred_share),
            *(own.left_out_share, _times([each.peak for each in own.repetitions]), own.offset),
        )
        row |= {f"{angle}_{name}": value for name, value in zip(_PER_ANGLE, values, strict=True)}
    return row


def _times(times: Sequence[float]) -> str:
    """Returns times as one cell, which ends in "..." if there are too many to list."""
    listed = " ".join(f"{time:z.2f}" for time in times[:_MOST_TIMES])
    return f"{listed} ..." if len(times) > _MOST_TIMES else listed


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    """Writes the rows as a CSV file, with a column for every metadata key that any of them has."""
    keys = dict.fromkeys(name for row in rows for name in row if name.startswith("meta_"))
    columns = ["take", "stretch", *keys, *_AFTER_METADATA]
    lines: list[Sequence[str | float]] = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    safe = cache(csv_cell)  # most texts are empty, or repeat a sentence
    text = "".join(
        ",".join(safe(cell) if isinstance(cell, str) else _number(cell) for cell in line) + "\n" for line in lines
    )
    with replacing(path) as partial:
        # Without the mark, Excel takes UTF-8 for its own code page.
        partial.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")


def _number(value: float) -> str:
    """Returns a number as a CSV cell, which is empty for NaN."""
    return "" if isnan(value) else str(round(value, 3))
