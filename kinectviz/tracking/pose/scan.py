"""Segments a depth image into the separate things that stand in a room, and works out which pixels are whose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.bodies import PARENTS, Joint
from kinectviz.model.calibration import Calibration, cached_with_calibration
from kinectviz.model.frames import BACKGROUND, DepthFrame

Pixels = NDArray[np.intp]
"""Indices into a scan's flattened grid."""
Flags = NDArray[np.bool_]

_MOST_PIXELS = 80_000
_ABOVE_FLOOR = 0.03
_REACH = 0.3
"""How far from last frame's bones someone's surface is sought."""
_TOUCH = 0.16
_ARM = 0.9
"""The most meters from a person's chest to their hand."""
_HAND_SQUARE_METERS = 0.06
"""The largest area of a detached patch of depth pixels that can be a hand."""
_BONES = np.array([(joint, PARENTS[joint]) for joint in range(1, Joint.SPINE_SHOULDER + 1)])


@dataclass(frozen=True)
class Blob:
    """One connected surface in the downsampled depth image, as its pixels and their points in camera space."""

    pixels: Pixels
    points: F32Array


class Scan:
    """A depth frame prepared for finding people: downsampled to every `step`th pixel, and split into connected
    surfaces, leaving out the floor.
    """

    def __init__(self, depth: DepthFrame, calibration: Calibration, floor: F32Array | None) -> None:
        self.depth = depth
        self.step = step = math.ceil(math.sqrt(depth.millimeters.size / _MOST_PIXELS))
        self.focal = calibration.depth.fy / step
        self.meters: F32Array = depth.millimeters[::step, ::step] * np.float32(0.001)
        x, y, _ = xyz = _rays(calibration, step) * self.meters
        self._xyz = xyz.reshape(3, -1)
        self.standing: Flags = self.meters > 0
        if floor is not None:
            self.standing &= x * floor[0] + y * floor[1] + self.meters * floor[2] > _ABOVE_FLOOR - floor[3]
        self._components = _label_components(self.meters, self.standing).ravel().astype(np.intp)
        self._sizes = np.bincount(self._components)

    def points(self, pixels: Pixels) -> F32Array:
        """Returns the (N, 3) points of these pixels in camera space."""
        return self._xyz.take(pixels, axis=1).T

    def flags(self, pixels: Pixels) -> Flags:
        """Returns a mask the size of the downsampled depth image, which is true at the flat indices in `pixels`."""
        flags = np.zeros(self.meters.shape, bool)
        flags.ravel()[pixels] = True
        return flags

    def area(self, pixels: Pixels) -> float:
        """Returns the area of these pixels in square meters, as seen from the sensor."""
        return float(np.square(self._xyz[2, pixels]).sum()) / self.focal**2

    def readings_at(self, places: F64Array) -> F32Array:
        """Returns the depth in meters at each of (N, 2) columns and rows of the downsampled depth image.

        It is 0 where there is no reading, and outside the image.
        """
        height, width = self.meters.shape
        columns, rows = np.rint(places.clip(-1, (width, height))).astype(int).T
        is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return np.asarray(self.meters[rows % height, columns % width] * is_inside)

    def outline_share(self, pixels: Pixels) -> float:
        """Returns the share of these pixels' outline that is a real edge in depth: 0 for a patch of wall, and 1 for
        a person.
        """
        width = self.meters.shape[1]
        inside = self.flags(pixels).ravel()
        z = self._xyz[2]
        beside = (pixels + np.array([[1], [-1], [width], [-width]])).clip(0, len(z) - 1)
        outside = ~inside[beside]
        runs_on = self.standing.ravel()[beside] & (np.abs(z[beside] - z[pixels]) < 0.04)
        return float((outside & ~runs_on).sum() / max(outside.sum(), 1))

    def blobs(self, among: Flags, least_area: float, most_area: float) -> list[Blob]:
        """Returns the connected surfaces within the mask `among` whose areas, in square meters, lie between the
        limits.
        """
        if self.area(np.flatnonzero(among)) < least_area:
            return []
        components = _label_components(self.meters, among).ravel()
        areas = np.bincount(components, np.square(self._xyz[2])) / self.focal**2
        fitting = np.flatnonzero((areas >= least_area) & (areas <= most_area))
        members = (np.flatnonzero(components == component) for component in fitting if component)
        return [Blob(pixels, self.points(pixels)) for pixels in members]

    def share_out(self, skeletons: Sequence[F64Array]) -> list[Pixels]:
        """Divides the depth pixels among these skeletons, and returns each skeleton's pixels.

        A skeleton gets the whole of each connected surface that is mostly near it, and the nearby part of others
        that it touches.
        """
        nearest = np.full(len(self._components), _REACH, np.float32)
        owners = np.full(len(self._components), -1, np.int8)
        for number, joints in enumerate(skeletons):
            inside = self.standing.ravel().copy()
            for values, low, high in zip(self._xyz, joints.min(axis=0), joints.max(axis=0), strict=True):
                inside &= (values > float(low - _REACH)) & (values < float(high + _REACH))
            pixels = np.flatnonzero(inside)
            distances = distances_to_bones(self.points(pixels), joints)
            wins = distances < nearest[pixels]
            nearest[pixels[wins]] = distances[wins]
            owners[pixels[wins]] = number
        near = [np.flatnonzero(owners == number) for number in range(len(skeletons))]
        counts = np.array([np.bincount(self._components[own], minlength=len(self._sizes)) for own in near])
        shares = []
        for joints, own, count in zip(skeletons, near, counts, strict=True):
            components = self._components[own]
            touching = np.bincount(components[nearest[own] < _TOUCH], minlength=len(self._sizes))
            is_whole = (count > 0.85 * self._sizes) & (counts.sum(axis=0) - count < 0.2 * count) & (touching > 0)
            is_whole[0] = False
            is_shared = touching > 0.2 * touching.sum()
            is_shared[0] = True  # slivers that are part of nothing
            flags = is_whole.take(self._components)
            flags[own[is_shared[components] & (nearest[own] < _TOUCH * 1.25)]] = True
            pixels = np.flatnonzero(flags)
            is_hand = self._hands_before(pixels, joints[Joint.SPINE_SHOULDER]) & ~is_whole
            is_hand &= counts.sum(axis=0) - count <= count
            shares.append(np.flatnonzero(flags | is_hand.take(self._components)) if is_hand.any() else pixels)
        return shares

    def _hands_before(self, pixels: Pixels, chest: F64Array) -> Flags:
        """Returns, for each connected surface in the depth image, whether it may be a hand of the person who has
        these pixels.

        A hand held toward the sensor hides its own arm, and seems to float in front of the body.
        """
        width, z = self.meters.shape[1], self._xyz[2]
        beside = (pixels + 3 * np.array([[1], [-1], [width], [-width]])).clip(0, len(z) - 1)
        beside = beside[z[beside] < z[pixels] - 0.05]
        components = self._components[beside]
        points = self.points(beside)
        is_small = self._sizes[components] * np.square(points[:, 2] / self.focal) < _HAND_SQUARE_METERS
        is_hand = np.zeros(len(self._sizes), bool)
        is_hand[components[is_small & (components > 0) & (np.linalg.norm(points - chest, axis=1) < _ARM)]] = True
        return is_hand

    def body_index(self, people: Sequence[tuple[int, Pixels]]) -> U8Array:
        """Returns a full-size image that gives each depth pixel the index of the person it belongs to, or 255.

        `people` has each person's (index, pixels in the downsampled depth image). A pixel that downsampling skipped
        goes with a neighboring sampled pixel that is at the same depth.
        """
        grid = np.full(self.meters.shape, BACKGROUND, np.uint8)
        for index, pixels in people:
            grid.ravel()[pixels] = index
        full = self.depth.millimeters
        step = self.step
        rows, columns = (np.flatnonzero((grid != BACKGROUND).any(axis=axis)) for axis in (1, 0))
        if step == 1:
            return grid
        indices = np.full(full.shape, BACKGROUND, np.uint8)
        if len(rows):
            top, left = max(rows[0] - 1, 0), max(columns[0] - 1, 0)
            box = np.s_[top : rows[-1] + 2, left : columns[-1] + 2]
            owners = grid[box].repeat(step, axis=0).repeat(step, axis=1)
            depths = full[::step, ::step][box].astype(np.int32).repeat(step, axis=0).repeat(step, axis=1)
            for shift in (step - 1, 0):  # the grid's next point, then its last
                window = np.s_[
                    top * step : (rows[-1] + 2) * step - shift, left * step : (columns[-1] + 2) * step - shift
                ]
                height, width = full[window].shape
                theirs = np.s_[shift : shift + height, shift : shift + width]
                height, width = owners[theirs].shape
                fits = np.abs(full[window][:height, :width] - depths[theirs]) < 80
                np.copyto(indices[window][:height, :width], owners[theirs], where=fits)
        return indices


