"""Checks that settings work together, without a GPU, so that a mistake shows at once and not when it is reached.

A single value is checked by its setting's type. What depends on the GPU is checked by `Compositor.apply_settings`.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects import choices
from kinectviz.render.effects.effect_file import EffectFile, effect_path
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.passes.projector import picture_from_screen
from kinectviz.settings.cues import PARAM, SOUNDS, CueOptions, Rule
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names, layer_names
from kinectviz.settings.stack import with_scene


def check_settings(settings: RenderSettings) -> None:
    """Raises KinectVizError if the depth range is empty, or if the corner pin outlines no convex shape."""
    picture_from_screen(settings)
    if settings.is_given("near") and settings.is_given("far") and settings.near >= settings.far:
        raise KinectVizError(f"--near ({settings.near:g} m) must be less than --far ({settings.far:g} m).")


def check_piece(values: Mapping[str, Any]) -> None:
    """Raises KinectVizError if any scene's settings, effects, parameters or `follow` rules cannot work."""
    scenes, cues = values.get("scenes", {}), CueOptions.of(values)
    if cues.scene is not None and cues.scene not in scenes:
        raise KinectVizError(f"There is no scene '{cues.scene}'. {suggestion(cues.scene, scenes)}")
    base = RenderSettings.of(values).given()
    offered: dict[str, Parameter] = {}
    tables: dict[str, Mapping[str, Any]] = {name: scene.values for name, scene in scenes.items()} or {"": {}}
    read_once = cache(_parameters_of)  # scenes share their effects
    for name, own in tables.items():
        try:
            settings = RenderSettings.of(with_scene(base, own))
            check_settings(settings)
            declared = read_parameters(settings, read_once)
            if declared:
                for key, value in settings.param.items():
                    choices.check(key, value, declared)
            parameters = parameters_by_key(declared)
            _check_rules(own.get("follow", {}), parameters)
        except KinectVizError as error:
            raise (error.prefixed(f"[scenes.{name}]") if name else error) from None
        offered |= parameters
    _check_rules(cues.follow, offered)
    unused = [key for key in base.get("param", {}) if key not in offered]
    if scenes and unused:
        key = unused[0]
        raise KinectVizError(f"No scene has an effect with the parameter '{key}'. {suggestion(key, offered)}")


def follows_sound(values: Mapping[str, Any]) -> bool:
    """Returns whether a `follow` rule, at the top or in any scene, listens to sound."""
    tables = [values, *(scene.values for scene in values.get("scenes", {}).values())]
    return any(rule["from"] in SOUNDS for table in tables for rule in CueOptions.of(table).follow.values())


def _parameters_of(effect: str) -> dict[str, Parameter]:
    return EffectFile(effect_path(effect), lambda _: None).parameters


def read_parameters(
    settings: RenderSettings, read: Callable[[str], dict[str, Parameter]] = _parameters_of
) -> choices.Declarations:
    """Returns the parameters that the settings' effects declare in their files, by the name of each layer."""
    sources = effect_names(settings.effect)
    return dict(zip(layer_names(sources), map(read, sources), strict=True))


def parameters_by_key(declared: choices.Declarations) -> dict[str, Parameter]:
    """Returns the layers' parameters in one table, each under both NAME and LAYER.NAME."""
    return {
        key: parameter
        for layer, own in declared.items()
        for name, parameter in own.items()
        for key in (name, f"{layer}.{name}")
    }


def _check_rules(rules: Mapping[str, Rule], parameters: Mapping[str, Parameter]) -> None:
    """Raises KinectVizError if a `follow` rule drives an unknown effect parameter, or would drive one out of its
    range.
    """
    for target, rule in rules.items():
        if not target.startswith(PARAM):
            continue
        name = target.removeprefix(PARAM)
        if name not in parameters:
            raise KinectVizError(f"follow: no effect has a parameter '{name}'. {suggestion(name, parameters)}")
        if any(parameters[name].fitted(end) is None for end in rule.get("to", ())):
            raise KinectVizError(f"follow: each end of {name} must be {parameters[name].wanted}.")
