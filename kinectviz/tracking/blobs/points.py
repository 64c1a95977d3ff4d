"""Picks the depth points that stand above the floor, and notes which of them are new to the room."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, U16Array
from kinectviz.model.calibration import Calibration, cached_with_calibration, rays_of
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet

LOWEST = 0.3
"""The height in meters under which points are left out, which is well clear of the floor's noise."""
HIGHEST = 2.2
"""The height in meters over which points are left out, so that a ceiling or a lamp hides nobody under it."""

_FARTHEST = 12.0
_SAMPLES_PER_RADIAN = 180
"""How finely depth is sampled. A head is then six samples wide at five meters."""
_MOST_SAMPLES = 150_000
_NEW_MARGIN = 0.25
"""How many meters nearer than the farthest reading of its pixel a point must be, to count as new."""
_EMPTY_ROOM_MARGIN = 0.08
_DEPTH_NOISE = 0.015
"""The share of its distance by which a reading may stray."""
_LEAST_SHARE_UNCHANGED = 0.35
"""If fewer pixels than this still show what they showed, the sensor has been moved."""
_RING_METERS = 0.055
"""The radius of the ring of neighbors that tells a head from a hand. It fits in the one, and not in the other."""
_WIDEST_RING = 24
_RING = [(math.cos(turn * math.tau / 8), math.sin(turn * math.tau / 8)) for turn in range(8)]
_SAME_THING = 0.2
"""How many meters a neighbor's depth may differ while it lies on the same thing."""
_FEWEST_COVERED = 5
_FEWEST_ALIKE = 3
_SMOOTH_BEND = 0.02
"""The largest second difference of depth between neighboring samples on a smooth thing, in meters, without
noise.
"""

_Flags = NDArray[np.bool_]


class RaisedPoints(NamedTuple):
    """Depth points above the floor, in floor space. Each field has one value for each point."""

    x: F32Array
    height: F32Array
    z: F32Array
    area: F32Array
    """How many square meters the point's sample covers, facing the sensor."""
    is_thick: NDArray[np.bool_]
    """Whether the point is on something as wide as a head, and not on an arm, a pole or an outline's noise."""
    is_smooth: NDArray[np.bool_]
    """Whether the point lies in line with the samples next to it, as on clothes and unlike among leaves."""
    is_new: NDArray[np.bool_]
    """Whether the sensor has seen past the point at another time, so that it is on something that came or moved."""

    @classmethod
    def joined(cls, parts: Sequence["RaisedPoints"]) -> "RaisedPoints":
        """Returns the points of several sensors as one."""
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: NDArray[np.bool_]) -> "RaisedPoints":
        """Returns the points whose flag in `chosen` is set."""
        indices = np.flatnonzero(chosen)
        return RaisedPoints._make(each[indices] for each in self)


def depth_views(frames: FrameSet) -> dict[str, FrameSet]:
    """Returns the frame set of each sensor that has depth which fits its lens, by name. A lone sensor's is ""."""
    views = frames.views or {"": frames}
    return {
        name: view
        for name, view in views.items()
        if view.depth is not None
        and view.depth.size == (view.calibration.depth.width, view.calibration.depth.height)
    }


def depth_images(frames: FrameSet) -> dict[str, U16Array]:
    """Returns each sensor's depth image in millimeters, by the names of `depth_views`."""
    return {name: view.depth.millimeters for name, view in depth_views(frames).items() if view.depth is not None}


class SensorView:
    """One sensor's newest depth, sampled coarsely, and the farthest that each of its pixels has ever seen.

    The farthest reading is the background. Unlike an average, it never takes in someone who stands still.
    """

    def __init__(self) -> None:
        self._frames: FrameSet | None = None
        self._step = 1
        self._meters = self._farthest = np.zeros((0, 0), np.float32)
        self._empty_room: U16Array | None = None
        self._nearest_scenery: F32Array | None = None

    def see(self, frames: FrameSet) -> None:
        """Takes in the sensor's next frame set, which must have depth."""
        assert frames.depth is not None
        before, self._frames = self._meters, frames
        self._step = _step_for(frames.calibration)
        self._meters = _sampled(frames.depth.millimeters, self._step)
        if shows_the_same_room(self._meters, self._farthest):
            # A far reading must come twice, or rare wild ones would add up over hours.
            np.maximum(self._farthest, np.minimum(before, self._meters), out=self._farthest)
        else:
            self._farthest = self._meters.copy()

    def learn_background(self, millimeters: U16Array) -> None:
        """Adds a depth image from another time to the background, unless it was taken from elsewhere."""
        if shows_the_same_room(meters := _sampled(millimeters, self._step), self._farthest):
            np.maximum(self._farthest, meters, out=self._farthest)

    def raised_points(self, floor: FloorSpace, empty_room: U16Array | None) -> RaisedPoints:
        """Returns the newest depth's points above a floor, less those that a depth image of the empty room
        shows.
        """
        assert self._frames is not None
        calibration, pose = self._frames.calibration, self._frames.first_from_camera
        rotation = (floor.floor_from_camera @ pose[:3, :3]).astype(np.float32)
        sensor = floor.points(pose[:3, 3]).astype(np.float32)
        rays, meters = _rays(calibration, self._step), self._meters.ravel()
        heights = rotation[1] @ rays * meters + sensor[1]
        is_raised = (heights > LOWEST) & (heights < HIGHEST) & (meters > 0) & (meters < _FARTHEST)
        scenery = self._scenery_in(empty_room)
        pixels = np.flatnonzero(is_raised if scenery is None else is_raised & (meters < scenery))
        depths = meters[pixels]
        x, height, z = rotation @ (rays.take(pixels, axis=1) * depths) + sensor[:, None]
        spacing = depths * np.float32(self._step / calibration.depth.fx)
        is_new = depths < self._farthest.ravel()[pixels] - _NEW_MARGIN
        if scenery is not None:
            is_new |= np.isfinite(scenery[pixels])
        is_thick, is_smooth = _textures(self._meters, pixels, spacing)
        return RaisedPoints(x, height, z, spacing**2, is_thick, is_smooth, is_new)

    def _scenery_in(self, empty_room: U16Array | None) -> F32Array | None:
        """Returns for each sample the depth from which it shows the empty room, or infinity if that is unknown."""
        if empty_room is not None and empty_room[:: self._step, :: self._step].shape != self._meters.shape:
            return None  # the sensor has changed its mode
        if empty_room is not self._empty_room:
            self._empty_room, self._nearest_scenery = empty_room, None
            if empty_room is not None:
                meters = _sampled(empty_room, self._step).ravel()
                nearest = meters * (1 - _DEPTH_NOISE) - _EMPTY_ROOM_MARGIN
                self._nearest_scenery = np.where(meters > 0, nearest, np.float32(np.inf))
        return self._nearest_scenery


