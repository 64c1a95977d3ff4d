"""The summary of a study: one row for each take, and one for each of its stretches."""

from collections.abc import Sequence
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
    *(f"{angle}_{figure}" for angle in ANGLES for figure in _PER_ANGLE),
    *(*_FLOOR, "assumed", "left_out", "bodies_from", "processing", "error"),
)
_MOST_TIMES = 3000
"""A spreadsheet's cell holds 32,767 characters."""


def summary_row(take: str, record: ExportRecord, figures: Statistics, floor: FloorSpace | None) -> Row:
    row: Row = {
        "take": take,
        "stretch": figures.label or "",
        **{f"meta_{key}": value for key, value in record.metadata.items()},
        "body_id": record.body or "",
        "start_s": figures.start,
        "end_s": figures.end,
        "seen_share": figures.seen_share,
        "assumed": " ".join(f"{what}: {why}" for what, why in record.assumed.items()),
        "left_out": " ".join(figures.left_out),
        "bodies_from": record.bodies_from,
        "processing": "; ".join(record.processing),
    }
    if floor is not None:
        row |= zip(_FLOOR, (*floor.sensor, floor.origin), strict=True)
    if figures.gait is not None:
        row |= {column: getattr(figures.gait, name) for column, name in _GAIT.items()}
        row["step_times_s"], rises = _times(figures.gait.step_times), figures.rises
        mean = fmean(rise.seconds for rise in rises) if rises else nan
        times = _times([rise.start for rise in rises]), _times([rise.end for rise in rises])
        row |= zip(_RISES, (len(rises), mean, figures.rising_seconds, *times), strict=True)
    for angle, own in figures.angles.items():
        values: tuple[str | float, ...] = (
            *(own.least, own.most, own.most - own.least, len(own.repetitions), own.inferred_share),
            *(own.left_out_share, _times([each.peak for each in own.repetitions]), own.offset),
        )
        row |= {f"{angle}_{name}": value for name, value in zip(_PER_ANGLE, values, strict=True)}
    return row


def _times(times: Sequence[float]) -> str:
    return " ".join(f"{time:z.2f}" for time in times[:_MOST_TIMES]) + " ..." * (len(times) > _MOST_TIMES)


def write_summary(path: Path, rows: Sequence[Row]) -> None:
    keys = dict.fromkeys(name for row in rows for name in row if name.startswith("meta_"))
    columns = ["take", "stretch", *keys, *_AFTER_METADATA]
    lines: list[Sequence[str | float]] = [columns, *([row.get(name, "") for name in columns] for row in rows)]
    text = "".join(",".join(map(_cell, line)) + "\n" for line in lines)
    with replacing(path) as partial:
        # Without the mark, Excel takes UTF-8 for its own code page.
        partial.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")


def _cell(value: str | float) -> str:
    return csv_cell(value) if isinstance(value, str) else "" if isnan(value) else str(round(value, 3))
