"""The input events that a window reports. Positions are framebuffer pixels from the bottom left."""

from dataclasses import dataclass
from typing import Literal

Button = Literal["left", "right", "middle"]


@dataclass(frozen=True)
class Key:
    """A key was pressed or released."""

    name: str
    """The key's name in lower case, as in "tab", "f11" or "s"."""
    down: bool
    control: bool
    """Whether Ctrl is held, or Cmd on macOS."""
    shift: bool


@dataclass(frozen=True)
class Typed:
    """Text was typed. Unlike a `Key`, the text follows the keyboard's layout."""

    text: str


@dataclass(frozen=True)
class Moved:
    """The mouse pointer moved."""

    place: tuple[float, float] | None
    """The pointer's new position, or None when the pointer has left the window."""


@dataclass(frozen=True)
class Clicked:
    """A mouse button was pressed or released, at the position of the last `Moved`."""

    button: Button
    down: bool
    shift: bool


@dataclass(frozen=True)
class Scrolled:
    """The mouse wheel turned by this many steps. Positive is away from the user."""

    steps: float


@dataclass(frozen=True)
class Dropped:
    """A file was dropped on the window."""

    path: str


@dataclass(frozen=True)
class Exposed:
    """The window was uncovered or resized, and must be drawn again."""


WindowEvent = Key | Typed | Moved | Clicked | Scrolled | Dropped | Exposed
