"""Shows Gray codes, waits for the color camera to see each, and finds the place that lights each depth point."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.gpu import Size
from kinectviz.show.projector.screen import Procedure
from kinectviz.tracking.projector.fitting import TooLittleSeenError
from kinectviz.tracking.projector.gray_codes import (
    LEAST_CONTRAST,
    MOST_BITS,
    bit_count,
    clear_difference,
    decode,
    stripes,
)
from kinectviz.util.progress import Progress

_MOST_POINTS = 60_000
_FEWEST_LIT_POINTS = 300
_NO_COLOR_SECONDS = 5.0
_HOLD_SECONDS = (0.3, 1.0, 3.0)
"""How long each blink is held, in one try after another. The last is the longest delay that is waited out."""
_BLINK_BIT = 3
_PATIENCE = 3
"""A picture that brings no change within this many times the blink's hold is taken to look like the last one."""
_CHANGED_SHARE = 0.25
"""A new picture changes half the lit points or more. It has arrived once this share has changed."""
_STEADY_SHARE = 0.1
_STILL = 0.02
"""A point has not moved while its depth stays within this share of what it first was."""
_LEAST_STILL_SHARE = 0.8

Look = tuple[F32Array, bool]
"""(The brightness of each watched point, whether it differs from the look before)."""


