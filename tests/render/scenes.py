"""Scenes with known answers, and ways to look at pictures."""

import numpy as np

from kinectviz import Body, FrameSet, HandState, Joint, Renderer

PATHS = ("compute", "raster")
BARE = {"lighting": False, "grid": False, "skeleton": False, "legend": False}
SIZE = (320, 240)
INTRINSICS = (240.0, 240.0, 159.5, 119.5)


def drawn(frames, **settings):
    return played([frames], **settings)


def played(sets, **settings):
    """The picture after the last of these sets."""
    with Renderer(**{"size": SIZE, **settings}) as renderer:
        for frames in sets:
            renderer.draw(frames)
        assert renderer.ctx.error == "GL_NO_ERROR"
        return renderer.read()


def room(depth=4000, color=None, **more):
    return FrameSet.from_arrays(
        np.broadcast_to(depth, SIZE[::-1]), color, intrinsics=INTRINSICS, mirrored=True, **more
    )


def pixel_of(point):
    """Column and row in a picture of `room`, by the pinhole formula."""
    x, y, z = point
    return np.array([159.5 + 240 * x / z, 119.5 - 240 * y / z])


def lone_hand(position, state=HandState.OPEN, id=1):
    """A body with only a right hand and the base of a spine."""
    positions = np.full((25, 3), np.nan)
    positions[Joint.SPINE_BASE], positions[Joint.HAND_RIGHT] = (0, -0.5, 2), position
    return Body(id, positions, right_hand=state)


def lit(picture, threshold=0):
    return picture.max(axis=2) > threshold


def center_of(weights):
    """Column and row."""
    rows, columns = np.indices(weights.shape)
    return np.array([np.average(columns, weights=weights), np.average(rows, weights=weights)])


def difference(first, second):
    return np.abs(first.astype(int) - second).max(axis=2)
