"""The panel's sections for zones of the floor, and for regions of the picture that work as buttons."""

import math
from collections.abc import Sequence

from slimgui import imgui

from kinectviz.settings.areas import MAX_METERS, Region, Zone
from kinectviz.show.moments import Moment
from kinectviz.show.table_edits import unused_name
from kinectviz.viewer.gui import fields
from kinectviz.viewer.gui.table_lists import changer, draw_list, draw_name, select, selected_name
from kinectviz.viewer.gui.widgets import button, dropdown, em, label, slider, small_checkbox, wrapped_text
from kinectviz.viewer.state import ViewerState

_USUAL_PLACE = (0.0, 2.0)
"""Where a new zone goes while nobody is in view, as (x, z) in meters."""
_MARGIN_METERS = 0.5
_LEAST_SIDE_METERS = 0.05
_METERS_A_PIXEL = 0.01
_SHARE_A_PIXEL = 0.002
_LEAST_SHARE = 0.01
_LONGEST_DWELL_SECONDS = 10
_REGION_PLACES = ((0.8, 0.3), (0.2, 0.3), (0.8, 0.6), (0.2, 0.6), (0.5, 0.15))
_SHAPES = ("circle", "box")


def add_zone(state: ViewerState) -> None:
    """Adds a zone around the people who are in view, or else two meters ahead of the sensor, and selects it."""
    frames = state.show.shown.frames
    places = (Moment.of(frames).places if frames is not None else ()) or [_USUAL_PLACE]
    sides = {
        axis: (round(min(meters) - _MARGIN_METERS, 2), round(max(meters) + _MARGIN_METERS, 2))
        for axis, meters in zip("xz", zip(*places, strict=True), strict=True)
    }
    name = unused_name("zone", state.show.mixer.cue_sheet.tables["zones"])
    state.commands.run("add-zone", name, sides)
    select(state, "zone", name)


def add_region(state: ViewerState) -> None:
    """Adds a round button at a place in the picture that a hand can reach, and selects it."""
    regions = state.show.mixer.cue_sheet.tables["regions"]
    name = unused_name("region", regions)
    state.commands.run("add-region", name, {"place": _REGION_PLACES[len(regions) % len(_REGION_PLACES)]})
    select(state, "region", name)


def draw_zones(state: ViewerState) -> None:
    """Draws the panel's Zones section: the list of zones, and the name and the sides of the selected one."""
    if button("Add a zone"):
        add_zone(state)
    draw_list(state, "zone", lambda _: "person")
    if (name := selected_name(state, "zone")) is None:
        wrapped_text("A zone is a part of the floor. A scene or a trigger can wait for someone to enter it.")
        return
    zone: Zone = state.show.mixer.cue_sheet.tables["zones"][name]
    change = changer(state, "zone", name)
    for axis, title, tip in (
        ("x", "Sideways", "meters to the sensor's left"),
        ("z", "Ahead", "meters from the sensor"),
    ):
        sides = getattr(zone, axis)
        is_limited = math.isfinite(sides[0])
        if small_checkbox(label(title, f"{tip}; untick it for no limits"), is_limited):
            middle = _USUAL_PLACE["xz".index(axis)]
            change({axis: None if is_limited else (middle - _MARGIN_METERS, middle + _MARGIN_METERS)})
        elif is_limited:
            imgui.same_line(spacing=em(0.2))
            pair = _edit_pair(title, sides, ("%.2f m", "to %.2f m"), _METERS_A_PIXEL, -MAX_METERS, MAX_METERS)
            if pair is not None and pair[1] - pair[0] >= _LEAST_SIDE_METERS:
                change({axis: pair})
    draw_name(state, "zone", name)


def draw_regions(state: ViewerState) -> None:
    """Draws the panel's Regions section: the list of buttons in the picture, and the selected one's looks."""
    if button("Add a region"):
        add_region(state)
    draw_list(state, "region", lambda _: "record")
    if (name := selected_name(state, "region")) is None:
        wrapped_text("A region is a button in the picture, which a hand presses by staying in it.")
        return
    region: Region = state.show.mixer.cue_sheet.tables["regions"][name]
    change = changer(state, "region", name)
    if not any(name in each.regions for each in state.show.mixer.cue_sheet.listened):
        wrapped_text("Visitors see it once a scene or a trigger waits for it.")
    label("Place", "its center, from the picture's top left")
    if place := _edit_pair("Place", region.place, ("x %.2f", "y %.2f"), _SHARE_A_PIXEL, 0, 1):
        change({"place": place})
    size = region.size
    if dropdown(label("Shape"), _SHAPES[isinstance(size, tuple)], _SHAPES):
        change({"size": size[1] if isinstance(size, tuple) else (size, size)})
    widget_id = label("Size", "as a share of the picture")
    if isinstance(size, tuple):
        if sides := _edit_pair("Size", size, ("%.2f wide", "%.2f high"), _SHARE_A_PIXEL, _LEAST_SHARE, 1):
            change({"size": sides})
    elif (moved := slider(widget_id, size, _LEAST_SHARE, 1, "%.2f"))[0]:
        change({"size": max(round(moved[1], 2), _LEAST_SHARE)})
    widget_id = label("Dwell", "how long a hand must stay")
    if (moved := slider(widget_id, region.seconds, 0, max(region.seconds, _LONGEST_DWELL_SECONDS), "%.1f s"))[0]:
        change({"seconds": round(moved[1], 1)})
    if (text := fields.text_box(state.drafts, label("Label"), region.label)) is not None:
        change({"label": text or None})
    red, green, blue = region.color
    changed, color = imgui.color_edit3(label("Color"), (red, green, blue), imgui.ColorEditFlags.NO_INPUTS)
    if changed:
        change({"color": [round(level, 4) for level in color]})
    draw_name(state, "region", name)


def _edit_pair(
    title: str, pair: Sequence[float], forms: tuple[str, str], step: float, low: float, high: float
) -> list[float] | None:
    """Draws two number boxes side by side, and returns both numbers if the user changed one.

    `forms` are their `%` formats, and `step` is the change for a pixel's drag.
    """
    edited = list(pair)
    for at in fields.side_by_side(2):
        changed, number = imgui.drag_float(
            f"##{title} {at + 1}", pair[at], step, low, high, forms[at], imgui.SliderFlags.ALWAYS_CLAMP
        )
        if changed:
            edited[at] = min(max(round(number, 3), low), high)
    return edited if edited != list(pair) else None
