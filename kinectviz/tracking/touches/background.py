"""`Background`, which learns the depth and the noise of each part of a sensor's picture while nothing covers it."""

import math
from collections.abc import Sequence

import numpy as np

from kinectviz.model.arrays import F32Array, U16Array
from kinectviz.tracking.touches.masks import Indices, Mask, despeckled, sums_around

_MOST_CELLS = 80_000
_MEMORY_FRAMES = 90
"""How many frames the background is an average of, once it has seen so many."""
_LEAST_NOISE = 0.0005
_UNKNOWN_NOISE = 0.01
"""The noise in meters that is assumed of a cell which has given too few readings."""
_NOISE_PER_MEDIAN_STEP = 1.05
"""The standard deviation of normal noise, as a multiple of the median difference between two readings."""
_SAME_SIGMAS = 2.5
_LEAST_SAME = 0.004
_WILD_SIGMAS = 4
"""A reading counts as at most this many standard deviations off, so that one wild reading teaches little."""
_UNCOVERED_SIGMAS = 2.5
_LEAST_UNCOVERED = 0.008
_UNCOVERED_FRAMES = 4
"""How many frames in a row must see past the background, before it is replaced."""
_LEAST_BODY = 0.2
"""A step in depth of this many meters is a body that comes or goes, and no noise."""
_LOWEST_SHOE = 0.03
_LARGEST_DRIFT = 0.03
_SPARSE = np.s_[::5, ::5]


def cell_size(width: int, height: int) -> int:
    """Returns how many pixels wide the square cells are, into which a depth image of this size is divided."""
    return math.ceil(math.sqrt(width * height / _MOST_CELLS))


def cell_depths(millimeters: U16Array) -> F32Array:
    """Returns the mean depth in meters of each cell of a depth image, or NaN where a cell has no reading."""
    size = cell_size(*millimeters.shape)
    height, width = (side - side % size for side in millimeters.shape)
    image = millimeters[:height, :width]

    def totals(values: U16Array | Mask, dtype: type[np.number]) -> F32Array:
        rows = values.reshape(-1, size, width).sum(axis=1, dtype=dtype)
        return np.asarray(sum(rows[:, offset::size] for offset in range(size)), np.float32)

    with np.errstate(invalid="ignore"):
        return totals(image, np.float32) / (totals(image > 0, np.uint16) * np.float32(1000))


