"""The figures of a take and of each of its stretches, and its curves thinned for drawing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import floor, log10

import numpy as np

from kinectviz.model.arrays import Doubles
from kinectviz.model.errors import KinectVizError
from kinectviz.motion.angles import ANGLES
from kinectviz.motion.gait import Gait
from kinectviz.motion.movement import Movement
from kinectviz.motion.signals import runs_of


@dataclass(frozen=True)
class AngleFigures:
    least: float
    most: float
    repetitions: int
    inferred_share: float
    """Of the frames that have the angle."""


@dataclass(frozen=True)
class Figures:
    label: str | None
    """None for the whole take."""
    start: float
    end: float
    seen_share: float
    angles: dict[str, AngleFigures]
    """Those that were seen."""
    gait: Gait | None


def summarize(motion: Movement) -> Iterator[Figures]:
    yield figures_of(motion, None, float(motion.time[0]), float(motion.time[-1]))
    for marker in motion.markers:
        if marker.end is not None:
            yield figures_of(motion, marker.label, marker.time, marker.end)


def figures_of(motion: Movement, label: str | None, start: float, end: float) -> Figures:
    part = None
    with suppress(KinectVizError):  # a stretch during which they were away
        part = motion.during(start, end)
    if part is None:
        return Figures(label, start, end, 0.0, {}, None)
    degrees, inferred = part.angles(), part.inferred()
    angles = {
        name: AngleFigures(
            *part.range_of_motion(name), len(part.repetitions(name)), float(inferred[name].sum() / count)
        )
        for name in ANGLES
        if (count := np.count_nonzero(~np.isnan(degrees[name])))
    }
    share = np.count_nonzero(part.tracking.any(axis=1)) / max(len(part), round((end - start) * motion.rate))
    return Figures(label, start, end, float(share), angles, part.gait())


def strokes(time: Doubles, values: Doubles, columns: int) -> list[Doubles]:
    """(N, 2) times and values for each unbroken part of a curve. Each column keeps its highest and lowest point."""
    if len(time) > 2 * columns:
        size = -(-len(time) // columns)
        cells = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
        extremes = np.nan_to_num(cells, nan=np.inf).argmin(axis=1), np.nan_to_num(cells, nan=-np.inf).argmax(axis=1)
        rows = (np.sort(extremes, axis=0) + np.arange(len(cells)) * size).T.ravel()
        time, values = time[rows], values[rows]
    points = np.column_stack([time, values])
    return [points[begin:end] for begin, end in zip(*runs_of(~np.isnan(values)), strict=True)]


def ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers for an axis."""
    least = max(high - low, 1e-6) / max(most, 1)
    step = next(each for factor in (1, 2, 5, 10) if (each := factor * 10.0 ** floor(log10(least))) >= least)
    return [round(number * step, 9) for number in range(-floor(-low / step), floor(high / step) + 1)]
