"""What the timeline's lanes share: the part of the take that is in view, and how a lane is laid out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from slimgui import imgui

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import reported
from kinectviz.show.commands import Commands
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.chart import TimeAxis
from kinectviz.viewer.gui.widgets import em, fitted, tooltip

TITLE_EMS = 6.4
"""The width of the column that holds the lanes' titles."""
LANE_EMS = 1.15
REACH_EMS = 0.5
"""How near the pointer must be to a keyframe or a handle to take hold of it."""

_LOW_WINDOW_EMS = 36
_NARROWEST_SECONDS = 0.25
_SHORTEST_SECONDS = 0.001
_LANE_COLOR = theme.with_alpha(theme.TEXT, 0.05)
_PAGE_LEAD = 0.1
"""The share of the view that is left before the playhead when the view catches up with it."""


class TimeView:
    """The part of a take that the timeline shows, and its place on screen. Times count from the first frame set."""

    def __init__(self, seconds: F64Array) -> None:
        """`seconds` has the time of every frame set."""
        self.seconds = seconds
        self.length = max(float(seconds[-1]), _SHORTEST_SECONDS)
        self.start = 0.0
        self.span = self.length
        """How many seconds are in view."""
        self.left = 0.0
        self.right = 1.0

    @property
    def axis(self) -> TimeAxis:
        return TimeAxis(self.left, self.right, self.start, self.start + self.span)

    @property
    def is_zoomed(self) -> bool:
        return self.span < self.length

    def seconds_of(self, pixels: float) -> float:
        """Returns the time that this many pixels stand for."""
        return pixels * self.span / (self.right - self.left)

    def number_at(self, seconds: float) -> int:
        """Returns the number of the frame set that is nearest to a time."""
        later = min(int(self.seconds.searchsorted(seconds)), len(self.seconds) - 1)
        earlier = max(later - 1, 0)
        return earlier if seconds - self.seconds[earlier] <= self.seconds[later] - seconds else later

    def snapped(self, seconds: float) -> float:
        """Returns the time of the nearest frame set, rounded down to a millisecond so that it is due by then."""
        return math.floor(round(float(self.seconds[self.number_at(seconds)]) * 1000, 3)) / 1000

    def zoom(self, factor: float, around: float) -> None:
        """Magnifies the view by `factor`, and keeps the time `around` in its place."""
        share = min(max((around - self.start) / self.span, 0.0), 1.0)
        self.span = min(max(self.span / factor, _NARROWEST_SECONDS), self.length)
        self.move_to(around - share * self.span)

    def move_to(self, start: float) -> None:
        """Makes the view begin at this time, or as near to it as the take's ends allow."""
        self.start = min(max(start, 0.0), self.length - self.span)

    def reveal(self, seconds: float) -> None:
        """Moves the view to a time, unless that is in view already."""
        if not self.start <= seconds <= self.start + self.span:
            self.move_to(seconds - _PAGE_LEAD * self.span)


@dataclass(frozen=True)
class Lane:
    """One row of the timeline on screen."""

    axis: TimeAxis
    top: float
    bottom: float

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def rect(self) -> tuple[float, float, float, float]:
        """The lane's left, top, right and bottom."""
        return self.axis.left, self.top, self.axis.right, self.bottom

    def fill(self, start: float, end: float, color: theme.Color, height: float = 1.0) -> None:
        """Colors the lane between two times, from its bottom up to the fraction `height` of its height."""
        axis = self.axis
        if end >= axis.start and start <= axis.end:
            left, right = axis.x_of(max(start, axis.start)), axis.x_of(min(end, axis.end))
            top = self.bottom - (self.bottom - self.top) * height
            imgui.get_window_draw_list().add_rect_filled(
                (left, top), (max(right, left + 1), self.bottom), theme.packed(color)
            )

    def write(self, x: float, text: str, color: theme.Color) -> None:
        """Writes text in the lane, beginning at this x."""
        imgui.get_window_draw_list().add_text((round(x), round(self.middle - em(0.5))), theme.packed(color), text)


