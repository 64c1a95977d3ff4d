"""Turns what a show has on screen into a scene's settings."""

from dataclasses import replace
from typing import Any

from kinectviz.render.effects import choices
from kinectviz.settings.drawing import RenderSettings, has_something_for
from kinectviz.settings.looks import LOOKS
from kinectviz.settings.merging import changed_keys
from kinectviz.settings.stack import Values, resolved, with_changes, with_scene
from kinectviz.show.show import Show
from kinectviz.show.validation import read_parameters

_ALWAYS_CAPTURED = (
    *("look", "background", "orbit", "point_size", "people_only"),
    *("coloring", "colormap", "dim", "brightness", "contrast", "saturation", "hue"),
    *("cloud", "mesh", "lighting", "skeleton", "avatar", "grid"),
    *("dim_room", "remember_room", "antialias"),
)
"""A captured scene states these even at their defaults, so that work on a later scene cannot change it."""
_CAPTURED_IF_CHOSEN = ("effect", "param", "fov", "near", "far", "legend", "character")
"""These are left to the look or to the data unless they were chosen."""


def captured_settings(show: Show) -> dict[str, Any]:
    """Returns the settings of a scene that shows the present picture: its look, layers, coloring, view and camera.

    The settings of the room and the screen, such as `mirror` and `corner_pin`, are left to the whole show.
    """
    settings, scenes = show.settings, show.mixer.scenes
    picture = {name: getattr(settings, name) for name in _ALWAYS_CAPTURED}
    picture |= {name: getattr(settings, name) for name in _CAPTURED_IF_CHOSEN if settings.is_given(name)}
    picture["camera"] = show.camera.as_setting()
    if has_something_for(settings.view, show.pipeline.streams):
        picture["view"] = settings.view
    own = with_changes(scenes.values_of(scenes.current), show.stack.scene_edit_layer)
    return _giving(show.stack.values, show.stack.beneath_scene(), own | picture)


def with_edits_kept(piece: Values, scene: str | None, edits: Values) -> dict[str, Any]:
    """Returns a show's settings and named tables, with these edits written into the scene called `scene`."""
    if scene not in piece["scenes"] or not edits:
        return dict(piece)
    old = piece["scenes"][scene]
    values = _giving(resolved(piece, old.values, edits), piece, with_changes(old.values, edits))
    return {**piece, "scenes": {**piece["scenes"], scene: replace(old, values=values)}}


def _giving(wanted: Values, beneath: Values, scene: Values) -> dict[str, Any]:
    """Returns a scene's settings, with those added that keep the settings `beneath` it from changing the picture.

    `wanted` has the settings of that picture.
    """
    values, settings = dict(scene), RenderSettings.of(wanted)
    for name in changed_keys(with_scene(beneath, scene), wanted):
        if name == "effect":
            values[name] = settings.effect or "none"
        elif name in RenderSettings.declarations() and name not in values:
            values[name] = getattr(settings, name)
    values["param"] = dict(settings.param)
    if inherited := with_scene(beneath, with_changes({}, values)).get("param", {}).keys() - settings.param.keys():
        declared = read_parameters(settings)
        shown = choices.values_of(declared, LOOKS.get(settings.look, {}).get("param", {}), settings.param)
        for key in sorted(inherited):
            name = key.rpartition(".")[2]
            for layer, parameter in choices.addressed(key, declared).items():
                if shown[layer][name] or not parameter.is_file:
                    values["param"][f"{layer}.{name}"] = shown[layer][name]
    if "param" not in scene and with_scene(beneath, scene).get("param", {}) == settings.param:
        del values["param"]
    return {name: value for name, value in values.items() if value not in (None, {})}
