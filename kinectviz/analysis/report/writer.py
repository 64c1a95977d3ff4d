"""Writes the report by filling in page.html.

Curves and tables are plain markup, so that they print. Only the skeleton player needs a script.
"""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from itertools import compress, islice
from math import isnan
from pathlib import Path
from string import Template

import numpy as np

from kinectviz.analysis.motion import Motion
from kinectviz.analysis.report.charts import LEFT, RIGHT, WIDTH, chart_style, charts_of, span_of
from kinectviz.analysis.summary import Counted, Statistics, summarize
from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.bodies import PARENTS, Joint
from kinectviz.model.floor import FloorSpace
from kinectviz.util.output_paths import replacing

MAX_PLAYED_FRAMES = 36_000
MAX_STRETCHES = 200
MAX_LISTED = 10_000

_Listed = tuple[float, tuple[str, ...], list[str | None]]
"""A row of a table of counted things: its time, its cells, and the labels of the stretches that count it."""


def write_report(
    path: Path, motion: Motion, record: ExportRecord, floor: FloorSpace, directions: Mapping[str, str]
) -> None:
    """Writes the HTML report on a motion, whose positions are relative to `floor`.

    `directions` says, by angle name, which way that angle moves in a repetition.
    """
    folder = files("kinectviz.analysis.report")
    script = (folder / "player.js").read_text(encoding="utf-8")
    statistics = list(islice(summarize(motion, directions), MAX_STRETCHES + 1))
    left_out = sum(marker.end is not None for marker in motion.markers) + 1 - len(statistics)
    counted = Counted.of(statistics)
    sections = [_statistics_section(each) for each in statistics]
    if left_out:
        sections.append(f"<p>{left_out} more stretches are left out. --summary lists all.</p>")
    page = Template((folder / "page.html").read_text(encoding="utf-8")).substitute(
        title=escape(record.source),
        facts=_table((), _facts(motion, record, floor, statistics[0])),
        chart_style=chart_style(),
        curves="".join(chart.as_figure() for chart in charts_of(motion, counted)),
        counted=_counted(counted, len(statistics) > 1),
        figures="".join(sections),
        markers=_table(
            ("Marker", "From (s)", "To (s)"),
            [
                (each.label, f"{each.time:.2f}", "" if each.end is None else f"{each.end:.2f}")
                for each in motion.markers
            ],
        ),
        data=json.dumps(_played(motion)),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _facts(motion: Motion, record: ExportRecord, floor: FloorSpace, whole: Statistics) -> list[tuple[str, str]]:
    """Returns the rows of the table at the top of the report, each a heading and its text."""
    origin = "estimated by a pose model" if record.bodies_from == "model" else "tracked by the sensor"
    if record.simulated:
        origin += ", simulated"
    placement = f"{floor.describe().capitalize()}."
    return [
        *record.metadata.items(),
        ("Body", f"{record.body}, {origin}"),
        ("Frames", f"{len(motion)} at {motion.rate:.4g} Hz"),
        ("Floor", placement if "floor" in record.assumed else f"{floor.origin} {placement}"),
        *([(f"Assumed {what}", why) for what, why in record.assumed.items()] or [("Assumed", "nothing")]),
        ("Left out", " ".join(whole.left_out) or "nothing"),
        ("Processing", "; ".join(record.processing) or "none"),
        ("Written by", record.written_by),
    ]


def _statistics_section(statistics: Statistics) -> str:
    """Returns the report's HTML section for the whole recording or one marked interval. It gives the figures for
    walking, for rising from a chair, and for each joint angle.
    """
    facts = f"{statistics.start:.2f} to {statistics.end:.2f} s. In view for {statistics.seen_share:.0%}."
    gait = statistics.gait
    if gait is not None and not isnan(gait.cadence):
        facts += f" {gait.steps} steps of {gait.step_length:.2f} m, {gait.cadence:.0f} a minute,"
        facts += f" at {gait.speed:.2f} m/s."
    elif gait is not None:
        facts += f" {gait.steps} step(s), no two in a row." if gait.steps else " No steps."
    if statistics.rises:
        facts += f" {len(statistics.rises)} chair rise(s) in {statistics.rising_seconds:.2f} s."
    is_zeroed = any(not isnan(own.offset) for own in statistics.angles.values())
    rows = [
        (
            name.replace("_", " "),
            *(_number(degrees, 1) for degrees in (own.least, own.most, own.most - own.least)),
            str(len(own.repetitions)),
            f"{own.inferred_share:.0%}",
            f"{own.left_out_share:.0%}",
            *([_number(own.offset, 1)] if is_zeroed else []),
        )
        for name, own in statistics.angles.items()
    ]
    headings = "Angle", "Least (°)", "Most (°)", "Range (°)", "Repetitions", "Inferred", "Left out"
    table = _table((*headings, "Zeroed at (°)") if is_zeroed else headings, rows)
    title = "The whole take" if statistics.label is None else escape(statistics.label)
    return f'<section class="figures"><h3>{title}</h3><p>{facts}</p>{table}</section>'


def _counted(counted: Counted, has_stretches: bool) -> str:
    """Returns the HTML tables of the chair rises, the steps and the repetitions."""

    def section(title: str, headings: Sequence[str], rows: list[_Listed]) -> str:
        """Returns one titled table of events, or "" if there are none."""
        if has_stretches:
            headings = (*headings, "Counted in")
        cells = []
        for _, own, labels in rows[:MAX_LISTED]:
            counted_in = ", ".join("the take" if label is None else label for label in labels)
            cells.append((*own, counted_in) if has_stretches else own)
        table = _table(headings, cells, [time for time, _, _ in rows])
        more = f"<p>{len(rows) - MAX_LISTED} more are marked on the curves.</p>" if len(rows) > MAX_LISTED else ""
        return f'<section class="counted"><h3>{title}</h3>{table}{more}</section>' if rows else ""

    rises: list[_Listed] = [
        (rise.start, (str(number), *map(_number, (rise.start, rise.end, rise.seconds))), labels)
        for number, (rise, labels) in enumerate(counted.rises, 1)
    ]
    steps: list[_Listed] = [
        (step.time, (str(number), step.side, *map(_number, (step.time, step.seconds, step.length))), labels)
        for number, (step, labels) in enumerate(counted.steps, 1)
    ]
    repetitions: list[_Listed] = [
        (
            each.peak,
            (
                f"{name.replace('_', ' ')} {number}",
                *map(_number, (each.start, each.peak, each.end)),
                *(_number(degrees, 1) for degrees in (each.peak_degrees, each.range_degrees)),
                ", ".join(compress(("start not seen", "inferred"), (each.cut, each.inferred))),
            ),
            labels,
        )
        for name, own in counted.repetitions.items()
        for number, (each, labels) in enumerate(own, 1)
    ]
    swing = "From (s)", "Peak (s)", "To (s)", "Peak (°)", "Range (°)"
    return (
        section("Chair rises", ("Rise", "From (s)", "To (s)", "Takes (s)"), rises)
        + section("Steps", ("Step", "Foot", "Lands (s)", "Since the last (s)", "Length (m)"), steps)
        + section("Repetitions", ("Repetition", *swing, "Note"), repetitions)
    ) or "<p>No step, chair rise or repetition was found.</p>"


def _number(value: float, digits: int = 2) -> str:
    """Returns a number as a table's cell, which is empty for NaN."""
    return "" if isnan(value) else f"{value:z.{digits}f}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], times: Sequence[float] = ()) -> str:
    """Returns an HTML table, or "" if there are no rows. If `times` gives a time for each row, clicking the row
    moves the report's playback to that time.
    """

    def line(tag: str, cells: Iterable[str], time: float | None = None) -> str:
        start = "<tr>" if time is None else f'<tr data-time="{time:.3f}">'
        return start + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = (line("td", row, times[number] if times else None) for number, row in enumerate(rows))
    return f"<table>{line('th', headings)}{''.join(lines)}</table>" if rows else ""


def _played(motion: Motion) -> dict[str, object]:
    """Returns the data from which the HTML report animates the skeleton: times, encoded joints, bones and chart
    bounds. It is embedded in a script, so it must hold no text from the user.
    """
    stride = -(-len(motion) // MAX_PLAYED_FRAMES)
    positions, tracking = motion.positions[::stride], motion.tracking[::stride]
    known = positions[tracking > 0]
    center = (known.min(axis=0) + known.max(axis=0)) / 2 * (1, 0, 1) if len(known) else np.zeros(3)
    scale = max(0.001, float(np.abs(known - center).max(initial=0)) / 32_000)
    return {
        "span": span_of(motion),
        "plot": [LEFT, RIGHT, WIDTH],
        "time": motion.time[::stride].round(4).tolist(),
        "positions": _base64(np.rint(np.nan_to_num(positions - center) / scale).astype("<i2").tobytes()),
        "tracking": _base64(tracking.tobytes()),
        "scale": scale,
        "parents": PARENTS,
        "sides": [
            next((side for side in ("left", "right") if side in joint.name.lower()), "middle") for joint in Joint
        ],
    }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
