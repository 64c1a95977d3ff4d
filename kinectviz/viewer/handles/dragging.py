"""Finds the handle under the cursor, and turns a drag of it into commands that make one step to undo."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.show.history import History, Step
from kinectviz.viewer.handles.gizmo import Command, Gizmo
from kinectviz.viewer.handles.sight import Grip, Sight, knobs_of
from kinectviz.viewer.measuring import Position

_CLICK_REACHES = 0.25
"""How far the cursor must move before a press changes anything, as a share of a knob's reach."""
_SNAP_REACHES = 0.6
_HALVINGS = 12
_LEAST_SLANT = 0.1
"""A handle on a line snaps to a guide only if the line crosses it at least this steeply, as a sine."""


@dataclass
class Drag:
    """A drag that is under way."""

    grip: Grip
    """What was grabbed, as it was at the press."""
    pressed_at: Position
    earlier_steps: tuple[Step, ...]
    """The steps that could be undone before the drag."""
    sight: Sight
    """The grabbed thing's newest sight, whose space follows the camera."""
    gizmo: Gizmo
    """The thing as it has been dragged so far."""
    amounts: F64Array
    """How far the handle has moved along each of the grip's axes."""
    sent: Command
    """The command that would change nothing, because it was the last to run."""
    guides: list[F64Array] = field(default_factory=list)
    """The guides that the thing has snapped to, each as a (2, 3) line segment."""
    has_moved: bool = False

    @property
    def point(self) -> F64Array:
        """Where the handle now is, in the thing's space."""
        return np.asarray(self.grip.point + self.amounts @ self.grip.axes)


class Dragging:
    """Holds the things that are shown in the picture, and the drag of one of them. Positions are the window's."""

    def __init__(self, history: History, run: Callable[..., object]) -> None:
        """`run` is called with the name and the arguments of each command."""
        self.sights: Sequence[Sight] = ()
        """What is shown, from the back to the front."""
        self.drag: Drag | None = None
        self._history = history
        self._run = run

    def show(self, sights: Sequence[Sight]) -> None:
        """Replaces what is shown. A drag of something that is no longer shown ends where it is."""
        self.sights = sights
        if (drag := self.drag) is not None:
            if (same := next((each for each in sights if each.key == drag.sight.key), None)) is None:
                self.drag = None
            else:
                drag.sight = same

    def grip_at(self, cursor: Position, knobs: Sequence[Grip]) -> Grip | None:
        """Returns what a press here would grab: the nearest of `knobs` within reach, or else the front face."""
        nearest = min(knobs, key=lambda knob: math.dist(knob.place, cursor), default=None)
        if nearest is not None and math.dist(nearest.place, cursor) <= nearest.sight.reach:
            return nearest
        return next(filter(None, (sight.grip_on_face(cursor) for sight in reversed(self.sights))), None)

    def press(self, cursor: Position) -> bool:
        """Begins a drag of whatever is under the cursor, and returns whether there is anything."""
        if (grip := self.grip_at(cursor, knobs_of(self.sights, cursor))) is not None:
            self._history.release()
            gizmo, steps = grip.sight.gizmo, tuple(self._history.done)
            self.drag = Drag(grip, cursor, steps, grip.sight, gizmo, np.zeros(len(grip.axes)), gizmo.command())
        return grip is not None

    def follow(self, cursor: Position) -> None:
        """Moves the handle that is being dragged, if any, so that it stays under the cursor."""
        if (drag := self.drag) is None:
            return
        grip = drag.grip
        drag.has_moved |= math.dist(cursor, drag.pressed_at) > _CLICK_REACHES * drag.sight.reach
        if not drag.has_moved:
            return
        target = np.add(grip.place, cursor) - drag.pressed_at
        wanted, drag.guides = _snapped(grip, drag.sight.space.amounts_to(target, grip.point, grip.axes))
        drag.amounts = _nearest_possible(grip, drag.amounts, wanted)
        drag.gizmo = grip.moved_by(drag.amounts)
        if not drag.gizmo.waits_for_release():
            self._send(drag)

    def release(self, cursor: Position) -> None:
        """Ends the drag, if there is one, with the handle at the cursor."""
        if (drag := self.drag) is not None:
            try:
                self.follow(cursor)
                self._send(drag)
            finally:
                self.drag = None
                self._history.release()

    def cancel(self) -> bool:
        """Ends the drag and takes back what it has changed. Returns whether there was a drag."""
        if (drag := self.drag) is None:
            return False
        self.drag = None
        history = self._history
        history.release()
        if history.done and not any(step is history.done[-1] for step in drag.earlier_steps):
            self._run("undo")
            history.undone.clear()  # what was canceled is not offered again
        return True

    def _send(self, drag: Drag) -> None:
        if (command := drag.gizmo.command()) != drag.sent:
            drag.sent = command
            self._history.hold()
            self._run(*command)


def _snapped(grip: Grip, amounts: F64Array) -> tuple[F64Array, list[F64Array]]:
    """Returns (a move along the grip's axes, changed to end on any guide nearby; those guides as line segments)."""
    sight, points, guides = grip.sight, grip.handle.snapping, grip.sight.gizmo.guides()
    if points is None or guides is None:
        return amounts, []
    reach = _SNAP_REACHES * sight.reach / np.linalg.norm(sight.space.slopes(grip.point), 2)
    lines = []
    for axis in range(2):
        gaps = guides[:, None, axis] - (points + amounts @ grip.axes)[:, axis]
        guide, point = np.unravel_index(np.argmin(np.abs(gaps)), gaps.shape)
        slant = grip.axes[:, axis]
        steepness = np.linalg.norm(slant)
        if steepness >= _LEAST_SLANT and abs(gaps[guide, point]) <= reach * steepness:
            amounts = amounts + gaps[guide, point] * slant / steepness**2
            line = np.pad([guides.min(axis=0), guides.max(axis=0)], ((0, 0), (0, 1)))
            line[:, axis] = guides[guide, axis]
            lines.append(line)
            if len(grip.axes) == 1:
                break
    return amounts, lines


def _nearest_possible(grip: Grip, start: F64Array, wanted: F64Array) -> F64Array:
    """Returns the move `wanted` if the thing can make it, or else as much of the way there from `start` as it can.

    Each axis is searched by itself, so that a thing slides along its limit.
    """

    def is_possible(amounts: F64Array) -> bool:
        return grip.moved_by(amounts).is_possible()

    if is_possible(wanted) or not grip.sight.gizmo.is_possible():
        return wanted
    good = start
    for is_searched in np.eye(len(start), dtype=bool):
        bad = np.where(is_searched, wanted, good)
        if is_possible(bad):
            good = bad
            continue
        for _ in range(_HALVINGS):
            middle = (good + bad) / 2
            good, bad = (middle, bad) if is_possible(middle) else (good, middle)
    return good
