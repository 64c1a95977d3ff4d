"""Fields for values that need more than one stock widget: rows of numbers, sizes, files, addresses and tables."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from slimgui import imgui

from kinectviz.model.limits import MAX_IMAGE_SIDE
from kinectviz.model.urls import has_secrets, without_secrets
from kinectviz.settings.kinds import BOX, POSE, Numbers
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import dropdown, em, icon_button, label, printable, removable_line, to_fields
from kinectviz.viewer.state import ViewerState

DEGREES = "\N{DEGREE SIGN}"
USUAL_OSC_PORT = 9000

_HIGHEST_PORT = 65535
_CORNERS = ("Top left", "Top right", "Bottom right", "Bottom left")


class _Row(NamedTuple):
    """A labeled row of number boxes: its title, the `%` format of each box, and the change for a pixel's drag."""

    title: str
    forms: tuple[str, ...]
    step: float


_FOCAL = _Row("Focal length", ("x %.1f px", "y %.1f px"), 0.5)
_CENTER = _Row("Center", ("x %.1f px", "y %.1f px"), 0.5)
_ROWS = {
    BOX.labels: [_Row(title, ("%.2f m", "to %.2f m"), 0.005) for title in ("Sideways", "Height", "Depth")],
    POSE.labels: [
        _Row("Position, m", ("x %.2f", "y %.2f", "z %.2f"), 0.005),
        *(_Row(title, (f"%.1f{DEGREES}",), 0.2) for title in ("Yaw", "Pitch", "Roll")),
    ],
    ("FX", "FY", "CX", "CY"): [_FOCAL, _CENTER],
    ("FX", "FY"): [_FOCAL],
    ("CX", "CY"): [_CENTER],
    ("HEIGHT", "TILT", "ROLL"): [
        _Row("Height", ("%.2f m",), 0.005),
        *(_Row(title, (f"%.1f{DEGREES}",), 0.2) for title in ("Tilt", "Roll")),
    ],
    tuple(f"{axis}{corner}" for corner in "0123" for axis in "XY"): [
        _Row(title, ("x %.3f", "y %.3f"), 0.001) for title in _CORNERS
    ],
    tuple(f"{axis}{corner}" for corner in "1234" for axis in "XYZ"): [
        _Row(title, ("x %.2f", "y %.2f", "z %.2f"), 0.005) for title in _CORNERS
    ],
}
"""How the numbers of a setting are laid out, by the setting's labels. Other settings get a row for each number."""


def side_by_side(count: int, reserved: float = 0.0) -> Iterator[int]:
    """Yields 0, 1 and so on for `count` widgets, and before each sets it up to take an equal share of the line.

    `reserved` pixels are left free at the line's end.
    """
    gap = em(0.2)
    width = (imgui.get_content_region_avail()[0] - reserved - gap * (count - 1)) // count
    for number in range(count):
        if number:
            imgui.same_line(spacing=gap)
        imgui.set_next_item_width(width)
        yield number


def edit_numbers(kind: Numbers, values: Sequence[float]) -> tuple[bool, Any]:
    """Draws labeled rows of number boxes for a setting that has several numbers, such as a box or a pose.

    It returns (whether the user changed any, a tuple of all the numbers). Numbers missing from `values` are 0.
    """
    edited = [*values, *[0.0] * (len(kind.labels) - len(values))]
    rows = _ROWS.get(kind.labels) or [_Row(name.capitalize(), ("%.3f",), 0.005) for name in kind.labels]
    any_changed = False
    first = 0
    imgui.indent()
    for row in rows:
        label(row.title)
        for column in side_by_side(len(row.forms)):
            at = first + column
            changed, value = imgui.drag_float(
                f"##{kind.labels[at]}",
                edited[at],
                row.step,
                kind.low,
                kind.high,
                row.forms[column],
                imgui.SliderFlags.ALWAYS_CLAMP,
            )
            if changed and not math.isnan(value):
                edited[at] = round(value, 4)
                any_changed = True
        first += len(row.forms)
    imgui.unindent()
    return any_changed, tuple(edited)


def number_box(
    drafts: dict[str, str], widget_id: str, value: float, low: float, high: float, unit: str = ""
) -> float | None:
    """Draws a box in which a number is typed, and returns the number once the user has finished changing it.

    It suits settings that are slow to change, such as a port. `drafts` holds the number meanwhile.
    """
    key = f"number {imgui.get_id(widget_id)}"
    shown = float(drafts.get(key, value))
    flags = imgui.InputTextFlags.AUTO_SELECT_ALL
    changed, typed = imgui.input_double(widget_id, shown, format=f"%.10g{unit}", flags=flags)
    if changed and not math.isnan(typed):
        drafts[key] = repr(typed)
    if key in drafts and not imgui.is_item_active():
        return min(max(float(drafts.pop(key)), low), high)
    return None


