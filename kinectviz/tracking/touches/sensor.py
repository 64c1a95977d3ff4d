"""`TouchSensor`, which finds the contacts that one sensor sees, and decides what becomes background."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kinectviz.model.arrays import F32Array, F64Array, U16Array
from kinectviz.model.calibration import rays_of
from kinectviz.model.frame_set import FrameSet
from kinectviz.tracking.touches.background import Background, cell_depths, cell_size
from kinectviz.tracking.touches.shapes import Contact, Rays, Relief

LEARNING_FRAMES = 12
"""How many depth images the first background is made of."""
LONE_SECONDS = 8.0
"""How long a thing without an arm may lie still before it is background."""
UNEVENNESS = 0.15
"""How many meters the background may lie from the surface's plane, and still be part of the surface."""

_PUT_DOWN_SECONDS = 1.5
"""How long a thing may lie still after an arm has left it."""
_LIMB_SECONDS = 300.0
_GUESSED_LIMB_SECONDS = 60.0
"""How long an arm may lie still if it was there from the start, since it may be a lamp or a cable."""
_STILL_SHARE = 0.9
_LEAST_SHARE_UNCHANGED = 0.5
_MOVED_SECONDS = 1.5
"""How long most of the picture must differ from the background, before the sensor counts as moved."""
_LONGEST_FRAME_SECONDS = 0.5
_LEAST_DESCENT = 0.1
_FARTHEST = 12.0
_BLOCK_METERS = 0.03
_BLOCKS_OVER_A_HAND = 7
_LEAST_HIDDEN = 0.007