class _Watch:
    """Follows the brightness and the depth of a fixed sample of the points that both cameras see."""

    def __init__(self, frames: FrameSet) -> None:
        assert frames.color is not None
        pixels = frames.color_pixels().reshape(-1, 2)
        seen = np.flatnonzero(~np.isnan(pixels[:, 0]))
        self._indices = seen[:: len(seen) // _MOST_POINTS + 1]
        self._columns, self._rows = np.rint(pixels[self._indices]).astype(np.intp).T
        self._first = frames
        self._newest = frames
        self._depths: list[NDArray[np.uint16]] = []

    @property
    def time(self) -> float:
        """The time in seconds of the newest frame set."""
        return self._newest.time

    def next_brightness(self, picture: U8Array) -> Procedure[F32Array]:
        """Shows a picture until a new color frame comes, and returns each point's brightness in it, of 255."""
        frames = self._newest = yield from _next_color(picture, self._newest)
        color = frames.color
        assert color is not None
        if _sizes(frames) != _sizes(self._first):
            raise TooLittleSeenError("The sensor's images changed their size.")
        layout = color.pixel_format
        luma_or_green = layout.channels[0 if layout.is_yuv else 1]
        image = layout.samples(color.planes, luma_or_green, color.width, color.height)
        return np.asarray(image[self._rows, self._columns] * 2.0 ** (8 - luma_or_green.bits), np.float32)

    def note_depth(self) -> None:
        """Keeps the points' depth in the newest frame set."""
        assert self._newest.depth is not None
        self._depths.append(self._newest.depth.millimeters.ravel()[self._indices])

    def keep_only(self, wanted: NDArray[np.bool_]) -> None:
        """Stops watching the points that are not `wanted`. Call it before `note_depth`."""
        self._indices, self._columns, self._rows = self._indices[wanted], self._columns[wanted], self._rows[wanted]

    def still_points(self) -> F64Array:
        """Returns the (N, 3) points at their mean noted depth, with NaN for any that moved or was covered."""
        assert self._first.depth is not None
        first = self._first.depth.millimeters.ravel()[self._indices].astype(np.float32)
        depths = np.array(self._depths)
        is_still = np.abs(depths - first) < _STILL * first
        meters = (depths * is_still).sum(axis=0) / np.maximum(is_still.sum(axis=0), 1) / 1000
        meters[is_still.mean(axis=0) < _LEAST_STILL_SHARE] = np.nan
        rays = self._first.calibration.rays.reshape(-1, 2)[self._indices]
        return np.column_stack([rays * meters[:, None], meters])


def scan(size: Size) -> Procedure[tuple[F64Array, F64Array]]:
    """Shows Gray codes of this size, and returns ((N, 3) points, the (N, 2) places from 0 to 1 that light them).

    Either is NaN where it is not known. Raises TooLittleSeenError if the color camera does not see the picture.
    """
    watch = _Watch((yield from _next_color(_picture(size, 0, _BLINK_BIT, is_inverse=False), None)))
    hold, contrast, brightness = yield from _find_the_light(watch, size)
    clear = clear_difference(contrast)
    differences: tuple[list[F32Array], list[F32Array]] = ([], [])
    is_blurred = [False, False]
    with Progress("Reading stripes", sum(map(bit_count, size)), " pairs") as progress:
        for bit, axis in product(range(MOST_BITS), range(2)):
            if bit >= bit_count(size[axis]):
                continue
            if not is_blurred[axis]:
                plain, inverse = (_picture(size, axis, bit, is_inverse) for is_inverse in (False, True))
                first, _ = yield from _look(watch, plain, brightness, clear, _PATIENCE * hold)
                brightness, has_changed = yield from _look(watch, inverse, first, clear, _PATIENCE * hold)
                differences[axis].append(first - brightness)
                is_blurred[axis] = not has_changed
            progress.advance()
    return watch.still_points(), np.column_stack([decode(each) for each in differences])


def _find_the_light(watch: _Watch, size: Size) -> Procedure[tuple[float, F32Array, F32Array]]:
    """Blinks wide stripes more and more slowly until the camera follows them, and then watches only the lit points.

    Returns (the seconds that each blink took, each lit point's contrast, its last brightness). The order is plain,
    inverse, inverse, plain, which neither a camera that lags by a blink nor a passer-by reproduces.
    """
    plain, inverse = (_picture(size, 0, _BLINK_BIT, is_inverse) for is_inverse in (False, True))
    for hold in _HOLD_SECONDS:
        looks = []
        for picture in (plain, inverse, inverse, plain):
            end = watch.time + hold
            while watch.time < end:
                brightness = yield from watch.next_brightness(picture)
            looks.append(brightness)
        first, second, third, last = looks
        contrast = np.abs(first + last - second - third) / 2
        unsteadiness = np.maximum(np.abs(first - last), np.abs(second - third))
        is_lit = (contrast >= LEAST_CONTRAST) & (unsteadiness < contrast / 2)
        has_swung = np.ptp(looks, axis=0) >= 2 * LEAST_CONTRAST
        if is_lit.sum() >= max(_FEWEST_LIT_POINTS, _CHANGED_SHARE * has_swung.sum()):
            watch.keep_only(is_lit)
            return hold, contrast[is_lit], last[is_lit]
    raise TooLittleSeenError(
        "The color camera does not see the projector's picture. The room may be too bright, the picture may be "
        f"on another screen, or it may be over {_HOLD_SECONDS[-1]:g} s late."
    )


def _look(watch: _Watch, picture: U8Array, before: F32Array, clear: F32Array, patience: float) -> Procedure[Look]:
    """Shows a picture until two frames in a row agree with each other and differ from the brightness `before`.

    Returns (each point's brightness, whether it differs from `before`). It gives up after `patience` seconds.
    `clear` is the change in each point's brightness that is surely no noise.
    """

    def share_apart(one: F32Array, other: F32Array) -> float:
        return float((np.abs(one - other) > clear).mean())

    end = watch.time + patience
    newest = before
    while True:
        older, newest = newest, (yield from watch.next_brightness(picture))
        has_changed = min(share_apart(older, before), share_apart(newest, before)) > _CHANGED_SHARE
        if (has_changed and share_apart(older, newest) < _STEADY_SHARE) or watch.time > end:
            watch.note_depth()
            return (older + newest) / 2, has_changed


def _next_color(picture: U8Array, last: FrameSet | None) -> Procedure[FrameSet]:
    """Shows a picture, and returns the next frame set that has depth, and another color frame than `last` has."""
    old_stamp = last.color.time_ns if last and last.color else None
    frames = first = yield picture
    while frames.depth is None or frames.color is None or frames.color.time_ns == old_stamp:
        if frames.time - first.time > _NO_COLOR_SECONDS:
            raise TooLittleSeenError(f"The sensor gave no color with its depth for {_NO_COLOR_SECONDS:g} s.")
        frames = yield picture
    return frames


def _sizes(frames: FrameSet) -> tuple[Size, Size]:
    """Returns (the depth image's size, the color image's size) of a frame set that has both."""
    assert frames.depth is not None
    assert frames.color is not None
    return frames.depth.size, (frames.color.width, frames.color.height)


def _picture(size: Size, axis: int, bit: int, is_inverse: bool) -> U8Array:
    """Returns the RGB picture of one bit's stripes. They tell columns apart for axis 0, and rows for axis 1."""
    levels = (stripes(size[axis], bit) != is_inverse).astype(np.uint8) * 255
    return np.broadcast_to(levels[:, None, None] if axis else levels[:, None], (size[1], size[0], 3))
