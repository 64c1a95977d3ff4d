"""Works out how a gizmo appears in the window: its lines, and where each of its handles can be grabbed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.viewer.handles.gizmo import Gizmo, Handle
from kinectviz.viewer.handles.spaces import Space, sides
from kinectviz.viewer.measuring import Position

_WELL_SEEN = 0.25
"""The foreshortening, from 0 for edge on to 1 for face on, at which a way to move is taken without more search."""
_BARELY_SEEN = 0.04
"""The foreshortening below which a pixel of the mouse would move a handle too far, so that it is left out."""
_NEAR_REACHES = 5
"""How near the cursor must be to a thing for all its knobs to show, in multiples of a knob's reach."""
_KNOB_SPACING = 1.5
"""The least distance between two knobs, in multiples of a knob's reach."""


@dataclass(frozen=True, eq=False)
class Grip:
    """A handle, with the point at which it is held and the (k, 3) axes along which it moves in the present view."""

    sight: "Sight"
    handle: Handle
    point: F64Array
    axes: F64Array

    @cached_property
    def place(self) -> Position:
        """The window position of `point`."""
        x, y = self.sight.space.project(self.point).tolist()
        return x, y

    def moved_by(self, amounts: F64Array) -> Gizmo:
        """Returns the thing as it is once the handle has moved this far along each of `axes`."""
        handle, shift = self.handle, amounts @ self.axes
        if handle.is_lever and handle.anchor is not None:
            return handle.moved(self.point + shift - handle.anchor)
        return handle.moved(shift)


@dataclass(frozen=True, eq=False)
class Sight:
    """One gizmo as one space shows it, for one drawing of the window."""

    gizmo: Gizmo
    space: Space
    reach: float
    """The window pixels within which the cursor takes a knob, and within which things snap."""
    is_free: Callable[[Position], bool]
    """Returns whether a position is in the window, and not under the panel."""

    @property
    def key(self) -> object:
        """A value that is equal for sights of the same thing in the same space, from one drawing to the next."""
        return type(self.gizmo), self.gizmo.name, self.space.name

    @cached_property
    def lines(self) -> F64Array:
        """The visible outline, as (n, 2, 2) line segments in the window."""
        return self.space.lines(self.gizmo.outline())

    @cached_property
    def handles(self) -> list[Handle]:
        return self.gizmo.handles()

    def is_near(self, cursor: Position) -> bool:
        """Returns whether the cursor is in or beside the rectangle around the visible outline and the levers."""
        levers = np.concatenate([np.empty((0, 3)), *(each.spots for each in self.handles if each.is_lever)])
        places = np.concatenate([self.lines.reshape(-1, 2), self.space.project(levers[self.space.shows(levers)])])
        if not len(places):
            return True  # the cursor may be inside a box whose edges are all out of view
        nearest = np.clip(cursor, places.min(axis=0), places.max(axis=0))
        return math.dist(cursor, nearest) <= _NEAR_REACHES * self.reach

    def grip_on_face(self, cursor: Position) -> Grip | None:
        """Returns the grip of a handle that is taken anywhere on its face, if the cursor is on such a face."""
        for handle in self.handles:
            if handle.grabs_face and handle.face is not None and _holds(self.space.polygon(handle.face), cursor):
                start, axes = handle.spots[0], handle.ways[0]
                return Grip(self, handle, start + self.space.amounts_to(np.array(cursor), start, axes) @ axes, axes)
        return None

    def knob_of(self, handle: Handle, taken: F64Array) -> Grip | None:
        """Returns a handle's knob at the first of its spots that is in view, or None if there is no such spot.

        `taken` holds the (n, 2) window positions of other knobs, from which this one keeps clear.
        """
        spots = handle.spots[self.space.shows(handle.spots)]
        places = self.space.project(spots)
        is_clear = (np.linalg.norm(places[:, None] - taken, axis=2) >= _KNOB_SPACING * self.reach).all(axis=1)
        best, best_view = None, _BARELY_SEEN
        for spot, (x, y) in zip(spots[is_clear], places[is_clear].tolist(), strict=True):
            if not self.is_free((x, y)) or not np.isfinite(slopes := self.space.slopes(spot)).all():
                continue
            for axes in handle.ways:
                view = np.linalg.norm(axes @ slopes, -2) / np.linalg.norm(slopes, 2)
                if view > best_view:
                    best, best_view = Grip(self, handle, spot, axes), float(view)
                if view >= _WELL_SEEN:
                    return best
            if best is not None and len(best.axes) > 1:  # the middle of a thing is worth more than a better view
                break
        return best


def knobs_of(sights: Sequence[Sight], cursor: Position | None) -> list[Grip]:
    """Returns the knobs to show: every thing's main ones, and the others of the things that the cursor is near.

    No knob covers another.
    """
    near = [sight for sight in sights if cursor is not None and sight.is_near(cursor)]
    wanted = [(sight, each) for sight in sights for each in sight.handles if each.is_main]
    wanted += [(sight, each) for sight in near for each in sight.handles if not each.is_main]
    knobs: list[Grip] = []
    places = np.empty((len(wanted), 2))
    for sight, handle in wanted:
        if not handle.grabs_face and (knob := sight.knob_of(handle, places[: len(knobs)])):
            places[len(knobs)] = knob.place
            knobs.append(knob)
    return knobs


def _holds(polygon: F64Array, place: Position) -> bool:
    """Returns whether a position lies inside a convex polygon with (n, 2) corners."""
    start, end = np.moveaxis(sides(polygon - place), 1, 0)
    turns = start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]
    return bool(turns.any() and ((turns >= 0).all() or (turns <= 0).all()))
