"""Filters and resamples curves and (T, joints, 3) arrays along time. NaN is a missing joint, and never spreads."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.stamps import neighbors, period_of
from kinectviz.util.extras import import_extra

Places = NDArray[np.intp]
Flags = NDArray[np.bool_]

_ORDER = 2
_WIDENING = (2**0.5 - 1) ** (-1 / (2 * _ORDER))
"""Going both ways squares a filter's gain, so each pass is made this much wider."""
_LEAST_PADDING = 9
_MOST_REACH = 5
_BURST_FRAMES = 8


def runs_of(flags: Flags) -> tuple[Places, Places]:
    """Returns two arrays, (starts, ends), that bound each block of consecutive True values. Ends are exclusive."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def windows(values: F64Array, reach: int, ends: Literal["edge", "reflect"]) -> F64Array:
    """Returns a (T, N) array of sliding windows: each value of a curve with its neighbors up to `reach` rows away.

    A wide window, as at high frame rates, is thinned to keep N small. `ends` says how the curve is padded.
    """
    stride = -(-reach // _MOST_REACH) or 1
    reach -= reach % stride
    return sliding_window_view(np.pad(values, reach, ends), 2 * reach + 1)[:, ::stride]


def running_median(time: F64Array, values: F64Array, seconds: float) -> F64Array:
    """Returns a curve without its spikes of up to this many seconds."""
    return np.asarray(np.median(windows(values, int(seconds / np.median(np.diff(time))), "edge"), axis=1))


def running_mean(values: F64Array | Flags, reach: int) -> F64Array:
    """Returns the mean of each value of a curve and those up to `reach` rows away."""
    sums, rows = np.append(0.0, np.cumsum(values)), np.arange(len(values))
    first, end = (rows - reach).clip(0), (rows + reach + 1).clip(max=len(values))
    return np.asarray((sums[end] - sums[first]) / (end - first))


def turns_in(curve: F64Array, least: float) -> list[int]:
    """Returns the indices of a curve's alternating highs and lows, each at least `least` in value from the last."""
    values = curve.tolist()
    turns: list[int] = []
    low = high = heading = 0
    for row, value in enumerate(values):
        if value < values[low]:
            low = row
        if value > values[high]:
            high = row
        if heading <= 0 and value - values[low] >= least:
            turns.append(low)
            high, heading = row, 1
        elif heading >= 0 and values[high] - value >= least:
            turns.append(high)
            low, heading = row, -1
    return [*turns, high if heading > 0 else low] if turns else []


def filled(time: F64Array, points: F64Array, most_rows: int) -> F64Array:
    """Returns the points with each joint's gaps of up to `most_rows` bridged by straight lines. A gap at either end
    of the recording stays.
    """
    result = points.copy()
    for known, joints in _by_gaps(points):
        begins, ends = runs_of(~known)
        is_short = (ends - begins <= most_rows) & (begins > 0) & (ends < len(time))
        if len(rows := np.flatnonzero(~known)[np.repeat(is_short, ends - begins)]):
            edges = np.union1d(begins[is_short] - 1, ends[is_short])
            for joint, axis in product(joints, range(3)):
                result[rows, joint, axis] = np.interp(time[rows], time[edges], points[edges, joint, axis])
    return result


def lowpassed(points: F64Array, rate: float, hertz: float) -> F64Array:
    """Returns the points low-pass filtered at `hertz`, by a Butterworth filter applied forward and backward.

    Each joint is filtered separately between its gaps.
    """
    signal = import_extra("scipy.signal", "study")
    each_pass = np.arctan(np.tan(np.pi * hertz / rate) * _WIDENING) * rate / np.pi
    sections = signal.butter(_ORDER, each_pass, fs=rate, output="sos")
    padding = max(_LEAST_PADDING, round(1.5 * rate / hertz))
    result = points.copy()
    for known, joints in _by_gaps(points):
        begins, ends = runs_of(known)
        for length in np.unique(ends - begins).tolist():  # a flickering joint has thousands, of few lengths
            rows = begins[ends - begins == length, None, None] + np.arange(length)[:, None]
            runs = points[rows, joints]
            # Without its trend, a run that is shorter than the filter's memory is not dragged toward its start.
            trend = np.linspace(runs[:, 0], runs[:, -1], length, axis=1) if length <= padding else 0
            result[rows, joints] = trend + signal.sosfiltfilt(
                sections, runs - trend, 1, padlen=min(padding, length - 1)
            )
    return result


def _by_gaps(points: F64Array) -> Iterator[tuple[Flags, list[int]]]:
    """Yields (flags for the rows that are not NaN, the joints that have just those rows) for all of the joints.

    Most joints are missing only when the whole person is, so they can be worked on together.
    """
    known = ~np.isnan(points[..., 0].T)
    alike: dict[bytes, list[int]] = {}
    for joint, flags in enumerate(known):
        alike.setdefault(flags.tobytes(), []).append(joint)
    for joints in alike.values():
        yield known[joints[0]], joints


def slopes(time: F64Array, points: F64Array) -> F64Array:
    """Returns the points' rates of change, from the rows on both sides, or from one side at the edge of a gap."""
    steps = np.full((len(time) + 1, *points.shape[1:]), np.nan)
    steps[1:-1] = np.diff(points, axis=0)
    spans = np.pad(np.diff(time), 1, constant_values=1)[:, None, None] * ~np.isnan(steps[..., :1])
    steps, total = np.nan_to_num(steps, copy=False), spans[:-1] + spans[1:]
    return np.asarray((steps[:-1] + steps[1:]) / np.where(total > 0, total, np.nan))


def interpolated(time: F64Array, points: F64Array, wanted: F64Array) -> F64Array:
    """Returns the points at the wanted times, on cubic curves that keep each row's position and slope."""
    before, after = neighbors(time, wanted)
    span = (time[after] - time[before])[:, None]
    share = (wanted - time[before])[:, None] / np.where(span > 0, span, np.inf)
    result = np.empty((len(wanted), *points.shape[1:]))
    for joint in range(points.shape[1]):
        own, slope = points[:, joint], np.nan_to_num(slopes(time, points[:, joint, None]))[:, 0]
        chord = own[after] - own[before]
        bulge = (1 - share) * (slope[before] * span - chord) - share * (slope[after] * span - chord)
        result[:, joint] = own[before] + share * (chord + (1 - share) * bulge)
    return result


def rows_of(stamps: Timestamps) -> Timestamps:
    """Returns each frame's row number on an evenly spaced timeline, from 0, skipping a number for each lost frame.

    Frames that were held up, and then stamped all at once, do not count as lost.
    """
    steps, period = np.diff(stamps), float(period_of(stamps))
    if len(usual := steps[np.abs(steps - period) < 0.6 * period]):
        period = float(usual.mean())  # a clock that counts whole milliseconds has no step of 33.3
    lateness = np.append(0, np.cumsum(steps / period - 1))
    least = sliding_window_view(np.pad(lateness, (0, _BURST_FRAMES), "edge"), _BURST_FRAMES + 1).min(axis=1)
    lost = np.minimum(np.rint(np.diff(least)), np.rint(steps / period - 1.1)).clip(0)
    return np.append(0, np.cumsum(lost + 1)).astype(np.int64)


def is_even(time: F64Array) -> bool:
    """Returns whether nearly all the times are evenly spaced, apart from a clock's jitter."""
    steps = np.diff(time)
    return len(steps) < 2 or bool(np.mean(np.abs(steps / steps.mean() - 1) > 0.25) <= 0.05)
