"""Gives the values that the keyframes of the `animate` setting have at a time."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.easing import value_at
from kinectviz.render.effects.parameters import VECTOR_LENGTHS, Parameter
from kinectviz.settings.cues import PARAM, PLAYABLE, CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.keyframes import ValueKeyframe
from kinectviz.settings.kinds import Number
from kinectviz.settings.stack import with_scene
from kinectviz.show.validation import parameters_by_key, read_parameters

log = logging.getLogger(__name__)


def can_animate(parameter: Parameter) -> bool:
    """Returns whether an effect's parameter can have keyframes, which a number, a vector or a color can."""
    return parameter.kind in ("float", "int", *VECTOR_LENGTHS)


def setting_at(name: str, keyframes: Sequence[ValueKeyframe], seconds: float) -> Any:
    """Returns the value that keyframes give the setting `name`, this many seconds into the source."""
    kind: Any = PLAYABLE[name].kind
    low, high = getattr(kind, "low", 0.0), getattr(kind, "high", 1.0)  # a color declares no range
    return _within(keyframes, seconds, low, high, isinstance(kind, Number) and kind.whole)


def parameter_at(parameter: Parameter, keyframes: Sequence[ValueKeyframe], seconds: float) -> Any:
    """Returns the value that keyframes give an effect's parameter, this many seconds into the source.

    The value is kept within the parameter's range. It is None if the parameter takes another kind of value.
    """
    if not can_animate(parameter):
        return None
    return parameter.fitted(_within(keyframes, seconds, parameter.low, parameter.high, parameter.kind == "int"))


def _addressed(target: str, parameters: Mapping[str, Parameter]) -> dict[str, Parameter]:
    """Returns, by LAYER.NAME, those of the parameters that `param.NAME` or `param.LAYER.NAME` stands for."""
    key = target.removeprefix(PARAM)
    return {each: found for each, found in parameters.items() if "." in each and key in (each, each.split(".")[-1])}


def warn_of_idle_keyframes(values: Mapping[str, Any]) -> None:
    """Warns of keyframes that fit no parameter of any scene's effects, or that leave a parameter's range.

    Such keyframes are no error, because a file must still open after one of its layers has been removed.
    """
    tracks = {name: each for name, each in CueOptions.of(values).animate.items() if name.startswith(PARAM)}
    if not tracks:
        return
    base = RenderSettings.of(values).given()
    offered: dict[str, Parameter] = {}
    for own in [scene.values for scene in values.get("scenes", {}).values()] or [{}]:
        try:
            offered |= parameters_by_key(read_parameters(RenderSettings.of(with_scene(base, own))))
        except KinectVizError:  # an effect that cannot be read is reported when it is drawn
            return
    for target, keyframes in tracks.items():
        addressed = _addressed(target, offered)
        if not addressed:
            advice = suggestion(target.removeprefix(PARAM), offered) if offered else "Choose an effect."
            log.warning("The keyframes of %s do nothing, as no layer has that parameter. %s", target, advice)
        for key, parameter in addressed.items():
            if not can_animate(parameter) or any(parameter.fitted(each["value"]) is None for each in keyframes):
                log.warning("Not all keyframes of %s can be followed, as it must be %s.", key, parameter.wanted)


def _within(keyframes: Sequence[ValueKeyframe], seconds: float, low: float, high: float, is_whole: bool) -> Any:
    """Returns the number or the tuple of numbers that keyframes give at a time, limited to a range."""
    value = value_at(keyframes, seconds, lambda keyframe: keyframe["value"]).clip(low, high)
    if value.ndim:
        return tuple(value.tolist())
    return round(float(value)) if is_whole else float(value)
