"""Prepares the GPU's search for what hides a point from the color camera, which is in shaders/lib/occlusion.glsl.

Whatever hides a point lies beside it in the depth image, along the line between the two cameras, and the nearer it
is, the farther beside. A coarse image of the nearest depth on that line lets most points end the search at once.
"""

import math

import numpy as np

from kinectviz.model.arrays import U16Array
from kinectviz.model.occlusion import Baseline, baseline_of
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.uploads import Upload

_TILE_HALVINGS = 3
_TILE = 2**_TILE_HALVINGS
"""The depth pixels along a tile's side. shaders/lib/occlusion.glsl has the same number."""
_LONGEST_SEARCH = 256
"""The most pixels by which the search looks aside. The shader has the same number."""
_NOTHING = 2**16 - 1


class Occluders:
    """Uploads what the GPU needs to find the points that one sensor's color camera cannot see."""

    def __init__(self, gpu: Gpu) -> None:
        self._tiles = Upload(gpu)

    def update(self, context: FrameContext) -> Inputs:
        """Returns the uniforms of shaders/lib/occlusion.glsl for a frame set.

        It returns an empty dict if depth and color share one viewpoint, since no point can then be hidden.
        """
        frames = context.frames
        if frames.depth is None or (baseline := baseline_of(frames.calibration)) is None:
            return {}
        # Unfiltered, since what a filter drops is still in the color camera's way.
        return {
            "readings": context.images.depth(frames.depth),
            "nearest_occluders": self._tiles.send(nearest_occluders(frames.depth.millimeters, baseline)),
            "color_center": baseline.center,
        }


def nearest_occluders(millimeters: U16Array, baseline: Baseline) -> U16Array:
    """Returns, for each tile of 8 by 8 depth pixels, a depth in millimeters that nothing which hides a point of the
    tile from the color camera is nearer than.
    """
    tiles = _nearest_in_tiles(millimeters)
    rows, columns = tiles.shape
    tiles_at_one_millimeter = 1000 * baseline.parallax / _TILE
    reach = min(math.ceil(tiles_at_one_millimeter / max(int(tiles.min()), 1)), _LONGEST_SEARCH // _TILE)
    padded = np.full((rows + 2 * reach + 2, columns + 2 * reach + 2), _NOTHING, np.uint16)
    padded[reach + 1 : -reach - 1, reach + 1 : -reach - 1] = tiles
    # Lens distortion bends the line, so the tiles on both sides of it count too.
    padded = np.minimum(np.minimum(padded[:-2], padded[2:]), padded[1:-1])
    padded = np.minimum(np.minimum(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
    nearest = padded[reach:-reach, reach:-reach].copy()
    for distance in range(1, reach):
        left, top = (reach + round(distance * part) for part in baseline.direction)
        beside = padded[top : top + rows, left : left + columns]
        np.minimum(nearest, beside, out=nearest, where=beside < tiles_at_one_millimeter / distance)
    return nearest


def _nearest_in_tiles(millimeters: U16Array) -> U16Array:
    """Returns one less than the least reading in each tile of a depth image, or 65535 for a tile with none."""
    rows, columns = millimeters.shape
    padded = np.full((rows + -rows % _TILE, columns + -columns % _TILE), _NOTHING, np.uint16)
    np.subtract(
        millimeters, 1, out=padded[:rows, :columns]
    )  # so that 0, for no reading, wraps round to the farthest
    nearest: U16Array = padded.reshape(-1, _TILE, padded.shape[1]).min(axis=1)
    for _ in range(_TILE_HALVINGS):
        nearest = np.minimum(nearest[:, ::2], nearest[:, 1::2])
    return nearest