class TouchSensor:
    """Follows what one sensor sees of a surface. `surface_from_camera` is the 4x4 pose of its frame sets."""

    def __init__(self, frames: FrameSet, surface_from_camera: F64Array) -> None:
        lens = frames.calibration.depth
        size = cell_size(lens.width, lens.height)
        corners = np.nan_to_num(rays_of(frames.calibration, size))[: lens.height // size, : lens.width // size]
        # A cell's ray goes through its middle, and not through its first pixel.
        middles = corners + np.float32((size - 1) / 2 * np.array([lens.column_sign / lens.fx, -1 / lens.fy]))
        rays = np.dstack([middles, np.ones(middles.shape[:2])])
        directions = np.ascontiguousarray(np.moveaxis(rays @ surface_from_camera[:3, :3].T, -1, 0), np.float32)
        descent = np.maximum(-directions[2], _LEAST_DESCENT)
        self._rays = Rays(surface_from_camera[:3, 3], directions, descent, size / np.sqrt(lens.fx * lens.fy))
        self._background: Background | None = None
        self._samples: list[F32Array] = []
        self._time: float | None = None
        self._changed_seconds = 0.0
        self._lone_patience = np.full(descent.shape, LONE_SECONDS, np.float32)
        self._limb_patience = np.full(descent.shape, _LIMB_SECONDS, np.float32)
        """How many more seconds each cell may stay covered by a limb. `_lone_patience` is the same for objects."""

    def start_from(self, images: Sequence[U16Array], empty_room: U16Array | None) -> None:
        """Learns the background from a few depth images, and from a capture of the empty room if there is one."""
        self._start([cell_depths(image) for image in images], empty_room)

    def contacts(self, millimeters: U16Array, time: float, empty_room: U16Array | None) -> list[Contact]:
        """Returns the palms and feet in the sensor's next depth image. There are none while it learns."""
        depths = cell_depths(millimeters)
        seconds = 0.0 if self._time is None else min(max(time - self._time, 0), _LONGEST_FRAME_SECONDS)
        self._time = time
        if (background := self._background) is None:
            if np.isfinite(depths).any():
                self._samples.append(depths)
            if len(self._samples) >= LEARNING_FRAMES:
                self._start(self._samples, empty_room)
            return []
        rise = background.rise_of(depths)
        is_changed = background.share_unchanged(rise) < _LEAST_SHARE_UNCHANGED
        self._changed_seconds = self._changed_seconds + seconds if is_changed else 0.0
        if self._changed_seconds > _MOVED_SECONDS:
            self._background = None
        if is_changed:
            return []
        relief = Relief(self._rays, depths, rise, background.noise)
        contacts = relief.contacts()
        background.learn(depths, rise, relief.is_covered)
        self._take_in_still_things(relief, background, depths, seconds)
        return contacts

    def _start(self, samples: Sequence[F32Array], empty_room: U16Array | None) -> None:
        """Makes the first background from `cell_depths`, and mends it where a hand lay in all of them."""
        on_plane = self._rays.origin[2] / np.maximum(-self._rays.directions[2], self._rays.origin[2] / _FARTHEST)
        background = Background(samples, on_plane.astype(np.float32))
        self._background, self._samples, self._changed_seconds = background, [], 0.0
        self._lone_patience.fill(LONE_SECONDS)
        self._limb_patience.fill(_LIMB_SECONDS)
        if empty_room is not None and (room := cell_depths(empty_room)).shape == background.depth.shape:
            # A capture holds each pixel's nearest reading, so all of it is a little too near.
            room = background.depth - background.rise_of(room)
            seen = Relief(self._rays, background.depth, room - background.depth, background.noise)
            background.replace(np.flatnonzero(seen.is_covered), room)
        else:
            self._guess_what_hands_hide(background)

    def _guess_what_hands_hide(self, background: Background) -> None:
        """Takes the arms that lie on the surface out of a background, and puts a smooth surface in their place."""
        heights = self._rays.origin[2] + self._rays.directions[2] * background.depth
        cell_meters = self._rays.cell_angle * np.median(background.depth)
        bumps = heights - _without_bumps(heights, max(round(_BLOCK_METERS / cell_meters), 1))
        rise = np.where(bumps > _LEAST_HIDDEN, bumps, 0).astype(np.float32) / self._rays.descent
        relief = Relief(self._rays, background.depth.copy(), rise, background.noise)
        bare = background.depth + rise
        for arm in relief.reaching_arms():
            background.replace(arm, bare)
            self._limb_patience.put(arm, _GUESSED_LIMB_SECONDS)

    def _take_in_still_things(
        self, relief: Relief, background: Background, depths: F32Array, seconds: float
    ) -> None:
        """Counts how long each cell has been covered, and makes background of things that have lain too long."""
        is_bare = ~relief.is_covered
        for patience, allowed in ((self._lone_patience, LONE_SECONDS), (self._limb_patience, _LIMB_SECONDS)):
            patience -= seconds
            np.copyto(patience, allowed, where=is_bare)
        for thing in relief.things():
            patience = self._lone_patience
            if relief.is_limb(thing):
                self._lone_patience.put(thing, _PUT_DOWN_SECONDS)
                patience = self._limb_patience
            # The outline flickers, so only the cells well inside it tell whether the thing has moved.
            inside = relief.inside(thing)
            if len(inside) and np.mean(patience.take(inside) <= 0) >= _STILL_SHARE:
                background.replace(thing, depths)


def _without_bumps(heights: F32Array, block: int) -> F32Array:
    """Returns an image of heights above a surface's plane, with everything as narrow as a hand cut off.

    It works on squares of `block` cells. Where the surface itself is not in view, the height is 0.
    """
    rows, columns = heights.shape
    padded = np.pad(heights, ((0, -rows % block), (0, -columns % block)), "edge")
    levels = np.median(padded.reshape(len(padded) // block, block, -1, block), axis=(1, 3))
    levels[np.abs(levels) > UNEVENNESS] = np.nan
    for extreme in (np.fmin, np.fmax):
        around = np.pad(levels, _BLOCKS_OVER_A_HAND // 2, "edge")
        levels = extreme.reduce(sliding_window_view(around, (_BLOCKS_OVER_A_HAND,) * 2), axis=(2, 3))
    return np.asarray(np.nan_to_num(levels).repeat(block, axis=0).repeat(block, axis=1)[:rows, :columns])