def along_bones(joints: F64Array) -> F64Array:
    """Returns (N, 3) sample points on a skeleton: the ends and the midpoints of its bones."""
    ends = joints[_BONES]
    return np.concatenate([ends[:, 0], ends.mean(axis=1), ends[:1, 1]])


def distances_to_bones(points: F32Array, joints: F64Array) -> F32Array:
    """Returns each point's distance to the nearest end or middle of a bone."""
    samples = along_bones(joints).astype(np.float32)
    samples, offsets = samples - samples[0], points.T - samples[0][:, None]
    squares = (np.square(samples).sum(axis=1, keepdims=True) - 2 * samples @ offsets).min(axis=0)
    return np.asarray(np.sqrt((squares + np.square(offsets).sum(axis=0)).clip(min=0)))


@cached_with_calibration
def _rays(calibration: Calibration, step: int) -> F32Array:
    """Returns the (3, h, w) viewing rays of every `step`th depth pixel, across and down, scaled so that z is 1."""
    x, y = np.moveaxis(calibration.rays[::step, ::step], -1, 0)
    return np.array([x, y, np.ones_like(x)])


def _label_components(meters: F32Array, among: Flags) -> NDArray[np.int32]:
    """Returns an image that numbers the connected surfaces within the mask `among`, from 1. Surfaces are separated
    at each jump in depth, by leaving out the pixels on its far side while they are numbered.
    """
    leap = np.maximum(meters * np.float32(0.03), np.float32(0.06))
    whole = among.copy()
    nearest = meters - leap
    for one, other in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        whole[one] &= (nearest[one] < meters[other]) | ~among[other]
        whole[other] &= (nearest[other] < meters[one]) | ~among[one]
    components: NDArray[np.int32] = ndimage.label(whole)[0]
    flat = components.ravel()
    z = meters.ravel()
    cut = np.flatnonzero(among & ~whole)
    for offset in (1, -1, meters.shape[1], -meters.shape[1]):
        beside = (cut + offset).clip(0, len(z) - 1)
        joins = whole.ravel()[beside] & (np.abs(z[beside] - z[cut]) < leap.ravel()[cut])
        flat[cut[joins]] = flat[beside[joins]]
    return components