def text_box(drafts: dict[str, str], widget_id: str, value: str, hint: str = "") -> str | None:
    """Draws a text field, and returns its text once the user has finished changing it.

    A URL's password is hidden, since the panel may be on a projector. `drafts` holds the text meanwhile.
    """
    key = f"text {imgui.get_id(widget_id)}"
    shown = printable(without_secrets(value) if has_secrets(value) else value)
    changed, typed = imgui.input_text_with_hint(widget_id, hint, drafts.get(key, shown))
    if changed:
        drafts[key] = typed
    if key in drafts and not imgui.is_item_active() and (typed := drafts.pop(key)) != shown:
        return typed.strip()
    return None


def edit_size(drafts: dict[str, str], size: Sequence[int], smallest: int) -> tuple[bool, tuple[int, ...]]:
    """Draws boxes for a width and a height in pixels. It returns (whether the user changed either, the size)."""
    sides = list(size)
    for at in side_by_side(2):
        widget_id, unit = (("##width", " wide"), ("##height", " high"))[at]
        if (side := number_box(drafts, widget_id, sides[at], smallest, MAX_IMAGE_SIDE, unit)) is not None:
            sides[at] = round(side)
    return sides != list(size), tuple(sides)


def edit_address(drafts: dict[str, str], address: str, usual_port: int) -> str:
    """Draws a Host and a Port row for a network address, and returns the address as HOST:PORT.

    Without a host, which stands for this computer, the address is the port alone.
    """
    host, _, port_text = address.rpartition(":")
    port = int(port_text) if port_text.isdecimal() else usual_port
    new_host = text_box(drafts, label("Host"), host, "this computer")
    new_port = number_box(drafts, label("Port"), port, 1, _HIGHEST_PORT)
    if new_host is None and new_port is None:
        return address
    host = host if new_host is None else new_host
    return f"{host}:{round(new_port or port)}" if host else str(round(new_port or port))


def edit_pairs(
    drafts: dict[str, str], title: str, pairs: Mapping[str, str], keys: Sequence[str] = ()
) -> dict[str, str] | None:
    """Draws a row that adds a name and a value to a table, and under it the table's entries, which can be removed.

    It returns the new table if the user changed it. The name is chosen from `keys` if there are any. `drafts`
    holds the row's contents under `title`.
    """
    edited = None
    if (pair := new_pair(drafts, title, keys)) is not None:
        edited = {**pairs, pair[0]: pair[1]}
    for key, value in pairs.items():
        to_fields()
        if removable_line(f"{key}: {value}"):
            edited = {other: each for other, each in pairs.items() if other != key}
    return edited


def new_pair(drafts: dict[str, str], title: str, keys: Sequence[str] = ()) -> tuple[str, str] | None:
    """Draws fields for a name and a value, and returns (name, value) when the user adds them with the button or
    Enter. The name is chosen from `keys` if there are any. `drafts` holds the fields' contents under `title`.
    """
    key_id, value_id = f"{title} name", f"{title} value"
    key, value = drafts.get(key_id, keys[0] if keys else ""), drafts.get(value_id, "")
    for column in side_by_side(2, imgui.get_frame_height() + em(0.2)):
        if column:
            value = imgui.input_text_with_hint(f"##{value_id}", "value", value)[1]
        elif keys:
            key = dropdown(f"##{key_id}", key, keys) or key
        else:
            key = imgui.input_text_with_hint(f"##{key_id}", "name", key)[1]
    is_entered = imgui.is_item_deactivated() and imgui.is_key_pressed(imgui.Key.KEY_ENTER)
    imgui.same_line(spacing=em(0.2))
    is_whole = bool(key.strip() and value.strip())
    if (icon_button(f"Add to {title}", "plus", "Add", is_enabled=is_whole) or is_entered) and is_whole:
        drafts.pop(key_id, None)
        drafts.pop(value_id, None)
        return key.strip(), value.strip()
    drafts[key_id], drafts[value_id] = key, value
    return None


def file_field(
    state: ViewerState,
    widget_id: str,
    path: str | None,
    suffixes: Collection[str],
    on_pick: Callable[[str | None], object],
    takes_folders: bool = False,
) -> None:
    """Draws a button with a file's name that opens the file browser, and beside it one that clears the choice.

    `on_pick` is later called with the chosen path, or with None to clear it. Empty `suffixes` allow any file.
    """
    name = widget_id.removeprefix("##")
    width = imgui.get_content_region_avail()[0] - (imgui.get_frame_height() + em(0.2) if path else 0)
    text = Path(path).name or path if path else "Choose\N{HORIZONTAL ELLIPSIS}"
    if icon_button(name, "folder", path or "", text=text, width=width, color=theme.MUTED):
        state.browser.ask(name, on_pick, suffixes, takes_folders=takes_folders)
    if path:
        imgui.same_line(spacing=em(0.2))
        if icon_button(f"Clear {name}", "close", "Clear", color=theme.MUTED):
            on_pick(None)
