"""Computes the statistics of a take and of each marked interval in it, and thins curves for drawing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import floor, log10, nan
from typing import TypeVar

import numpy as np

from kinectviz.analysis.angles import ANGLES
from kinectviz.analysis.chair import ChairRise
from kinectviz.analysis.cycles import Repetition
from kinectviz.analysis.gait import Gait, Step
from kinectviz.analysis.motion import Motion
from kinectviz.analysis.signals import runs_of
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError

_Event = TypeVar("_Event")
_SAME_SECONDS = 0.1


@dataclass(frozen=True)
class AngleStatistics:
    """One angle's range and repetitions over a recording or an interval."""

    least: float
    most: float
    """The greatest degrees. This and `least` are NaN if every frame was left out."""
    repetitions: tuple[Repetition, ...]
    inferred_share: float
    left_out_share: float
    """The share that was left out. This and `inferred_share` count only frames that have the angle."""
    offset: float
    """The degrees that zeroing took off, or NaN."""
    partial_at: tuple[str, ...] = ()
    """Where there is a part of a repetition that was not counted: at the "start", the "end" or both."""


@dataclass(frozen=True)
class Statistics:
    """The angles, gait and chair rises of a whole recording, or of one marked interval."""

    label: str | None
    """The interval's label, or None for the whole take."""
    start: float
    end: float
    seen_share: float
    """The share of the time in which the person is in view."""
    angles: dict[str, AngleStatistics]
    """The statistics of each angle that was seen."""
    gait: Gait | None
    rises: tuple[ChairRise, ...] = ()

    @property
    def rising_seconds(self) -> float:
        """The time from the start of the first chair rise to the end of the last, as in the five-times sit-to-stand
        test. It is NaN without any rises.
        """
        return self.rises[-1].end - self.rises[0].start if self.rises else nan

    @property
    def left_out(self) -> list[str]:
        """Sentences that say which frames and events these statistics leave out."""
        sentences = []
        if self.seen_share < 0.995:
            sentences.append(f"The person is out of view for {1 - self.seen_share:.0%} of the time.")
        if shares := sorted((own.left_out_share, name) for name, own in self.angles.items() if own.left_out_share):
            most, name = shares[-1]
            sentences.append(
                f"The ranges of {len(shares)} angle(s) omit frames that are inferred, impossible or glitches: "
                f"at most {max(most, 0.01):.0%} of them, for {name.replace('_', ' ')}."
            )
        if self.angles and (unseen := [name.replace("_", " ") for name in ANGLES if name not in self.angles]):
            sentences.append(f"Never seen: {', '.join(unseen)}.")
        for edge, lack in (("start", "whose peak is not seen"), ("end", "that does not come back")):
            if names := [name.replace("_", " ") for name, own in self.angles.items() if edge in own.partial_at]:
                sentences.append(f"Not counted: a repetition at the {edge} {lack}, of {', '.join(names)}.")
        steps = self.gait.each_step[1:] if self.gait else ()
        if pauses := sum(not step.seconds > 0 for step in steps):
            sentences.append(f"Cadence and speed omit {pauses} pause(s), gap(s) or mix-up(s) of the legs.")
        return sentences


@dataclass(frozen=True)
class Counted:
    """Every step, chair rise and exercise repetition in a recording, each listed once. Each comes with the labels
    of the marked intervals whose statistics include it. The label None stands for the whole recording.
    """

    steps: list[tuple[Step, list[str | None]]]
    rises: list[tuple[ChairRise, list[str | None]]]
    repetitions: dict[str, list[tuple[Repetition, list[str | None]]]]

    @classmethod
    def of(cls, statistics: Sequence[Statistics]) -> "Counted":
        """Returns the steps, chair rises and repetitions in all these statistics, listing each only once."""
        return cls(
            _merged(
                ((each.label, each.gait.each_step) for each in statistics if each.gait), lambda step: step.time
            ),
            _merged(((each.label, each.rises) for each in statistics), lambda rise: rise.end),
            {
                name: _merged(
                    ((each.label, each.angles[name].repetitions) for each in statistics if name in each.angles),
                    lambda repetition: repetition.peak,
                )
                for name in ANGLES
            },
        )


def summarize(motion: Motion, directions: Mapping[str, str] | None = None) -> Iterator[Statistics]:
    """Yields the statistics of the whole motion, then of each marked interval.

    `directions` gives the direction of repetitions for the angles that it names.
    """
    yield _statistics_of(motion, None, float(motion.time[0]), float(motion.time[-1]), directions or {})
    for marker in motion.markers:
        if marker.end is not None:
            yield _statistics_of(motion, marker.label, marker.time, marker.end, directions or {})


