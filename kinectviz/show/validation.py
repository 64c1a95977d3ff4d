"""Checks a whole piece without drawing it, so that a mistake shows now and not when its scene is reached."""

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
from kinectviz.settings.layers import effect_names
from kinectviz.show.scenes import overlaid


def check_piece(values: Mapping[str, Any]) -> None:
    scenes, cues = values.get("scenes", {}), CueOptions.of(values)
    if cues.scene is not None and cues.scene not in scenes:
        raise KinectVizError(f"There is no scene '{cues.scene}'. {suggestion(cues.scene, scenes)}")
    offered: dict[str, Parameter] = {}
    tables: dict[str, Mapping[str, Any]] = {name: scene.values for name, scene in scenes.items()} or {"": {}}
    read_once = cache(_parameters_of)  # scenes share their effects
    for name, own in tables.items():
        try:
            settings = RenderSettings.of(overlaid(values, own))
            parameters = _check_settings(settings, declared_by(settings, read_once))
            _check_rules(own.get("follow", {}), parameters)
        except KinectVizError as error:
            raise KinectVizError(f"[scenes.{name}] {error}" if name else str(error)) from None
        offered |= parameters
    _check_rules(cues.follow, offered)
    for key in RenderSettings.of(values).param.keys() - offered.keys() if scenes else ():
        raise KinectVizError(f"No scene has an effect with the parameter '{key}'. {suggestion(key, offered)}")


def follows_sound(values: Mapping[str, Any]) -> bool:
    tables = [values, *(scene.values for scene in values.get("scenes", {}).values())]
    return any(rule["from"] in SOUNDS for table in tables for rule in CueOptions.of(table).follow.values())


def _parameters_of(effect: str) -> dict[str, Parameter]:
    return EffectFile(effect_path(effect), lambda _: None).parameters


def declared_by(
    settings: RenderSettings, read: Callable[[str], dict[str, Parameter]] = _parameters_of
) -> choices.Declarations:
    sources = effect_names(settings.effect)
    return dict(zip(choices.layer_names(sources), map(read, sources), strict=True))


def by_key(declared: choices.Declarations) -> dict[str, Parameter]:
    """Under NAME and under LAYER.NAME."""
    return {
        key: parameter
        for layer, own in declared.items()
        for name, parameter in own.items()
        for key in (name, f"{layer}.{name}")
    }


def _check_settings(settings: RenderSettings, declared: choices.Declarations) -> dict[str, Parameter]:
    picture_from_screen(settings)
    if settings.is_given("near") and settings.is_given("far") and settings.near >= settings.far:
        raise KinectVizError(f"near ({settings.near:g} m) must be less than far ({settings.far:g} m).")
    for key, value in settings.param.items() if declared else ():
        choices.check(key, value, declared)
    return by_key(declared)


def _check_rules(rules: Mapping[str, Rule], parameters: Mapping[str, Parameter]) -> None:
    for target, rule in rules.items():
        if (name := target.removeprefix(PARAM)) == target:
            continue
        if name not in parameters:
            raise KinectVizError(f"follow: no effect has a parameter '{name}'. {suggestion(name, parameters)}")
        if any(parameters[name].fitted(end) is None for end in rule.get("to", ())):
            raise KinectVizError(f"follow: each end of {name} must be {parameters[name].wanted}.")
