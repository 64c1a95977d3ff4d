"""Defines `Gizmo`, which describes one thing that can be dragged in the picture, and its `Handle`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.render.panes import Pane
from kinectviz.show.show import Show
from kinectviz.viewer.handles.spaces import Space, room_space, sides
from kinectviz.viewer.measuring import Measuring

Command = tuple[Any, ...]
"""A command's name, followed by its arguments."""

METER_DIGITS = 3
SHARE_DIGITS = 4
FLAT_AXES = np.eye(2, 3)
"""The two axes of a flat space."""
CORNER_NAMES = ("top left corner", "top right corner", "bottom right corner", "bottom left corner")

_SHARES_TO_THE_MIDDLE = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True, eq=False)
class Handle:
    """One part of a thing that the mouse can take hold of, and move along a line or within a plane."""

    name: str
    """A few words that say what dragging it does."""
    spots: F64Array
    """The (n, 3) points at which its knob may stand. The first that can be seen is used."""
    ways: Sequence[F64Array]
    """The ways in which it may move, each as one or two unit axes at right angles. The first that is not seen edge
    on is used.
    """
    moved: "Callable[[F64Array], Gizmo]"
    """Returns the thing as it is once the handle has been shifted by this vector."""
    face: F64Array | None = None
    """The (n, 3) corners of a polygon that is tinted while the handle is pointed at."""
    grabs_face: bool = False
    """Whether the handle is taken anywhere on its `face`, and has no knob."""
    anchor: F64Array | None = None
    """The point from which a line is drawn to the knob, such as the one that it turns about."""
    snapping: F64Array | None = None
    """The (n, 3) points that move with the handle and snap to the thing's `guides`."""
    is_lever: bool = False
    """Whether `moved` takes the vector from `anchor` to the handle, in place of the handle's shift."""
    is_main: bool = False
    """Whether the knob is a large one, which shows even while the cursor is far from the thing."""


class Gizmo(ABC):
    """The outline and the handles of one thing, such as a zone. It is a value: a drag makes changed copies."""

    color: ClassVar[tuple[float, float, float]]
    name: str

    @abstractmethod
    def corners(self) -> F64Array:
        """Returns the thing's (n, 3) corners. By default they go round a polygon, which is its outline."""

    @abstractmethod
    def handles(self) -> list[Handle]:
        """Returns the thing's handles."""

    @abstractmethod
    def caption(self) -> str:
        """Returns the thing's numbers as one line of text."""

    @abstractmethod
    def command(self) -> Command:
        """Returns the command that gives the show's own thing these numbers."""

    def outline(self) -> F64Array:
        """Returns the (n, 2, 3) line segments that are drawn."""
        return sides(self.corners())

    def spaces(self, measuring: Measuring, panes: Sequence[Pane]) -> list[Space]:
        """Returns the spaces in which the thing is shown. By default that is camera space, in every pane."""
        return [room_space(measuring, pane) for pane in panes]

    def guides(self) -> F64Array | None:
        """Returns the (n, 2) points to whose x and y a flat thing snaps, or None if it does not snap."""
        return None

    def is_possible(self) -> bool:
        """Returns whether the show can take these numbers. A drag stops where it could not."""
        return True

    def is_lit(self) -> bool:
        """Returns whether the thing is filled with its color, as a zone is while someone stands in it."""
        return False

    def waits_for_release(self) -> bool:
        """Returns whether a drag changes the show only at its end, because the view would move with the thing."""
        return False


GizmoKind = Callable[[Show], Iterable[Gizmo]]
"""A function that yields the gizmos of all of a show's things of one kind."""


def toward(point: F64Array, middle: F64Array) -> F64Array:
    """Returns (n, 3) spots for a knob: `point` itself, then others on the way to `middle` for when it is hidden."""
    return np.asarray(point + np.outer(_SHARES_TO_THE_MIDDLE, middle - point))


def spread(middle: F64Array, reaches: F64Array, shares: Sequence[float] = (0, -0.5, 0.5, -0.9, 0.9)) -> F64Array:
    """Returns (n, 3) spots for a knob: `middle`, then a grid about it, from the nearest to the farthest.

    `reaches` holds the (k, 3) vectors from the middle to the edges of a line, a rectangle or a box.
    """
    grid = np.stack(np.meshgrid(*[shares] * len(reaches)), axis=-1).reshape(-1, len(reaches))
    return np.asarray(middle + grid[np.argsort((grid**2).sum(axis=1), kind="stable")] @ reaches)


def rounded(numbers: Any, digits: int) -> tuple[float, ...]:
    """Returns an array's numbers as a flat tuple, rounded so that a settings file stays readable."""
    return tuple((np.round(numbers, digits) + 0.0).ravel().tolist())
