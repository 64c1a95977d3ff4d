"""Draws the outlines, names and knobs of the things that can be dragged, over the picture and under the panel."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from slimgui import imgui

from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import reported
from kinectviz.render.panes import Rect
from kinectviz.settings.cues import PARAM
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.key_button import edit_as_keyframe
from kinectviz.viewer.gui.theme import packed
from kinectviz.viewer.gui.widgets import em
from kinectviz.viewer.handles.dragging import Drag, Dragging
from kinectviz.viewer.handles.gizmo import Gizmo, GizmoKind
from kinectviz.viewer.handles.sight import Grip, Sight, knobs_of
from kinectviz.viewer.measuring import Position
from kinectviz.viewer.state import ViewerState

_Lines = Sequence[tuple[str, theme.Color]]

# Sizes, in ems
_REACH = 0.75
_LINE = 0.1
_HALO = 0.13
_MAIN_KNOB = 0.42
_KNOB = 0.3
_ARROW = 0.28
_PADDING = 0.3
_KNOB_NAME_GAP = 0.7
_OUTLINE_NAME_GAP = 0.3
_NOTE_GAP = 1.2

_HOT_GROWTH = 1.3
_HALO_COLOR = (0.0, 0.0, 0.0, 0.45)
_PLATE_COLOR = (0.05, 0.06, 0.085, 0.92)
_GUIDE_COLOR = (1.0, 0.35, 0.6, 1.0)
_LIT_ALPHA = 0.4
_TINT_ALPHA = 0.14


class Handles:
    """The part of the overlay that shows things in the picture for the mouse to drag."""

    def __init__(self, state: ViewerState, covers: Callable[[Position], bool]) -> None:
        """`covers` returns whether the panel takes the mouse at a window position."""
        self._state = state
        self._covers = covers
        self.dragging = state.mouse.dragging = Dragging(state.show.history, self._run)

    def draw(self, kinds: Iterable[GizmoKind], area: Rect) -> None:
        """Shows the things of these kinds, and no others, until the next call. Call it in every ImGui frame.

        `area` is the part of the window that the panel leaves free, within which the knobs stay.
        """
        show, mouse, dragging = self._state.show, self._state.mouse, self.dragging
        panes = show.compositor.panes
        gizmos = [gizmo for kind in kinds for gizmo in kind(show)] if panes else []
        shown = [(gizmo, space) for gizmo in gizmos for space in gizmo.spaces(self._state.measuring, panes)]
        dragging.show([Sight(gizmo, space, em(_REACH), partial(self._is_free, area)) for gizmo, space in shown])
        with reported():
            mouse.carry_handle()  # the view may have moved under a still cursor
        drag = dragging.drag
        cursor = mouse.place if mouse.may_grab and mouse.place and not self._covers(mouse.place) else None
        painter = _Painter()
        if drag is not None and mouse.place is not None:
            painter.draw_drag(dragging.sights, drag)
            painter.draw_note(mouse.place, drag.grip, drag.gizmo)
        else:
            knobs = knobs_of(dragging.sights, cursor)
            hovered = dragging.grip_at(cursor, knobs) if cursor else None
            painter.draw_at_rest(dragging.sights, knobs, hovered)
            if cursor and hovered:
                painter.draw_note(cursor, hovered, hovered.sight.gizmo)

    def _is_free(self, area: Rect, place: Position) -> bool:
        """Returns whether a knob at this window position would lie wholly in `area`, and under no dialog."""
        spans = zip(place, area[:2], area[2:], strict=True)
        is_inside = all(em(_KNOB) <= at - start <= length - em(_KNOB) for at, start, length in spans)
        return is_inside and not self._covers(place)

    def _run(self, name: str, *arguments: Any) -> None:
        """Runs a drag's command. A value that has keyframes gets one at the playhead instead, as from a slider."""
        state = self._state
        if name == "set-parameters":
            values = arguments[0].items()
            arguments = ({key: each for key, each in values if not edit_as_keyframe(state, PARAM + key, each)},)
        if not (name == "set" and edit_as_keyframe(state, *arguments)):
            state.commands.run(name, *arguments)


