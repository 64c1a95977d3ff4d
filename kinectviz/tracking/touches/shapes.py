"""Finds the palms and feet among the things that stand out from a surface in one frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.rotations import unit
from kinectviz.tracking.touches.masks import Indices, Mask, components, counts_around, despeckled, dilated

_RAISED_SIGMAS = 2.0
_LEAST_RAISED = 0.005
_PATCH_SIGMAS = 16.0
"""How many standard errors thick a palm or a foot must be. It is high, as the noise of neighbors is alike."""
_CERTAIN_SIGMAS = 4.0
"""A patch that is this many standard deviations thick is believed at first sight."""
_FEWEST_CELLS = 12
_CORE_OF_NINE = 8
_SMALLEST_AREA = 0.002
_THINNEST_PALM = 0.008
_THICKEST_PALM = 0.045
_HIGHEST_WRIST = 0.055
_NARROWEST_PALM = 0.03
_WIDEST_PALM = 0.19
_LONGEST_HAND = 0.2
_LONGEST_LONE_HAND = 0.26
"""The longest patch without an arm that may be a hand."""
_FINGERS_AND_PALM = 0.12
"""How many meters from its tip a hand is measured for its width."""
_USUAL_PALM = 0.085
"""Where a hand is wider than this many meters in only some places, that is its thumb."""
_ARM_SLOPE = 0.2
"""The back of a flat hand rises less steeply than this, and a forearm more steeply."""
_WRIST_WIDTH = 0.8
_PALM_WIDTH = 0.95
"""The shares of a hand's width under which a part of it is wrist, and over which it is palm."""
_ALIKE_ENDS = 0.9
_PROFILE_STEP = 0.01
_THINNEST_FOOT = 0.03
_THICKEST_FOOT = 0.11
_HIGHEST_ANKLE = 0.14
_LARGEST_FEET = 0.09
_STANDING_HEIGHT = 1.0
"""How many meters from the surface a body must reach, to be standing on it rather than reaching for it."""
_LONGEST_STEP = 0.7
_SHORTEST_ARM = 0.25
_FOREARM = 0.35
_WIDEST_ARM = 0.15
_LOWEST_BODY = 0.12
_GLARING_HEIGHT = 0.3
"""A time-of-flight sensor sees the surface a few centimeters too near, beside a thing that is this high over it."""
_GLARE_CELLS = 3


class Contact(NamedTuple):
    """A palm or a foot in one frame of one sensor."""

    place: F64Array
    """The (3,) point of the background under its middle, in surface space."""
    area: float
    is_certain: bool
    """Whether it stands so far out of the noise that one frame is proof."""
    cells: Indices


@dataclass(frozen=True)
class Rays:
    """The lines of sight of a sensor's cells in surface space, where X and Y lie in the surface and Z is height."""

    origin: F64Array
    directions: F32Array
    """The (3, rows, columns) steps that a meter of depth makes."""
    descent: F32Array
    """How many meters of height each cell loses in a meter of depth. It is kept above 0."""
    cell_angle: float
    """How many meters wide a cell is at a depth of one meter."""


