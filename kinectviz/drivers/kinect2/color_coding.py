"""Finds the matrix and range of the sensor's YUY2, which nothing documents, from the SDK's own conversion."""

from itertools import product

import numpy as np

from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.pixel_formats import MATRICES, PIXEL_FORMATS, RANGES, rgb_from_samples

_RETRY_NS = 2 * SECOND
_STRIDE = 12
_CLEAR_DIFFERENCE = 3
"""In levels of 255: more than rounding explains."""
_ENOUGH_SAMPLES = 20


class ColorCoding:
    """Works out which YUV matrix and value range the sensor's YUY2 color uses, by comparing it with the SDK's own
    conversion to BGRA.

    One frame usually settles both; after a black or gray one, a later frame is tried.
    """

    def __init__(self, matrix: str | None = None, color_range: str | None = None) -> None:
        """Starts with every YUV matrix and value range as a candidate. A given one overrides what is found."""
        self._given = matrix, color_range
        self._candidates = list(product(MATRICES, RANGES))
        self._best = self._candidates[0]
        self._next_sample_ns: int | None = None if matrix and color_range else 0

    @property
    def chosen(self) -> tuple[str, str]:
        """The names (YUV matrix, value range) to decode color with: the user's, or else the best guess so far."""
        return self._given[0] or self._best[0], self._given[1] or self._best[1]

    def wants_sample(self, now_ns: int) -> bool:
        """Returns whether the color's YUV matrix or range is still unsettled, and it is time to pass another frame
        to `learn`.
        """
        return self._next_sample_ns is not None and now_ns >= self._next_sample_ns

    def learn(self, yuy2: U8Array, bgra: U8Array, now_ns: int) -> None:
        """Compares a raw YUY2 frame with the SDK's BGRA conversion of it, to find the YUV matrix and range that
        match best. Candidates that give clearly different colors from the best are ruled out.
        """
        pairs = yuy2.reshape(len(yuy2), -1, 4)[::_STRIDE, ::_STRIDE].reshape(-1, 4)
        wanted = bgra.reshape(len(bgra), -1, 8)[::_STRIDE, ::_STRIDE, 2::-1].reshape(-1, 3)
        weights = np.array([rgb_from_samples(PIXEL_FORMATS["yuy2"], *each) for each in self._candidates])
        guesses = (weights[..., :3] @ pairs[:, (0, 1, 3)].T + weights[..., 3:]).clip(0, 255)
        best = np.abs(guesses - wanted.T).mean(axis=(1, 2)).argmin()
        telling = (np.abs(guesses - guesses[best]) >= _CLEAR_DIFFERENCE).sum(axis=(1, 2))
        self._candidates = [
            each for each, count in zip(self._candidates, telling, strict=True) if count < _ENOUGH_SAMPLES
        ]
        self._best = self._candidates[0]
        self._next_sample_ns = now_ns + _RETRY_NS if len(self._candidates) > 1 else None
