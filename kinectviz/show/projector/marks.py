"""Finds the surface that a projector lights from marks that someone stands on or touches. It needs no color."""

import logging
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from kinectviz.model.arrays import F64Array, U8Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.projector import MARKS
from kinectviz.model.surface import Surface
from kinectviz.render.gl.gpu import Size
from kinectviz.render.text import text_image
from kinectviz.show.projector.screen import Procedure
from kinectviz.tracking.projector.fitting import TooLittleSeenError, surface_through

log = logging.getLogger(__name__)

_NEEDED = 4
_REST_SECONDS = 1.5
_MARK_SECONDS = 60.0
_CHECK_SECONDS = 15.0
_SWAY = 0.05
"""The meters by which someone who rests on a mark may move."""
_WALKED = 0.3
"""The meters that a blob must have moved to count, which leaves out furniture and whoever is at the keyboard."""
_ONE_PERSONS_TOUCHES = 0.25
"""Touches within this many meters of their middle, such as two feet, count as one."""
_ABOVE_FEET = 0.3
"""A touch that is this many meters above the floor is on a wall or a table."""
_LEAST_GAP = 0.15
"""The least distance between two marks, in meters."""
_MOST_MISS = 0.04
"""The most by which the check may miss, as a share of the picture's width."""
_MOST_BEND = 0.05
"""The most by which the four marks may lie off one plane, as a share of the surface's height."""
_RING_STEPS = 12
_RING_RADIUS = 0.09
_LETTER_SIZE = 0.045
"""The caption's size, which like the ring's radius is a share of the picture's shorter side."""


class _Visitor:
    """Says where the one person is who visits the marks, by a touch or else by the floor under their head."""

    def __init__(self, by_touch: bool) -> None:
        self._may_stand = not by_touch
        self._may_touch = True
        self._is_touching = by_touch
        self._first_tops: dict[int, F64Array] = {}
        self._walkers: set[int] = set()

    def spot(self, frames: FrameSet) -> F64Array | None:
        """Returns the point that is stood on or touched, or None if nobody or more than one person is there."""
        floor = frames.floor
        blobs = frames.blobs if self._may_stand and floor is not None else ()
        for blob in blobs:
            if np.linalg.norm(blob.top - self._first_tops.setdefault(blob.id, blob.top.astype(float))) > _WALKED:
                self._walkers.add(blob.id)
        points = np.reshape([touch.point for touch in frames.touches if self._may_touch], (-1, 3)).astype(float)
        if blobs and floor is not None:  # a body hides its own feet, so its head says better where it stands
            points = points[points @ floor[:3] + floor[3] > _ABOVE_FEET]
        self._is_touching = len(points) > 0
        if self._is_touching:
            middle = np.asarray(points.mean(axis=0))
            return middle if np.linalg.norm(points - middle, axis=1).max() < _ONE_PERSONS_TOUCHES else None
        walkers = [blob for blob in blobs if blob.id in self._walkers]
        if len(walkers) != 1 or floor is None:
            return None
        return np.asarray(walkers[0].top - walkers[0].height * floor[:3], np.float64)

    def keep_to_this_way(self) -> None:
        """From now on takes only touches if the last spot was a touch, and otherwise only standing."""
        self._may_touch, self._may_stand = self._is_touching, not self._is_touching


def visit_marks(size: Size, by_touch: bool) -> Procedure[tuple[Surface, float | None]]:
    """Shows the marks in turn, and returns (the surface that the picture covers, the check's miss in pixels).

    The miss is None if nobody went to the fifth mark. With `by_touch`, people who stand about are ignored. Raises
    TooLittleSeenError if one of the four is left out, or if the places taken cannot be the marks'.
    """
    visitor = _Visitor(by_touch)
    action = "Lay a palm on the ring" if by_touch else "Stand on the ring, or lay a palm on it"
    points: list[F64Array] = []

    def is_new(spot: F64Array) -> bool:
        return all(np.linalg.norm(spot - each) > _LEAST_GAP for each in points)

    for number in range(_NEEDED):
        caption = f"{action}: {number + 1} of {_NEEDED}"
        point = yield from _rest_on(number, caption, size, visitor, is_new, _MARK_SECONDS)
        if point is None:
            raise TooLittleSeenError(
                f"Nobody was seen to rest on mark {number + 1} within {_MARK_SECONDS:g} s. "
                "It takes one person alone, and every mark in the sensor's view."
            )
        points.append(point)
        visitor.keep_to_this_way()
    surface = surface_through(np.array(points), np.array(MARKS[:_NEEDED]))
    if np.ptp(surface.height_of(points)) > _MOST_BEND * surface.size[1]:
        raise TooLittleSeenError("The four marks do not lie on one flat surface.")

    def is_between_the_marks(spot: F64Array) -> bool:
        return bool(np.abs(surface.place_of(spot) - MARKS[_NEEDED]).max() < MARKS[0][0])

    caption = "Once more, as a check"
    check = yield from _rest_on(_NEEDED, caption, size, visitor, is_between_the_marks, _CHECK_SECONDS)
    if check is None:
        return surface, None
    miss = float(np.linalg.norm((surface.place_of(check) - MARKS[_NEEDED]) * size))
    if not miss < _MOST_MISS * size[0]:
        raise TooLittleSeenError(f"The fifth mark missed by {miss:.0f} pixels, so a mark was taken wrongly.")
    return surface, miss


def _rest_on(
    number: int, caption: str, size: Size, visitor: _Visitor, may_be: Callable[[F64Array], bool], seconds: float
) -> Procedure[F64Array | None]:
    """Shows one mark, and returns the point on which the visitor comes to rest, or None after `seconds`.

    Only a point for which `may_be` holds is taken.
    """
    log.info("%s.", caption)
    rest: list[tuple[float, F64Array]] = []
    frames = first = yield _picture(size, number, caption, 0)
    while frames.time - first.time < seconds:
        spot = visitor.spot(frames)
        if spot is None or not may_be(spot):
            rest = []
        else:
            rest.append((frames.time, spot))
            while np.linalg.norm(spot - rest[0][1]) > _SWAY:
                del rest[0]
        share = (frames.time - rest[0][0]) / _REST_SECONDS if rest else 0
        if share >= 1:
            return np.asarray(np.median([each for _, each in rest], axis=0))
        frames = yield _picture(size, number, caption, int(share * _RING_STEPS))
    return None


@lru_cache(maxsize=1)
def _picture(size: Size, number: int, caption: str, steps: int) -> U8Array:
    """Returns the RGB picture of one mark with its ring filled by some steps, the finished marks and a caption."""
    image = Image.new("RGB", size)
    draw = ImageDraw.Draw(image)
    radius = _RING_RADIUS * min(size)

    def box(mark: int, scale: float) -> list[float]:
        middle = np.multiply(MARKS[mark], size) - 0.5
        return [*(middle - scale * radius), *(middle + scale * radius)]

    for finished in range(number):
        draw.ellipse(box(finished, 1 / 3), fill="lime")
    if steps:
        draw.pieslice(box(number, 1), -90, 360 * steps / _RING_STEPS - 90, fill="lime")
    draw.ellipse(box(number, 1), outline="white", width=max(round(radius / 6), 1))
    draw.ellipse(box(number, 1 / 6), fill="white")
    words = Image.fromarray(text_image(caption, _LETTER_SIZE * min(size), within=size)[..., :3])
    image.paste(words, ((size[0] - words.width) // 2, size[1] // 3 - words.height // 2))
    return np.asarray(image)
