"""The panel's icons. They are drawn as lines, so they are sharp at any scale and need no font."""

import math
from dataclasses import dataclass

from slimgui import imgui

from kinectviz.viewer.gui.theme import Color, packed

Point = tuple[float, float]
Line = list[Point]

_GRID = 16
"""An icon's points are given on a square of this side, from its top left."""
_STROKE = 1.35
_DEGREES_A_STEP = 20


@dataclass(frozen=True)
class _Icon:
    """The lines of an icon, and its filled convex shapes, whose points run clockwise."""

    lines: tuple[Line, ...] = ()
    shapes: tuple[Line, ...] = ()


def _arc(x: float, y: float, radius: float, start: int = 0, stop: int = 360) -> Line:
    """Returns the points of a circle around (x, y), clockwise from the right between two angles in degrees."""
    angles = map(math.radians, (*range(start, stop, _DEGREES_A_STEP), stop))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


def _box(left: float, top: float, right: float, bottom: float) -> Line:
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def _mirrored(*lines: Line) -> tuple[Line, ...]:
    return tuple([(_GRID - x, y) for x, y in line] for line in lines)


_UNDO: tuple[Line, ...] = ([(6, 2.5), (2.5, 6), (6, 9.5)], [(2.5, 6), *_arc(9.5, 9.75, 3.75, -90, 90), (6, 13.5)])
_LEFT_CORNERS: tuple[Line, ...] = ([(2, 6), (2, 2), (6, 2)], [(2, 10), (2, 14), (6, 14)])
_ICONS = {
    "close": _Icon(([(4, 4), (12, 12)], [(12, 4), (4, 12)])),
    "plus": _Icon(([(8, 3), (8, 13)], [(3, 8), (13, 8)])),
    "up": _Icon(([(4, 10), (8, 6), (12, 10)],)),
    "down": _Icon(([(4, 6), (8, 10), (12, 6)],)),
    "left": _Icon(([(10, 4), (6, 8), (10, 12)],)),
    "right": _Icon(([(6, 4), (10, 8), (6, 12)],)),
    "undo": _Icon(_UNDO),
    "redo": _Icon(_mirrored(*_UNDO)),
    "play": _Icon(shapes=([(4, 2.5), (13.5, 8), (4, 13.5)],)),
    "pause": _Icon(shapes=(_box(3.5, 3, 6.5, 13), _box(9.5, 3, 12.5, 13))),
    "record": _Icon(shapes=(_arc(8, 8, 5),)),
    "stop": _Icon(shapes=(_box(3.5, 3.5, 12.5, 12.5),)),
    "eye": _Icon((_arc(8, 11.5, 7.8, 207, 333), _arc(8, 4.5, 7.8, 27, 153)), (_arc(8, 8, 2.2),)),
    "folder": _Icon(([(1.5, 3), (6, 3), (7.5, 5), (14.5, 5), (14.5, 13), (1.5, 13), (1.5, 3)],)),
    "file": _Icon(
        ([(3.5, 2), (9, 2), (12.5, 5.5), (12.5, 14), (3.5, 14), (3.5, 2)], [(9, 2), (9, 5.5), (12.5, 5.5)])
    ),
    "save": _Icon(
        ([(8, 2), (8, 10)], [(4.5, 7), (8, 10.5), (11.5, 7)], [(2, 10.5), (2, 14), (14, 14), (14, 10.5)])
    ),
    "search": _Icon((_arc(7, 7, 4.5), [(10.3, 10.3), (14, 14)])),
    "fullscreen": _Icon((*_LEFT_CORNERS, *_mirrored(*_LEFT_CORNERS))),
    "look": _Icon(([(8, 1), (9.9, 6.1), (15, 8), (9.9, 9.9), (8, 15), (6.1, 9.9), (1, 8), (6.1, 6.1), (8, 1)],)),
    "layers": _Icon(([(8, 2), (15, 6), (8, 10), (1, 6), (8, 2)], [(1, 10), (8, 14), (15, 10)])),
    "show": _Icon((_arc(8, 8, 6.5),), ([(6.3, 4.8), (11.5, 8), (6.3, 11.2)],)),
    "person": _Icon((_arc(8, 4.8, 3), _arc(8, 15, 5.3, 180, 360))),
    "screen": _Icon((_box(1.5, 2.5, 14.5, 11), [(8, 11), (8, 14)], [(5, 14), (11, 14)])),
    "connect": _Icon(
        ([(2, 5), (14, 5)], [(11, 2), (14, 5), (11, 8)], [(14, 11), (2, 11)], [(5, 8), (2, 11), (5, 14)])
    ),
    "camera": _Icon((_box(1, 4, 10.5, 12), [(10.5, 7), (15, 4.5), (15, 11.5), (10.5, 9)])),
    "chart": _Icon(([(2, 2), (2, 14), (15, 14)], [(4.5, 10.5), (7.5, 6), (10.5, 9), (14, 3.5)])),
}


def draw_icon(name: str, center: Point, size: float, color: Color) -> None:
    """Draws the named icon in the current ImGui window, in a square of `size` pixels around `center`."""
    drawing = imgui.get_window_draw_list()
    unit = size / _GRID
    left, top = round(center[0] - size / 2), round(center[1] - size / 2)
    icon = _ICONS[name]
    ink = packed((*color[:3], color[3] * imgui.get_style().alpha))  # fainter among disabled widgets
    for line in icon.lines:
        is_closed = math.dist(line[0], line[-1]) < 1 / _GRID
        points = [(left + x * unit, top + y * unit) for x, y in (line[:-1] if is_closed else line)]
        drawing.add_polyline(
            points, ink, imgui.DrawFlags.CLOSED if is_closed else imgui.DrawFlags.NONE, _STROKE * unit
        )
    for shape in icon.shapes:
        drawing.add_convex_poly_filled([(left + x * unit, top + y * unit) for x, y in shape], ink)
