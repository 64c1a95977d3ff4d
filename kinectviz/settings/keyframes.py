"""Defines keyframes, which say where the camera is, or what a number or a color is, at given times."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter
from typing import Any, NotRequired, TypedDict

from kinectviz.model.errors import suggestion
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.settings.kinds import Choice, Number, Numbers, ValueType

FIXED_CAMERAS = ("above", "projector")
"""The presets that line the picture up with the room. They cannot orbit, or be a keyframe."""
MOVABLE_CAMERAS = ("sensor", "angled", "top", "side")
CAMERA_PRESETS = (*MOVABLE_CAMERAS, *FIXED_CAMERAS)
CAMERA = Numbers(("YAW", "PITCH", "DISTANCE", "X", "Y", "Z"), -1000, 1000, CAMERA_PRESETS)
FIELD_OF_VIEW = Number(5, 150, "DEGREES")
EASINGS = ("smooth", "linear", "in", "out", "in-out", "hold")
MAX_KEYFRAMES = 1000

_TIME = Number(0, MAX_SECONDS)
_TIME_OF = itemgetter("time")
_MOVABLE_CAMERA = replace(CAMERA, presets=MOVABLE_CAMERAS)
_Fields = Mapping[str, Callable[[Any], Any]]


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


class ValueKeyframe(TypedDict):
    """One keyframe of a number or a color: its value at a given time, and optionally its easing."""

    time: float
    """Seconds after the source's first set."""
    value: float | tuple[float, ...]
    ease: NotRequired[str]
    """How the value moves from this keyframe to the next."""


class Keyframes(ValueType):
    """The type of a list of the camera's keyframes, which is stored in the order of their times."""

    metavar = "TIME:CAMERA[:EASE[:FOV]];..."

    def parse(self, value: Any) -> tuple[Keyframe, ...]:
        return parse_keyframes(value, {"camera": _MOVABLE_CAMERA.parse, "fov": FIELD_OF_VIEW.parse})


def parse_keyframes(value: Any, own_fields: _Fields) -> tuple[Any, ...]:
    """Returns checked keyframes in the order of their times, from a list of tables or from a flag's text.

    `own_fields` has the parser of each key other than `time` and `ease`. Every keyframe needs the first of them.
    """
    needed, *optional = own_fields
    fields = {"time": _TIME.parse, **own_fields, "ease": Choice(EASINGS).parse}
    if isinstance(value, str):
        names = ("time", needed, "ease", *optional)
        texts = filter(None, value.split(";"))
        value = [dict(zip(names, each.split(":", len(names) - 1), strict=False)) for each in texts]
    if not isinstance(value, list | tuple) or len(value) > MAX_KEYFRAMES:
        raise ValueError(f"must be a list of up to {MAX_KEYFRAMES} tables, each with a time and a {needed}.")
    checked = (_keyframe(each, number, fields, needed) for number, each in enumerate(value, 1))
    keyframes = sorted(checked, key=_TIME_OF)
    for earlier, later in pairwise(map(_TIME_OF, keyframes)):
        if earlier == later:
            raise ValueError(f"has two at {later:g} s. Remove one; for a cut, let the one before it hold.")
    return tuple(keyframes)


def _keyframe(given: Any, number: int, fields: _Fields, needed: str) -> dict[str, Any]:
    """Returns one checked keyframe. `number` is its place in the list, for error messages."""
    if not isinstance(given, Mapping):
        raise ValueError(f"number {number} must be a table with a time and a {needed}, not {given!r}.")
    keyframe = {}
    for name, value in given.items():
        if name not in fields:
            raise ValueError(f"number {number} cannot have '{name}'. {suggestion(str(name), fields)}")
        try:
            keyframe[name] = fields[name](value)
        except ValueError as error:
            raise ValueError(f"number {number}: {name} {error}") from None
    if not {"time", needed} <= keyframe.keys():
        raise ValueError(f"number {number} needs both a time and a {needed}.")
    return keyframe
