"""Finds where the color picture has changed and no known person explains it, which is where a newcomer will be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from kinectviz.model.arrays import F64Array
from kinectviz.model.clock import SECOND
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.pictures import ColorPicture

_CELLS = 48
"""The number of cells along the picture's longer side."""
_LEAST_LEVELS = 18
"""A cell of the picture has changed if a color channel moves by more than this many levels."""
_LEAST_CELLS = 6
"""The fewest changed cells that are worth searching for a person."""
_BODY_METERS = 0.3
"""A change this near to someone's joint is their own."""
_TRIES = 3
_PATIENCE = 5.0
"""A place that has lately been searched this often, such as a tree in the wind, is left alone for a while."""
_FORGETTING_SECONDS = 4.0
"""The time constant with which past searches of a place are forgotten."""


@dataclass(frozen=True)
class Change:
    """A box, in the color image's pixels, around a region that has changed and may contain a new person."""

    center: F64Array
    size: F64Array
    searches: float
    """The number of times that this place has lately been searched already."""


class Changes:
    """Compares successive color images on a coarse grid, to find changed regions to search for new people."""

    def __init__(self) -> None:
        self._colors = self._tries_left = self._searches = np.zeros(0)
        self._covered = np.zeros((0, 0), bool)
        self._cell = np.ones(2)
        self._time_ns = 0

    def watch(self, picture: ColorPicture, view: CameraView, time_ns: int) -> None:
        """Compares a color image with the one from the last call, and marks the grid cells that changed, to be
        searched for people.
        """
        columns, rows = np.ceil(view.size / view.size.max() * _CELLS).astype(int)
        self._cell = view.size / (columns, rows)
        places = (np.indices((2 * rows, 2 * columns))[::-1].reshape(2, -1).T + 0.5) * self._cell / 2
        colors = picture.colors_at(places).reshape(rows, 2, columns, 2, 3).mean(axis=(1, 3))
        if colors.shape != self._colors.shape:
            self._colors = colors
            self._time_ns = time_ns
            self._tries_left, self._searches = np.zeros((2, rows, columns))
            self._covered = np.zeros((rows, columns), bool)
        steps = colors - self._colors
        steps -= np.median(steps, axis=(0, 1))  # the camera's exposure
        self._tries_left[(np.abs(steps).max(axis=2) > _LEAST_LEVELS) & ~self._covered] = _TRIES
        self._searches *= math.exp(-abs(time_ns - self._time_ns) / SECOND / _FORGETTING_SECONDS)
        self._colors = colors
        self._time_ns = time_ns

    def next_to_search(self, view: CameraView, skeletons: Sequence[F64Array]) -> Change | None:
        """Returns the changed region of the color image to search next for a new person, or None, and counts it as
        searched. It ignores what the known `skeletons` cover, and prefers large regions that have seldom been
        searched.
        """
        self._covered = self._cells_of(view, skeletons)
        self._tries_left[self._covered] = 0
        changed = self._tries_left > 0
        promise = changed * (self._searches < _PATIENCE)
        if promise.sum() < _LEAST_CELLS:
            return None
        # Part of a person may be of the background's color, so changes that nearly touch are one.
        regions = ndimage.label(ndimage.maximum_filter(changed, 3))[0] * changed
        best = regions == np.bincount(regions.ravel(), (promise / (1 + self._searches)).ravel()).argmax()
        self._tries_left[best] -= 1
        if promise[best].sum() < _LEAST_CELLS:
            return None
        cells = np.argwhere(best)[:, ::-1]
        searches = float(self._searches[best].mean())
        self._searches[best] += 1
        low, high = cells.min(axis=0) * self._cell, (cells.max(axis=0) + 1) * self._cell
        return Change((low + high) / 2, high - low, searches)

    def _cells_of(self, view: CameraView, skeletons: Sequence[F64Array]) -> NDArray[np.bool_]:
        """Returns which cells of the grid these skeletons cover."""
        rows, columns = self._covered.shape
        covered = np.zeros((rows, columns), bool)
        for joints in skeletons:
            x, y = (view.project(joints) / self._cell - 0.5).T[..., None, None]
            reach = _BODY_METERS * view.lens.fy / self._cell[1] / max(float(joints[:, 2].mean()), 0.1)
            squares = np.square(np.arange(columns) - x) + np.square(np.arange(rows)[:, None] - y)
            covered |= squares.min(axis=0) < (reach + 0.5) ** 2
        return covered
