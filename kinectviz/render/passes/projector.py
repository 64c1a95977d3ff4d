"""Computes the warp that fits the finished picture to a projector: flips, a turn and corner pin."""

from functools import lru_cache

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.surface import homography
from kinectviz.render.gl.gpu import Size
from kinectviz.settings.drawing import TURNS, RenderSettings

UNPINNED = (0.0, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0)


def picture_from_screen(settings: RenderSettings) -> F64Array | None:
    """Returns the 3x3 homography for the flip, turn and corner pin settings, or None if none of them is set.

    It maps a position on the screen to the position in the rendered picture that is shown there. Both are fractions
    counted from the bottom left.
    """
    if not (settings.flip_x or settings.flip_y or settings.turn != "none" or settings.corner_pin):
        return None
    return _warp(settings.flip_x, settings.flip_y, settings.turn, settings.corner_pin or UNPINNED)


def picture_from_unpinned_screen(settings: RenderSettings) -> F64Array:
    """Returns the 3x3 homography of `picture_from_screen` for the flips and the turn alone."""
    return _warp(settings.flip_x, settings.flip_y, settings.turn, UNPINNED)


def upright_size(size: Size, settings: RenderSettings) -> Size:
    """Returns the size at which a picture is drawn, so that it has `size` once the `turn` setting has turned it."""
    return (size[1], size[0]) if TURNS.index(settings.turn) % 2 else size


def is_convex(corners: tuple[float, ...]) -> bool:
    """Returns whether four corners, given as eight numbers, outline a convex shape."""
    points = np.reshape(corners, (4, 2))
    sides = np.roll(points, -1, axis=0) - points
    turns = sides[:, 0] * np.roll(sides[:, 1], -1) - sides[:, 1] * np.roll(sides[:, 0], -1)
    return bool((turns > 1e-4).all() or (turns < -1e-4).all())


@lru_cache(maxsize=4)
def _warp(flip_x: bool, flip_y: bool, turn: str, corners: tuple[float, ...]) -> F64Array:
    """Returns the 3x3 homography from the screen to the rendered picture for these flips, turn and pinned corners.

    The picture is flipped, then turned, and then pinned, so the pinned corners are always the screen's. It raises
    KinectVizError if the corners do not outline a convex shape.
    """
    if not is_convex(corners):
        raise KinectVizError(
            "--corner-pin must outline a convex shape. Give the corners clockwise from the top left."
        )
    square = np.reshape(UNPINNED, (4, 2))
    picture = np.where([flip_x, not flip_y], 1 - square, square)
    screen = np.reshape(corners, (4, 2)) * [1, -1] + [0, 1]
    return homography(screen, np.roll(picture, TURNS.index(turn), axis=0))
