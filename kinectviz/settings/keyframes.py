"""Defines the `keyframes` setting, which says where the camera is at given times."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NotRequired, TypedDict, cast

from kinectviz.model.errors import suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.kinds import Choice, Number, Numbers, ValueType

FIXED_CAMERAS = ("above", "projector")
"""The presets that line the picture up with the room. They cannot orbit, or be a keyframe."""
MOVABLE_CAMERAS = ("sensor", "top", "side")
CAMERA_PRESETS = (*MOVABLE_CAMERAS, *FIXED_CAMERAS)
CAMERA = Numbers(("YAW", "PITCH", "DISTANCE", "X", "Y", "Z"), -1000, 1000, CAMERA_PRESETS)
FIELD_OF_VIEW = Number(5, 150, "DEGREES")
EASINGS = ("smooth", "linear", "in", "out", "in-out", "hold")
MAX_KEYFRAMES = 1000

_FIELDS = {
    "time": Number(0, MAX_SECONDS),
    "camera": replace(CAMERA, presets=MOVABLE_CAMERAS),
    "fov": FIELD_OF_VIEW,
    "ease": Choice(EASINGS),
}


class Keyframe(TypedDict):
    """One keyframe of the virtual camera's path: its pose at a given time, and optionally its field of view and
    easing.
    """

    time: float
    """Seconds after the source's first set."""
    camera: str | tuple[float, ...]
    fov: NotRequired[float]
    ease: NotRequired[str]
    """How the camera moves from this keyframe to the next."""


class Keyframes(ValueType):
    """The type of a list of keyframes, which is stored in the order of their times."""

    metavar = "TIME:CAMERA[:EASE[:FOV]];..."

    def parse(self, value: Any) -> tuple[Keyframe, ...]:
        if isinstance(value, str):
            names = ("time", "camera", "ease", "fov")
            value = [dict(zip(names, each.split(":", 3), strict=False)) for each in value.split(";") if each]
        if not isinstance(value, list | tuple) or len(value) > MAX_KEYFRAMES:
            raise ValueError(f"must be a list of up to {MAX_KEYFRAMES} tables, each with a time and a camera.")
        keyframes = sorted((_keyframe(each, number) for number, each in enumerate(value, 1)), key=_time_of)
        for earlier, later in pairwise(map(_time_of, keyframes)):
            if earlier == later:
                raise ValueError(f"has two at {later:g} s. Remove one; for a cut, let the one before it hold.")
        return tuple(keyframes)


def _time_of(keyframe: Keyframe) -> float:
    return keyframe["time"]


def _keyframe(given: Any, number: int) -> Keyframe:
    """Returns one checked keyframe. `number` is its place in the list, for error messages."""
    if not isinstance(given, Mapping):
        raise ValueError(f"number {number} must be a table with a time and a camera, not {given!r}.")
    keyframe = {}
    for name, value in given.items():
        if name not in _FIELDS:
            raise ValueError(f"number {number} cannot have '{name}'. {suggestion(str(name), _FIELDS)}")
        try:
            keyframe[name] = _FIELDS[name].parse(value)
        except ValueError as error:
            raise ValueError(f"number {number}: {name} {error}") from None
    if not {"time", "camera"} <= keyframe.keys():
        raise ValueError(f"number {number} needs both a time and a camera.")
    return cast(Keyframe, keyframe)