class Relief:
    """One frame's cells, as heights above a background. `rise` and `noise` are in meters of depth."""

    def __init__(self, rays: Rays, depths: F32Array, rise: F32Array, noise: F32Array) -> None:
        self._rays = rays
        self._depths = depths
        self._noise = noise * rays.descent
        self._heights = rise * rays.descent
        self._is_raised = self._heights > np.maximum(_RAISED_SIGMAS * self._noise, _LEAST_RAISED)
        self._is_solid = despeckled(self._is_raised)
        self.is_covered: Mask = dilated(self._is_solid)
        """The cells that show something other than the background, with a margin."""

    def things(self) -> list[Indices]:
        """Returns the flat indices of the cells of each separate thing that covers the background."""
        return components(self.is_covered, _FEWEST_CELLS)

    def inside(self, thing: Indices) -> Indices:
        """Returns the cells of one of the `things` that are raised themselves, without its margin."""
        return thing[self._is_raised.take(thing) & self._is_solid.take(thing)]

    def is_limb(self, thing: Indices) -> bool:
        """Returns whether one of the `things` could be an arm or a body, rather than an object lying there."""
        cells = self.inside(thing)
        if len(cells) < _FEWEST_CELLS:
            return False
        length = np.linalg.norm(np.ptp(self._points(cells), axis=1))
        if length < _SHORTEST_ARM:
            return False
        heights = self._heights.take(cells)
        if np.count_nonzero(heights > _LOWEST_BODY) >= _FEWEST_CELLS:
            return True
        goes_on = np.count_nonzero(heights > _HIGHEST_WRIST) >= _FEWEST_CELLS or self._is_rim.take(thing).any()
        return bool(goes_on and self._areas(cells).sum() < _WIDEST_ARM * length)

    def reaching_arms(self) -> list[Indices]:
        """Returns the cells of each forearm and hand that lies on the background, and is unlikely to be furniture.

        Such an arm comes in from the picture's edge, has no taller thing joined to it, and is slim near its palm.
        """
        arms = []
        contacts = self.contacts()
        for thing in self.things() if contacts else ():
            if not self._is_rim.take(thing).any() or (self._above_plane.take(thing) > _STANDING_HEIGHT).any():
                continue
            for palm in (contact for contact in contacts if contact.cells[0] in thing):
                arm = thing[np.linalg.norm(self._points(thing) - palm.place[:, None], axis=0) < _FOREARM]
                if self.is_limb(arm) and self._areas(self.inside(arm)).sum() < _WIDEST_ARM * _FOREARM:
                    arms.append(arm)
        return arms

    def contacts(self) -> list[Contact]:
        """Returns the feet and the palms that lie on the background."""
        if not self._is_solid.any():
            return []
        feet = self._feet()
        palms = [self._palm(cells) for cells in self._patches(_HIGHEST_WRIST, but=feet)]
        return feet + [palm for palm in palms if palm is not None]

    @cached_property
    def _is_rim(self) -> Mask:
        """The cells along the edge of the picture."""
        is_rim = np.ones_like(self._is_solid)
        is_rim[1:-1, 1:-1] = False
        return is_rim

    @cached_property
    def _is_beside_arm(self) -> Mask:
        """The cells next to where an arm may go on: to something higher than a hand, or to the picture's edge."""
        return dilated(dilated(self._is_solid & (self._heights > _HIGHEST_WRIST))) | self._is_rim

    @cached_property
    def _above_plane(self) -> F32Array:
        """Each cell's height above the plane. An arm beyond a table's edge is high only over the floor."""
        return np.asarray(self._rays.directions[2] * self._depths + np.float32(self._rays.origin[2]))

    @cached_property
    def _is_glare(self) -> Mask:
        """The cells that may seem raised only because something high is beside them in the picture."""
        is_near = self._is_solid & (self._above_plane > _GLARING_HEIGHT)
        for _ in range(_GLARE_CELLS):
            is_near = dilated(is_near)
        return is_near & ~(self._heights > _THICKEST_PALM)

    def _points(self, cells: Indices) -> F64Array:
        """Returns the (3, N) surface-space points of the cells with these flat indices."""
        directions = self._rays.directions.reshape(3, -1).take(cells, axis=1)
        return np.asarray(directions * self._depths.take(cells) + self._rays.origin[:, None])

    def _areas(self, cells: Indices) -> F32Array:
        """Returns how many square meters of the surface lie under each of these cells.

        A cell on the side of a thing covers next to none, so a palm seen at a slant is not drawn toward the sensor.
        """
        level = np.square(self._depths.take(cells) * self._rays.cell_angle) / self._rays.descent.take(cells)
        width = self._depths.shape[1]
        neighbors = np.clip(cells + np.array([[-1], [1], [-width], [width]]), 0, self._depths.size - 1)
        left, right, up, down = self._points(neighbors.ravel())[:2].reshape(2, 4, -1).swapaxes(0, 1)
        across, along = (right - left) / 2, (down - up) / 2
        spanned = np.abs(across[0] * along[1] - across[1] * along[0])
        # Beside an outline or a hole, the neighbors tell nothing.
        return np.asarray(np.where(spanned < 2 * level, spanned, level), np.float32)

    def _patches(self, highest: float, but: list[Contact]) -> list[Indices]:
        """Returns the cells of each raised patch that is no higher than `highest`, and no part of `but`.

        A patch must be three cells wide, which the flying pixels along the outline of a higher thing are not.
        """
        is_outside = (self._heights > highest) | (self._heights < 0)
        is_low = (self._is_solid | self._is_raised) & ~is_outside
        for contact in but:
            is_low.put(contact.cells, False)
        is_low &= dilated((counts_around(is_low) >= _CORE_OF_NINE) & ~self._is_glare)
        patches = (cells[np.isfinite(self._heights.take(cells))] for cells in components(is_low, _FEWEST_CELLS))
        return [cells for cells in patches if np.count_nonzero(~self._is_glare.take(cells)) >= _FEWEST_CELLS // 2]

    def _feet(self) -> list[Contact]:
        """Returns the low patches over which somebody stands."""
        tall = np.flatnonzero(self._is_solid & (self._above_plane > _STANDING_HEIGHT))
        bodies = self._points(tall[::_FEWEST_CELLS])[:2]
        feet = []
        for cells in self._patches(_HIGHEST_ANKLE, but=[]) if bodies.size else ():
            foot = self._contact(cells, self._areas(cells), _THINNEST_FOOT, _THICKEST_FOOT)
            if foot is None or foot.area > _LARGEST_FEET:
                continue
            if np.hypot(*(bodies - foot.place[:2, None])).min() < _LONGEST_STEP:
                feet.append(foot)
        return feet

    def _palm(self, cells: Indices) -> Contact | None:
        """Returns the palm in a low patch, which may also hold some of its arm, or None if there is no palm."""
        areas, spots = self._areas(cells), self._points(cells)[:2]
        if areas.sum() < _SMALLEST_AREA:
            return None
        spots -= (spots @ areas / areas.sum())[:, None]
        variances, axes = np.linalg.eigh((spots * areas) @ spots.T / areas.sum())
        width, length = np.sqrt(12 * np.abs(variances))  # the sides of a rectangle with these variances
        if width < _NARROWEST_PALM:
            return None
        is_joined = self._is_beside_arm.take(cells)
        if length > _LONGEST_LONE_HAND:
            along = axes[:, 1] @ spots
            along *= np.sign(along[is_joined].mean()) if is_joined.any() else _narrower_end(along, areas)
        elif is_joined.any():
            along = unit(spots[:, is_joined].mean(axis=1)) @ spots
        else:
            return self._contact(cells, areas, _THINNEST_PALM, _THICKEST_PALM) if width < _WIDEST_PALM else None
        if not along.any():
            return None
        along -= along.min()
        if is_joined[along < 2 * _PROFILE_STEP].mean() > 1 / 2:
            return None  # both ends go on, so this is the middle of an arm
        shares = _shares_of_hand(along, self._heights.take(cells), areas)
        return self._contact(cells, areas * shares, _THINNEST_PALM, _THICKEST_PALM)

    def _contact(self, cells: Indices, areas: F32Array, thinnest: float, thickest: float) -> Contact | None:
        """Returns the contact that these cells make with these `areas`, or None if its size is wrong."""
        area = float(areas.sum())
        if area < _SMALLEST_AREA:
            return None
        weights, heights = areas / area, self._heights.take(cells)
        thickness, noise = heights @ weights, self._noise.take(cells) @ weights
        if not max(thinnest, _PATCH_SIGMAS * noise * np.linalg.norm(weights)) < thickness < thickest:
            return None
        place = self._points(cells) @ weights - (0, 0, thickness)
        return Contact(place, area, bool(thickness > _CERTAIN_SIGMAS * noise), cells)


def _narrower_end(along: F64Array, areas: F32Array) -> int:
    """Returns the sign of `along` at the narrower end of a long patch, or 0 if its ends are alike."""
    first = areas[along < along.min() + _FINGERS_AND_PALM].sum()
    last = areas[along > along.max() - _FINGERS_AND_PALM].sum()
    return int(np.sign(first - last)) if min(first, last) < _ALIKE_ENDS * max(first, last) else 0


def _shares_of_hand(along: F64Array, heights: F32Array, areas: F32Array) -> F32Array:
    """Returns how much each cell of a patch belongs to the hand rather than to its arm, from 0 to 1.

    `along` is each cell's distance from the fingertips toward the arm. The hand ends where the patch narrows to a
    wrist, or begins to climb, or has a hand's length. If it is too wide for a hand, every share is 0.
    """
    stations = np.arange(0, min(along.max(), _LONGEST_HAND) + _PROFILE_STEP / 2, _PROFILE_STEP)
    blur = max(_PROFILE_STEP, float(np.sqrt(areas.mean())))
    nearness = np.exp(-np.square((along - stations[:, None]) / blur)) / (blur * np.sqrt(np.pi))
    widths = nearness @ areas + np.finfo(float).tiny
    levels = nearness @ (areas * heights) / widths
    end = stations[np.argmin(levels - _ARM_SLOPE * stations)]
    near_tip = widths[stations <= min(end, _FINGERS_AND_PALM)]
    hand_width = max(np.median(near_tip), min(near_tip.max(), _USUAL_PALM))
    if not _NARROWEST_PALM < hand_width < _WIDEST_PALM:
        return np.zeros_like(areas)
    shares = np.interp(widths / hand_width, (_WRIST_WIDTH, _PALM_WIDTH), (0, 1))
    # Past the wrist, an arm may widen again.
    widest = near_tip.argmax()
    shares[widest:] = np.minimum.accumulate(shares[widest:])
    return np.asarray(np.interp(along, stations, shares) * (along <= end + _PROFILE_STEP / 2), np.float32)