def _statistics_of(
    motion: Motion, label: str | None, start: float, end: float, directions: Mapping[str, str]
) -> Statistics:
    """Returns the statistics from `start` to `end`, or of the whole motion if the label is None."""
    try:
        part = motion if label is None else motion.during(start, end)
    except KinectVizError:  # the person was away for the whole interval
        return Statistics(label, start, end, 0.0, {}, None)
    if not part.tracking.any():  # as in most intervals of a recording through which many people pass
        return Statistics(label, start, end, 0.0, {}, Gait((), nan, nan, nan))
    degrees, inferred, left_out = part.angles(), part.inferred(), part.left_out()
    angles = {}
    for name in ANGLES:
        if not (count := np.count_nonzero(~np.isnan(degrees[name]))):
            continue
        repetitions = part.repetitions(name, direction=directions.get(name))
        angles[name] = AngleStatistics(
            *part.range_of_motion(name),
            repetitions,
            float(inferred[name].sum() / count),
            float(left_out[name].sum() / count),
            part.offsets.get(name, nan),
            _partial_at(part.time, np.where(left_out[name], nan, degrees[name]), repetitions),
        )
    share = np.count_nonzero(part.tracking.any(axis=1)) / max(len(part), round((end - start) * motion.rate))
    return Statistics(label, start, end, float(share), angles, part.gait(), part.chair_rises())


def _partial_at(time: F64Array, degrees: F64Array, repetitions: Sequence[Repetition]) -> tuple[str, ...]:
    """Returns the ends of a joint angle's curve at which an exercise repetition is cut off, and so was not counted.
    The tuple holds "start", "end", both or neither.
    """
    known = ~np.isnan(degrees)
    if not repetitions or not known.any():
        return ()
    time, degrees = time[known], degrees[known]
    first, last = repetitions[0], repetitions[-1]
    ends = np.interp([each.end for each in repetitions], time, degrees)
    ways = np.sign([each.peak_degrees for each in repetitions] - ends)
    edges = ("start", 0, first, first.start), ("end", -1, last, last.end)
    return tuple(
        edge
        for edge, row, nearest, rest in edges
        if (ways * (degrees[row] - np.interp(rest, time, degrees))).max() > nearest.range_degrees / 3
    )


def _merged(
    found: Iterable[tuple[str | None, Sequence[_Event]]], time_of: Callable[[_Event], float]
) -> list[tuple[_Event, list[str | None]]]:
    """Merges the events found in several labeled intervals, and returns (event, labels) pairs in order of time.

    Events of different intervals at nearly the same time count as one, and the first interval's version is kept.
    """
    events = [(time_of(each), rank, label, each) for rank, (label, own) in enumerate(found) for each in own]
    groups: list[list[tuple[float, int, str | None, _Event]]] = []
    for event in sorted(events, key=lambda event: event[:2]):
        if groups and event[0] - groups[-1][0][0] <= _SAME_SECONDS and all(event[1] != e[1] for e in groups[-1]):
            groups[-1].append(event)
        else:
            groups.append([event])
    ranked = (sorted(group, key=lambda event: event[1]) for group in groups)
    return [(group[0][3], [label for _, _, label, _ in group]) for group in ranked]


def strokes(time: F64Array, values: F64Array, columns: int) -> list[F64Array]:
    """Returns the (N, 2) times and values of each unbroken part of a curve, thinned for a chart.

    Each of the chart's `columns` keeps its highest and its lowest point.
    """
    if len(time) > 2 * columns:
        size = -(-len(time) // columns)
        cells = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
        extremes = np.nan_to_num(cells, nan=np.inf).argmin(axis=1), np.nan_to_num(cells, nan=-np.inf).argmax(axis=1)
        rows = (np.sort(extremes, axis=0) + np.arange(len(cells)) * size).T.ravel()
        time, values = time[rows], values[rows]
    points = np.column_stack([time, values])
    return [points[begin:end] for begin, end in zip(*runs_of(~np.isnan(values)), strict=True)]


def ticks(low: float, high: float, most: int) -> list[float]:
    """Returns round numbers from `low` to `high` for an axis, with at most `most` steps between them."""
    least = max(high - low, 1e-6) / max(most, 1)
    step = next(each for factor in (1, 2, 5, 10) if (each := factor * 10.0 ** floor(log10(least))) >= least)
    return [round(number * step, 9) for number in range(-floor(-low / step), floor(high / step) + 1)]