class Background:
    """The depth and the noise of each cell of one sensor's picture while nothing covers it, in meters.

    It starts from a few `samples` of `cell_depths`, which may have hands in them. Cells that none of them has read
    start at the depth in `on_plane`, which is that of the surface's plane.
    """

    def __init__(self, samples: Sequence[F32Array], on_plane: F32Array) -> None:
        stack = np.array(samples)
        noise = _noise_of(stack)
        # Where somebody passed, the steps tell of them and not of the sensor.
        was_passed = np.fmax.reduce(stack) - np.fmin.reduce(stack) > 2 * _LEAST_BODY
        noise = np.where(was_passed, np.minimum(noise, 2 * np.median(noise[_SPARSE])), noise)
        # Hands only ever bring depth nearer. The farthest reading of all is passed over, as it may be wild.
        ranked = np.sort(np.nan_to_num(stack), axis=0)
        second = ranked[max(len(ranked) - 2, 0)]
        with np.errstate(invalid="ignore"):
            is_bare = np.abs(stack - second) < np.maximum(_SAME_SIGMAS * noise, _LEAST_SAME)
        self._counts: F32Array = is_bare.sum(axis=0, dtype=np.float32)
        means = np.where(is_bare, stack, 0).sum(axis=0) / np.maximum(self._counts, 1)
        self.depth: F32Array = np.where(self._counts > 0, means, on_plane)
        self.noise: F32Array = noise
        """The standard deviation of each cell's readings."""
        self._on_plane = on_plane
        self._uncovered_frames = np.zeros(noise.shape, np.uint8)

    def rise_of(self, depths: F32Array) -> F32Array:
        """Returns how many meters nearer than the background each cell is, less any shift of the whole picture."""
        rise = self.depth - depths
        sample = rise[_SPARSE]
        sample = sample[np.abs(sample) < _LARGEST_DRIFT]
        return rise - np.median(sample) if len(sample) else rise

    def share_unchanged(self, rise: F32Array) -> float:
        """Returns the share of the cells that still show the background, of those that no body hides."""
        sample = rise[_SPARSE]
        is_same = np.abs(sample) < _WILD_SIGMAS * self.noise[_SPARSE] + _LEAST_SAME
        return float((is_same.sum() + 1) / ((sample < _LEAST_BODY).sum() + 1))

    def learn(self, depths: F32Array, rise: F32Array, is_covered: Mask) -> None:
        """Moves the background toward a frame's depths, except in the cells that something covers."""
        is_bare = np.isfinite(depths) & ~is_covered
        self._counts += is_bare & (self._counts < _MEMORY_FRAMES)
        limit = _WILD_SIGMAS * self.noise
        # Unlike `clip`, these two functions also replace NaN.
        change = np.fmax(np.fmin(depths - self.depth, limit), -limit)
        change *= is_bare
        self.depth += change / np.maximum(self._counts, 1)
        # Covered cells drift as the others do, or a hand that rests would seem to sink or to rise.
        drift = change.sum() / max(np.count_nonzero(is_bare), 1) / _MEMORY_FRAMES
        self.depth += is_covered * np.float32(drift)

        is_past = rise < -np.maximum(_UNCOVERED_SIGMAS * self.noise, _LEAST_UNCOVERED)
        variance = np.square(self.noise)
        rate = (is_bare & ~is_past) / (self._counts + np.float32(_UNCOVERED_FRAMES))
        variance += rate * (np.fmin(np.square(rise), np.square(limit)) - variance)
        self.noise = np.maximum(np.sqrt(variance), _LEAST_NOISE)
        self._uncovered_frames += 1
        self._uncovered_frames *= is_past
        is_uncovered = (self._uncovered_frames >= _UNCOVERED_FRAMES) | despeckled(rise < -_LEAST_BODY)
        self._uncover(np.flatnonzero(is_uncovered), depths)

    def _uncover(self, cells: Indices, depths: F32Array) -> None:
        """Replaces the background in cells that now see past it. If a body had been taken for the background there,
        its noise is forgotten too, and what is as high as a shoe is not taken for the floor.
        """
        seen, plane = depths.take(cells), self._on_plane.take(cells)
        was_body = np.minimum(seen, plane) - self.depth.take(cells) > _LOWEST_SHOE
        was_body &= plane - self.depth.take(cells) > _LEAST_BODY
        self.replace(cells, depths)
        if was_body.any():
            self.noise.put(cells[was_body], np.median(self.noise[_SPARSE]))
            is_shoe = was_body & (plane - seen > _LOWEST_SHOE) & (plane - seen < _LEAST_BODY)
            self.replace(cells[is_shoe], self._on_plane)

    def replace(self, cells: Indices, depths: F32Array) -> None:
        """Starts the background anew in the cells with these flat indices, from a whole image of `depths`."""
        cells = cells[np.isfinite(depths.take(cells))]
        self.depth.put(cells, depths.take(cells))
        self._counts.put(cells, 1)
        self._uncovered_frames.put(cells, 0)


def _noise_of(stack: F32Array) -> F32Array:
    """Returns each cell's standard deviation, from the steps between (N, rows, columns) readings in time order."""
    steps = np.sort(np.abs(np.diff(stack, axis=0, append=np.float32(np.nan))), axis=0)
    counts = np.isfinite(steps).sum(axis=0)
    medians = np.take_along_axis(steps, np.maximum(counts - 1, 0)[None] // 2, axis=0)[0]
    noise = np.where(counts > 1, _NOISE_PER_MEDIAN_STEP * medians, np.float32(_UNKNOWN_NOISE))
    # So few readings give a rough figure, which neighbors steady.
    return np.asarray(np.maximum(sums_around(noise) / sums_around(np.ones_like(noise)), _LEAST_NOISE))
