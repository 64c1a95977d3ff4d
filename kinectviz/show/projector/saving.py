"""Writes a projector's calibration into a settings file, and changes the settings that would undo it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.model.projector import Projector
from kinectviz.model.surface import UNIT_SQUARE, Surface
from kinectviz.render.passes.projector import picture_from_unpinned_screen
from kinectviz.settings.declared import flag_name
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.toml_files import edited_toml, read_toml
from kinectviz.tracking.projector.fitting import mapped
from kinectviz.util.output_paths import replacing

log = logging.getLogger(__name__)

_METER_DECIMALS = 4
_UP_FROM_DOWN = np.array([(1, 0, 0), (0, -1, 1), (0, 0, 1)])
"""The matrix between places that count from the top left and from the bottom left, either way."""
_MOVE_THE_PICTURE = ("camera", "keyframes", "corner_pin", "flip_x", "flip_y", "turn", "projector", "surface")


def save_calibration(
    path: Path, values: Mapping[str, Any], projector: Projector | None, lit: Surface | None, also: Mapping[str, Any]
) -> None:
    """Writes a projector, the `lit` surface or both into a settings file, whose present settings are `values`.

    `lit` has its corners in the screen's order. `also` has further settings to write. It sets `camera`, removes a
    corner pin, and logs each of these that the user had set otherwise. The rest stays as it was written.
    """
    settings = RenderSettings.of({name: value for name, value in values.items() if name != "projector"})
    is_from_above = projector is None or (lit is not None and settings.camera == "above")
    camera = "above" if is_from_above else "projector"
    changes = {
        "camera": camera,
        "corner_pin": None,
        "projector": projector and projector.as_setting(),
        **({} if lit is None else {"surface": _picture_corners(lit, settings)}),
        **also,
    }
    for name, value in changes.items():
        if value is not None:
            GROUP_OF[name].checked(name, value)
    text = edited_toml(read_toml(path), path, lambda document: _edit(document, changes))
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")

    if values.get("camera", camera) != camera:
        log.info('The camera was %s, and is now "%s".', _as_written(values["camera"]), camera)
    elif projector is not None and is_from_above:
        log.info('The camera stays "above", which lines up on the surface alone. "projector" lights people too.')
    if settings.corner_pin is not None:
        log.info("Removed corner-pin = %s, which would move the light.", _as_written(settings.corner_pin))
    if projector is None and "projector" in values:
        log.info("Removed the earlier [projector], which this calibration cannot confirm.")
    if lit is None and "surface" in values:
        log.warning("The surface is left as it was, since the picture does not fall on one plane.")
    _warn_of_other_views(values, settings)


def _picture_corners(lit: Surface, settings: RenderSettings) -> list[list[float]]:
    """Returns where the picture's own corners land on the lit surface, after the settings' flips and turn."""
    screen_from_picture = _UP_FROM_DOWN @ np.linalg.inv(picture_from_unpinned_screen(settings)) @ _UP_FROM_DOWN
    corners = lit.point_at(mapped(screen_from_picture, UNIT_SQUARE))
    return [corner.tolist() for corner in corners.round(_METER_DECIMALS)]


def _edit(document: Any, changes: Mapping[str, Any]) -> None:
    """Sets the top-level keys of a tomlkit document, and removes those whose value is None."""
    keys = {key.replace("-", "_"): key for key in document}
    for name, value in changes.items():
        key = keys.get(name, flag_name(name))
        if isinstance(value, dict) and isinstance(table := document.get(key), dict):
            for stale in table.keys() - value.keys():
                del table[stale]
            table.update(value)
        elif value is not None and document.get(key) != value:
            document[key] = value
    _remove(document, [keys[name] for name, value in changes.items() if value is None and name in keys])


def _remove(document: Any, keys: list[str]) -> None:
    """Removes top-level keys from a tomlkit document, which can then only be turned into text.

    A table's comment lines stay, since tomlkit counts those above the next table as its own.
    """
    comments = {
        place: [(name, each) for name, each in item.value.body if name is None]
        for place, (key, item) in enumerate(document.body)
        if key is not None and key.key in keys and item.is_table()
    }
    for key in keys:
        del document[key]
    for place in reversed(comments):
        document.body[place:place] = comments[place]


def _warn_of_other_views(values: Mapping[str, Any], settings: RenderSettings) -> None:
    """Warns of what is left in the settings that takes the picture out of register, perhaps on purpose."""
    if settings.view != "cloud":
        log.warning('Only the view "cloud" lines up with the room, and the view is "%s".', settings.view)
    if settings.keyframes:
        log.warning("The keyframes move the camera. Remove them to keep the picture lined up.")
    for kind in ("scenes", "triggers"):
        for name, table in values.get(kind, {}).items():
            if moving := [flag_name(each) for each in _MOVE_THE_PICTURE if each in table.values]:
                log.warning("[%s.%s] sets %s, which may move the light.", kind, name, " and ".join(moving))


def _as_written(value: str | tuple[float, ...]) -> str:
    """Returns a name or a list of numbers as a settings file has it."""
    return f'"{value}"' if isinstance(value, str) else str(list(value))