class _Painter:
    """Draws sights in one ImGui frame. It takes positions from the window's bottom left."""

    def __init__(self) -> None:
        self._drawing = imgui.get_background_draw_list()
        self._window = np.array(imgui.get_io().display_size)
        self._names: list[tuple[F64Array, F64Array]] = []
        """The top left and the bottom right corner of each name that has been written."""

    def draw_at_rest(self, sights: Sequence[Sight], knobs: Sequence[Grip], hovered: Grip | None) -> None:
        """Draws each thing's outline and name, and the knobs. The `hovered` handle stands out."""
        for sight in sights:
            self._outline(sight)
        if hovered is not None:
            self._tint(hovered.sight, hovered.handle.face, _TINT_ALPHA)
        main_knobs = {knob.sight: knob for knob in reversed(knobs) if knob.handle.is_main}
        in_view = [sight for sight in sights if len(sight.lines) or sight in main_knobs]
        for sight in {sight.gizmo: sight for sight in reversed(in_view)}.values():  # in its first pane only
            self._name(sight, main_knobs.get(sight))
        for knob in reversed(knobs):  # the main ones lie over the levers that start from them
            self._knob(knob, knob is hovered)

    def draw_drag(self, sights: Sequence[Sight], drag: Drag) -> None:
        """Draws the outlines, with the knob that is being dragged and the guides that it has snapped to."""
        for sight in sights:
            self._outline(replace(sight, gizmo=drag.gizmo) if sight.gizmo is drag.sight.gizmo else sight)
        for guide in drag.guides:
            self._lines(drag.sight.space.lines(guide[None]), _GUIDE_COLOR)
        handle = drag.gizmo.handles()[drag.grip.sight.handles.index(drag.grip.handle)]
        self._tint(drag.sight, handle.face, _TINT_ALPHA)
        if not drag.grip.handle.grabs_face:
            self._knob(Grip(drag.sight, handle, drag.point, drag.grip.axes), is_hot=True)

    def draw_note(self, cursor: Position, grip: Grip, gizmo: Gizmo) -> None:
        """Writes what a handle does, and the thing's numbers, beside the cursor and over the panel."""
        lines = [(f"{gizmo.name}: {grip.handle.name}", (*gizmo.color, 1.0)), (gizmo.caption(), theme.TEXT)]
        size = _plate_size(lines)
        corner = self._kept_in_window(self._from_top(np.add(cursor, (em(_NOTE_GAP), -em(_NOTE_GAP)))), size)
        _draw_plate(imgui.get_foreground_draw_list(), corner, lines)

    def _outline(self, sight: Sight) -> None:
        if sight.gizmo.is_lit():
            self._tint(sight, sight.gizmo.corners(), _LIT_ALPHA)
        self._lines(sight.lines, (*sight.gizmo.color, 1.0))

    def _tint(self, sight: Sight, face: F64Array | None, alpha: float) -> None:
        if face is not None and len(corners := self._from_top(sight.space.polygon(face))) > 2:
            fill = (
                self._drawing.add_concave_poly_filled
                if sight.space.is_curved
                else self._drawing.add_convex_poly_filled
            )
            x, y = np.transpose(corners)
            is_clockwise = x @ np.roll(y, -1) > y @ np.roll(x, -1)  # which ImGui's fills need
            fill(corners if is_clockwise else corners[::-1], packed((*sight.gizmo.color, alpha)))

    def _lines(self, segments: F64Array, color: theme.Color) -> None:
        """Draws (n, 2, 2) line segments with a dark edge, so that they show on any picture."""
        ends = self._from_top(segments - (0.5, -0.5))  # ImGui moves lines by half a pixel
        for ink, width in ((packed(_HALO_COLOR), em(_LINE + _HALO)), (packed(color), em(_LINE))):
            for start, end in ends:
                self._drawing.add_line(start, end, ink, width)

    def _knob(self, knob: Grip, is_hot: bool) -> None:
        """Draws a round knob. One that is pointed at is larger, and has arrows along the ways that it moves."""
        sight, color = knob.sight, (*knob.sight.gizmo.color, 1.0)
        if not np.isfinite(knob.place).all():
            return
        if knob.handle.anchor is not None:
            self._lines(
                sight.space.lines(np.array([(knob.handle.anchor, knob.point)])), theme.with_alpha(color, 0.6)
            )
        is_main = knob.handle.is_main
        radius = em(_MAIN_KNOB if is_main else _KNOB) * (_HOT_GROWTH if is_hot else 1)
        center = self._from_top(knob.place)
        self._drawing.add_circle_filled(center, radius + em(_HALO), packed(_PLATE_COLOR))
        self._drawing.add_circle_filled(center, radius, packed(theme.TEXT if is_hot else color))
        if is_main:
            self._drawing.add_circle_filled(center, radius / 2.5, packed(_PLATE_COLOR))
        if is_hot:
            for slope in knob.axes @ sight.space.slopes(knob.point):
                for way in (slope, -slope):
                    self._arrow(knob.place, way / np.linalg.norm(way), radius + 2 * em(_HALO))

    def _arrow(self, center: Position, way: F64Array, distance: float) -> None:
        """Draws an arrowhead that points along the unit vector `way`, with its base at a distance from `center`."""
        base, across = center + way * distance, np.array([-way[1], way[0]]) * em(_ARROW)
        left, tip, right = self._from_top([base + across, base + way * em(_ARROW) * 1.5, base - across])
        self._drawing.add_triangle(left, tip, right, packed(_HALO_COLOR), em(_HALO))
        self._drawing.add_triangle_filled(left, tip, right, packed(theme.TEXT))

    def _name(self, sight: Sight, knob: Grip | None) -> None:
        """Writes a thing's name under its main knob, or else above its outline, or on the other side of either.

        A name that would cover another on both sides is left out.
        """
        lines = [(sight.gizmo.name, (*sight.gizmo.color, 1.0))]
        size = _plate_size(lines)
        if knob is not None:
            (x, y), gap = self._from_top(knob.place), em(_KNOB_NAME_GAP)
            tops = y + gap, y - gap - size[1]
        else:
            places, gap = np.array(self._from_top(sight.lines.reshape(-1, 2))), em(_OUTLINE_NAME_GAP)
            x, y = (places[:, 0].min() + places[:, 0].max()) / 2, places[:, 1].min()
            tops = y - gap - size[1], y + gap
        for top in tops:
            corner = self._kept_in_window((x - size[0] / 2, top), size)
            is_clear = not any((corner < high).all() and (low < corner + size).all() for low, high in self._names)
            if is_clear and sight.is_free(self._from_top(corner + size / 2)):
                self._names.append((corner, corner + size))
                _draw_plate(self._drawing, corner, lines)
                return

    def _kept_in_window(self, corner: ArrayLike, size: F64Array) -> F64Array:
        """Returns the top left corner of a plate of this size, moved into the window and onto a whole pixel."""
        return np.asarray(np.minimum(corner, self._window - size).clip(0).round())

    def _from_top(self, places: ArrayLike) -> Any:
        """Returns (..., 2) window positions as nested lists in ImGui's pixels, which count from the top left."""
        return np.add(np.multiply(places, (1, -1)), (0, self._window[1])).tolist()


def _plate_size(lines: _Lines) -> F64Array:
    """Returns the width and the height of the plate that holds these lines of text."""
    width = max(imgui.calc_text_size(text)[0] for text, _ in lines)
    return np.array([width + 2 * em(_PADDING), em(len(lines) + _PADDING)])


def _draw_plate(drawing: imgui.DrawList, corner: F64Array, lines: _Lines) -> None:
    """Writes lines of text on a dark plate, whose top left `corner` is in ImGui's pixels."""
    left, top = corner.tolist()
    right, bottom = (corner + _plate_size(lines)).tolist()
    drawing.add_rect_filled((left, top), (right, bottom), packed(_PLATE_COLOR), em(_PADDING))
    for row, (text, color) in enumerate(lines):
        drawing.add_text((round(left + em(_PADDING)), round(top + em(row + _PADDING / 2))), packed(color), text)