def lane_height(ems: float = LANE_EMS) -> int:
    """Returns the pixels that a lane of this many ems is high. In a low window, none is higher than its text."""
    is_low = imgui.get_io().display_size[1] < em(_LOW_WINDOW_EMS)
    return round(em(min(ems, 1) if is_low else ems))


@contextmanager
def lane(name: str, view: TimeView, ems: float = LANE_EMS, has_ground: bool = True) -> Iterator[Lane]:
    """Adds a lane on the current line, and yields it. What is drawn within the block is cut off at its ends.

    Within the block, the lane is ImGui's last item, so the caller can ask whether it is being clicked.
    """
    top, reach = imgui.get_cursor_screen_pos()[1], em(REACH_EMS)
    imgui.set_cursor_screen_pos((view.left - reach, top))
    imgui.invisible_button(f"##{name}", (view.right - view.left + 2 * reach, lane_height(ems)))
    drawn = Lane(view.axis, top, imgui.get_item_rect_max()[1])
    drawing = imgui.get_window_draw_list()
    drawing.push_clip_rect(imgui.get_item_rect_min(), imgui.get_item_rect_max(), True)
    try:
        if has_ground:
            drawn.fill(view.start, view.start + view.span, _LANE_COLOR)
        yield drawn
    finally:
        drawing.pop_clip_rect()


def lane_title(
    text: str, tip: str, color: theme.Color = theme.MUTED, ems: float = LANE_EMS, name: str = ""
) -> bool:
    """Writes the title of the lane that comes next, and returns whether the title was clicked.

    `name` identifies a title whose text keeps changing, or that another lane may have too.
    """
    is_clicked = imgui.invisible_button(f"##title {name or text}", (em(TITLE_EMS - REACH_EMS), lane_height(ems)))
    tooltip(tip)
    (left, top), (right, bottom) = imgui.get_item_rect_min(), imgui.get_item_rect_max()
    place = left, round((top + bottom - em()) / 2)
    imgui.get_window_draw_list().add_text(place, theme.packed(color), fitted(text, right - left))
    imgui.same_line()
    return is_clicked


@contextmanager
def menu(name: str, opens: bool) -> Iterator[bool]:
    """Opens a pop-up menu if `opens` is set, and yields whether the menu is open, so that it needs its entries."""
    if opens:
        imgui.open_popup(name)
    is_open = imgui.begin_popup(name)
    if is_open:
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (em(0.4), em(0.35)))
    try:
        yield is_open
    finally:
        if is_open:
            imgui.pop_style_var()
            imgui.end_popup()


def menu_entry(text: str) -> bool:
    """Draws a line of a lane's menu, shortened to fit the window, and returns whether it was clicked."""
    return imgui.selectable(fitted(text, imgui.get_io().display_size[0] - em(3)))[0]


def is_right_clicked() -> bool:
    """Returns whether ImGui's last item has just been clicked with the right button."""
    return imgui.is_item_hovered() and imgui.is_mouse_released(imgui.MouseButton.RIGHT)


def dragged_pixels() -> float | None:
    """Returns how far to the right ImGui's last item has been dragged, or None unless it is being dragged.

    In the frame in which the button is let go, it still gives the distance.
    """
    if not (imgui.is_item_active() or imgui.is_item_deactivated()):
        return None
    across, down = imgui.get_mouse_drag_delta(imgui.MouseButton.LEFT, em(0.2))
    return across if across or down else None


def run_reported(commands: Commands, name: str, *arguments: Any) -> None:
    """Runs a command. If it is refused, the reason is shown as a warning."""
    with reported():
        commands.run(name, *arguments)


def clock_text(seconds: float, digits: int = 2) -> str:
    """Returns a time as minutes and seconds with this many decimals, such as "1:05.25"."""
    minutes, rest = divmod(round(abs(seconds), digits), 60)
    return f"{'-' if seconds < 0 else ''}{minutes:.0f}:{rest:0{digits + 3 if digits else 2}.{digits}f}"
