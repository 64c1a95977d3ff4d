"""Checks that settings work together, without a GPU, so that a mistake shows at once and not when it is reached.

A single value is checked by its setting's type. What depends on the GPU is checked by `Compositor.apply_settings`.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects import choices
from kinectviz.render.effects.layers import parameters_of
from kinectviz.render.effects.parameters import Parameter
from kinectviz.render.passes.projector import picture_from_screen
from kinectviz.settings.conditions import BEAT, in_lower_case
from kinectviz.settings.cues import PARAM, SOUNDS, CueOptions, Rule
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names, layer_names
from kinectviz.settings.stack import with_scene
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.settings.triggers import NEXT_SCENE, Trigger
from kinectviz.show.inputs.sound import SoundFile
from kinectviz.tracking.gestures.library import gesture_names


def check_settings(settings: RenderSettings) -> None:
    """Raises KinectVizError if the depth range is empty, or if the corner pin outlines no convex shape."""
    picture_from_screen(settings)
    if settings.is_given("near") and settings.is_given("far") and settings.near >= settings.far:
        raise KinectVizError(f"--near ({settings.near:g} m) must be less than --far ({settings.far:g} m).")


def check_piece(values: Mapping[str, Any]) -> None:
    """Raises KinectVizError if any scene, trigger, effect parameter or `follow` rule cannot work."""
    scenes, cues = values.get("scenes", {}), CueOptions.of(values)
    if cues.scene is not None and cues.scene not in scenes:
        raise KinectVizError(f"There is no scene '{cues.scene}'. {suggestion(cues.scene, scenes)}")
    base = RenderSettings.of(values).given()
    offered: dict[str, Parameter] = {}
    tables: dict[str, Mapping[str, Any]] = {name: scene.values for name, scene in scenes.items()} or {"": {}}
    read_once = cache(parameters_of)  # scenes share their effects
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
    _check_conditions(values)
    for name, trigger in values.get("triggers", {}).items():
        try:
            _check_actions(trigger, values, read_once)
        except KinectVizError as error:
            raise error.prefixed(f"[triggers.{name}]") from None
    unused = [key for key in base.get("param", {}) if key not in offered]
    if scenes and unused:
        key = unused[0]
        raise KinectVizError(f"No scene has an effect with the parameter '{key}'. {suggestion(key, offered)}")


def offered_parameters(values: Mapping[str, Any]) -> set[str]:
    """Returns the keys, as NAME and as LAYER.NAME, of the parameters that a show's layers have, in any scene."""
    base, read_once = RenderSettings.of(values).given(), cache(parameters_of)
    tables = [scene.values for scene in values["scenes"].values()]
    pictures = (RenderSettings.of(with_scene(base, own)) for own in tables or [{}])
    return {key for settings in pictures for key in parameters_by_key(read_parameters(settings, read_once))}


def _check_conditions(values: Mapping[str, Any]) -> None:
    """Raises KinectVizError if a scene or a trigger waits for a gesture, a region or a zone that does not exist."""
    tables = [values, *(each.values for key in ("scenes", "triggers") for each in values.get(key, {}).values())]
    gestures = {in_lower_case(name) for table in tables for name in gesture_names(TrackingOptions.of(table))}
    for heading in ("scenes", "triggers"):
        for name, listener in values.get(heading, {}).items():
            try:
                listener.on.check_names(sorted(gestures), values.get("regions", {}), values.get("zones", {}))
            except KinectVizError as error:
                raise error.prefixed(f"[{heading}.{name}]") from None


def _check_actions(
    trigger: Trigger, values: Mapping[str, Any], read: Callable[[str], dict[str, Parameter]]
) -> None:
    """Raises KinectVizError if a trigger names a scene or a sound that does not exist, or if its settings work in
    none of the scenes in which it can set them. `read` returns an effect's parameters.
    """
    scenes = values.get("scenes", {})
    chosen = [] if trigger.scene is None or (scenes and trigger.scene == NEXT_SCENE) else [trigger.scene]
    for name in (*chosen, *trigger.during):
        if name not in scenes:
            raise KinectVizError(f"names '{name}', which is not in [scenes]. {suggestion(name, scenes)}")
    if trigger.osc is not None and trigger.osc_to is None and values.get("osc") is None:
        raise KinectVizError("has nowhere to send its OSC message. Add osc-to = '127.0.0.1:9000'.")
    if trigger.sound is not None:
        SoundFile(trigger.sound, gain_db=0.0).close()
    base = RenderSettings.of(values).given()
    refusals = []
    for own in [scenes[name].values for name in chosen or trigger.during or scenes] or [{}]:
        try:
            settings = RenderSettings.of(with_scene(with_scene(base, own), trigger.values))
            check_settings(settings)
            declared = read_parameters(settings, read)
            for key, value in trigger.values.get("param", {}).items():
                choices.check(key, value, declared)
        except KinectVizError as error:
            refusals.append(error)
        else:
            return
    raise refusals[0]


def follows_sound(values: Mapping[str, Any]) -> bool:
    """Returns whether a scene, a trigger or any `follow` rule listens to sound."""
    if any(BEAT in each.on.names for key in ("scenes", "triggers") for each in values.get(key, {}).values()):
        return True
    tables = [values, *(scene.values for scene in values.get("scenes", {}).values())]
    return any(rule["from"] in SOUNDS for table in tables for rule in CueOptions.of(table).follow.values())


def read_parameters(
    settings: RenderSettings, read: Callable[[str], dict[str, Parameter]] = parameters_of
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