def shows_the_same_room(one: NDArray[np.floating], other: NDArray[np.floating]) -> bool:
    """Returns whether two depth images, in meters, agree in enough pixels to be from one unmoved sensor."""
    if one.shape != other.shape:
        return False
    one, other = one[::8, ::8], other[::8, ::8]
    differences = (one - other)[(one > 0) & (other > 0)]
    return bool((np.abs(differences) < _NEW_MARGIN).sum() >= _LEAST_SHARE_UNCHANGED * len(differences))


def _step_for(calibration: Calibration) -> int:
    """Returns how many depth pixels lie from one sample to the next."""
    lens = calibration.depth
    least = math.ceil(math.sqrt(lens.width * lens.height / _MOST_SAMPLES))
    return max(least, min(round(lens.fx / _SAMPLES_PER_RADIAN), min(lens.width, lens.height)))


@cached_with_calibration
def _rays(calibration: Calibration, step: int) -> F32Array:
    """Returns the (3, N) camera-space points at a depth of one meter, of every `step`-th depth pixel."""
    rays = np.nan_to_num(rays_of(calibration, step).reshape(-1, 2))
    return np.ascontiguousarray(np.vstack([rays.T, np.ones(len(rays), np.float32)]))


def _sampled(millimeters: U16Array, step: int) -> F32Array:
    """Returns every `step`-th pixel of a depth image, across and down, in meters.

    Depth that was spread over a larger color image has mostly holes. Each sample then comes from its whole block.
    """
    samples = millimeters[::step, ::step]
    has_reading = millimeters[::16] > 0
    if 2 * np.count_nonzero(has_reading[:, 1:] & has_reading[:, :-1]) < np.count_nonzero(has_reading):
        rows = np.maximum.reduceat(millimeters, np.arange(0, millimeters.shape[0], step), axis=0)
        samples = np.maximum.reduceat(rows, np.arange(0, millimeters.shape[1], step), axis=1)
    return np.asarray(samples.astype(np.float32) * np.float32(0.001))


@lru_cache(maxsize=8)
def _ring_shifts(stride: int) -> NDArray[np.intp]:
    """Returns the flat offsets of a ring's points in rows of `stride` samples, by point and radius in half
    samples.
    """
    radii = np.arange(2 * _WIDEST_RING + 1) / 2
    # The allowance rounds a half down, since too wide a ring would miss a child's head.
    offsets = np.rint(np.array(_RING)[:, None] * (radii[:, None] - 0.01)).astype(np.intp)
    return np.asarray(offsets @ (1, stride))


def _textures(meters: F32Array, pixels: NDArray[np.intp], spacing: F32Array) -> tuple[_Flags, _Flags]:
    """Returns (whether each is thick, whether each is smooth) for some flat indices into a depth image.

    A pixel is thick if most of a ring around it shows the same thing, or something that hides it. `spacing` is the
    meters from each of these pixels to the next.
    """
    height, width = meters.shape
    stride = width + 2 * _WIDEST_RING
    padded = np.zeros((height + 2 * _WIDEST_RING, stride), np.float32)
    padded[_WIDEST_RING:-_WIDEST_RING, _WIDEST_RING:-_WIDEST_RING] = meters
    centers = pixels + pixels // width * (2 * _WIDEST_RING) + _WIDEST_RING * (stride + 1)
    radii = np.clip(np.rint(2 * _RING_METERS / spacing), 2, 2 * _WIDEST_RING).astype(np.intp)
    depths = meters.ravel()[pixels]
    nearest, farthest = np.maximum(depths - _SAME_THING, 0), depths + _SAME_THING
    covered, alike = np.zeros((2, len(pixels)), np.uint8)
    for shift in _ring_shifts(stride):
        neighbors = padded.ravel()[centers + shift[radii]]
        is_covered = (neighbors > 0) & (neighbors < farthest)
        covered += is_covered
        alike += is_covered & (neighbors > nearest)
    bends = [padded.ravel()[centers - step] + padded.ravel()[centers + step] - 2 * depths for step in (1, stride)]
    is_smooth = np.maximum(*np.abs(bends)) < _SMOOTH_BEND + _DEPTH_NOISE * depths
    return (covered >= _FEWEST_COVERED) & (alike >= _FEWEST_ALIKE), is_smooth
