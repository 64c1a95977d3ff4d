"""Declares the settings that change other settings as a piece goes on: sound, keyframes, `follow` and scenes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypedDict, TypeVar, cast

from kinectviz.model.bodies import JOINT_NAMES
from kinectviz.model.errors import suggestion
from kinectviz.model.hands import HAND_POINT_NAMES
from kinectviz.model.limits import MAX_PLAYERS, MAX_SECONDS
from kinectviz.settings.declared import SettingsGroup, flag_name, setting
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.keyframes import ValueKeyframe, parse_keyframes
from kinectviz.settings.kinds import Choice, Color, Number, Numbers, Text, ValueType
from kinectviz.settings.layers import Parameters, plain_value
from kinectviz.settings.tracking import TrackingOptions

PLAYABLE = {**RenderSettings.declarations(), **TrackingOptions.declarations()}
"""The declarations of the settings that a scene, an OSC message or a MIDI control may set."""
ANIMATED = {
    name: each.kind
    for name, each in PLAYABLE.items()
    if isinstance(each.kind, Number | Numbers | Color) and name != "camera"  # which has keyframes of its own
}
"""The types of the settings that the `animate` setting may give keyframes, by name."""
MAX_ANIMATED = 256
PARAM = "param."
BANDS = 8
SOUNDS = ("level", "beat", "bass", "mid", "treble", *(f"band{number + 1}" for number in range(BANDS)))
JOINT_RANGES = {"x": (-1.0, 1.0), "y": (-1.0, 1.0), "z": (1.0, 4.0), "speed": (0.0, 3.0)}
PINCHES = ("pinch", "pinch_left", "pinch_right")
FINGERTIPS = tuple(
    name + side for name in HAND_POINT_NAMES if name.endswith("_tip") for side in ("", "_left", "_right")
)
MEASURE_RANGES = {
    **dict.fromkeys(JOINT_NAMES, JOINT_RANGES),
    **{tip: {axis: JOINT_RANGES[axis] for axis in "xyz"} for tip in FINGERTIPS},
    "blob": {"x": (0.0, 1.0), "y": (0.0, 1.0), "height": (0.0, 2.5), "speed": (0.0, 3.0)},
    "touch": {"x": (0.0, 1.0), "y": (0.0, 1.0)},
}
"""For each thing whose place a rule can follow, its measures with their usual ranges."""

Rule = TypedDict(
    "Rule",
    {"from": str, "to": tuple[Any, Any], "range": tuple[float, float], "smooth": float, "player": int},
    total=False,
)

_Parsed = TypeVar("_Parsed")
_FIELDS = {
    "range": Numbers(("LOW", "HIGH"), -100, 100),
    "smooth": Number(0, 60),
    "player": Number(1, MAX_PLAYERS, whole=True),
}
_MEASURED = Choice(
    tuple(MEASURE_RANGES), {name.replace("_", gap): name for name in MEASURE_RANGES for gap in ("-", "")}
)


class Follow(ValueType):
    """The value type of the `follow` setting, a table of rules that let sound or people drive other settings.

    Each key is the name of the driven setting, or `param.NAME` for an effect's parameter.
    """

    metavar = "NAME=FROM[:LOW:HIGH]"
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, Rule]:
        return dict(_by_target(_entries(value), _rule))


def _entries(value: Any, prefix: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yields (name of the driven setting, the rule's unchecked fields) for each rule in a `follow` value.

    The value is a flag's text or a TOML table. TOML nests a name such as `param.size`, so its parts are joined
    again.
    """
    if not isinstance(value, Mapping):
        texts = value if isinstance(value, list | tuple) else str(value).split(";")
        value = dict(str(text).strip().partition("=")[::2] for text in texts)
    for name, given in value.items():
        if not isinstance(given, Mapping):
            signal, *ends = str(given).split(":")
            yield f"{prefix}{name}", {"from": signal} | ({"to": ends} if ends else {})
        elif "from" in given or not f"{prefix}{name}.".startswith(PARAM):
            yield f"{prefix}{name}", given
        else:
            yield from _entries(given, f"{prefix}{name}.")


def _rule(target: str, given: Mapping[str, Any]) -> Rule:
    """Checks and returns the `follow` rule that is to drive the setting or effect parameter `target`.

    Raises ValueError if a rule cannot drive that setting, or if a field of the rule is unknown or invalid.
    """
    kind = PLAYABLE[target].kind if target in PLAYABLE else None
    if not target.startswith(PARAM) and not isinstance(kind, Number | Numbers | Color):
        numbers = (flag_name(name) for name, each in PLAYABLE.items() if isinstance(each.kind, Number))
        raise ValueError(f"only a number, a color or param.NAME can follow. {suggestion(target, numbers)}")
    rule: dict[str, Any] = {"from": _signal(str(given.get("from", "")))}
    for key in given.keys() - {"from", "to"}:
        if key not in _FIELDS:
            raise ValueError(f"there is no key '{key}'. {suggestion(key, ['from', 'to', *_FIELDS])}")
        try:
            rule[key] = _FIELDS[key].parse(given[key])
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    if "range" in rule and rule["range"][0] == rule["range"][1]:
        raise ValueError("its range needs two different numbers.")
    if "to" in given or isinstance(kind, Numbers | Color):
        ends = given.get("to")
        if not isinstance(ends, list | tuple) or len(ends) != 2:
            raise ValueError("give the two values to move between, as in to = [0, 1].")
        low, high = rule["to"] = tuple(
            kind.parse(end) if kind else Parameters().parse({target: end})[target] for end in ends
        )
        if isinstance(low, str | bool) or type(low) is not type(high):
            raise ValueError("it can move only between two numbers, or two lists of them.")
    return cast(Rule, rule)


def _signal(name: str) -> str:
    """Returns the standard spelling of the input that drives a `follow` rule, or raises ValueError if it is
    unknown.

    The input is a measure of sound such as `bass`, the count `people`, a pinch, or a measure of a joint, a
    fingertip, a blob or a touch, such as `hand_right.y`.
    """
    thing, dot, measure = name.strip().lower().replace("-", "_").partition(".")
    if dot:
        thing = _MEASURED.parse(thing)
        return f"{thing}.{Choice(tuple(MEASURE_RANGES[thing])).parse(measure)}"
    if thing not in (known := (*SOUNDS, "people", *PINCHES)):
        examples = [*known, "hand_right.y", "index_tip.x", "blob.x", "touch.x"]
        raise ValueError(f"it cannot follow '{name}'. {suggestion(name, examples)}")
    return thing


class Animation(ValueType):
    """The value type of the `animate` setting, a table of keyframes for numbers and colors.

    Each key is the name of a setting, or `param.NAME` for an effect's parameter.
    """

    metavar = "NAME=TIME:VALUE[:EASE];..."
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, tuple[ValueKeyframe, ...]]:
        tracks = {}
        for target, keyframes in _by_target(_tracks(value), _value_keyframes):
            tracks[target] = keyframes
            if len(tracks) > MAX_ANIMATED:
                raise ValueError(f"may give keyframes to up to {MAX_ANIMATED} values.")
        return tracks


def _by_target(
    entries: Iterable[tuple[str, Any]], parse: Callable[[str, Any], _Parsed]
) -> Iterator[tuple[str, _Parsed]]:
    """Yields (a setting or parameter, what `parse` makes of its value) for each (name as typed, value) entry.

    A ValueError from `parse` is raised again with that name before it.
    """
    for name, given in entries:
        target = name if name.startswith(PARAM) else name.replace("-", "_")
        try:
            yield target, parse(target, given)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def _tracks(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields (name of a setting or parameter, its unchecked keyframes) for each entry in an `animate` value.

    The value is the text of one flag, a list of such texts, or a TOML table, which nests a name with dots.
    """
    if not isinstance(value, Mapping):
        texts = value if isinstance(value, list | tuple) else [value]
        value = dict(str(text).partition("=")[::2] for text in texts)
    for name, given in value.items():
        key = f"{prefix}{name}".strip()
        if isinstance(given, Mapping) and "time" not in given and f"{key}.".startswith(PARAM):
            yield from _tracks(given, f"{key}.")
        else:
            yield key, given


def _value_keyframes(target: str, given: Any) -> tuple[ValueKeyframe, ...]:
    """Returns the checked keyframes of the setting or effect parameter `target`, or raises ValueError."""
    if target == "camera":
        raise ValueError("the camera has keyframes of its own. Give them as --keyframes.")
    if not target.startswith(PARAM) and target not in ANIMATED:
        advice = suggestion(target, map(flag_name, ANIMATED))
        raise ValueError(f"only a number, a color or param.NAME can have keyframes. {advice}")

    def number_or_color(value: Any) -> Any:
        parsed = ANIMATED[target].parse(value) if target in ANIMATED else plain_value(target, value)
        if isinstance(parsed, str | bool):
            raise ValueError(f"must be a number or a color, not {value!r}.")
        return parsed

    keyframes = parse_keyframes(given, {"value": number_or_color})
    if not keyframes:
        raise ValueError("give at least one keyframe, with a time and a value.")
    if len({len(each["value"]) if isinstance(each["value"], tuple) else 1 for each in keyframes}) > 1:
        raise ValueError("every keyframe's value needs as many numbers as the others have.")
    return keyframes


def is_sound_file(name: str) -> bool:
    """Returns whether `--audio` names a file. The name of an audio input has no extension."""
    stem, _, extension = name.rpartition(".")
    return bool(stem) and extension.isalnum() and extension[0].isalpha() and len(extension) <= 4


class SoundSource(Text):
    """The type of `--audio`: the name of an input, or the path of a file."""

    def with_paths(self, value: Any, change: Callable[[str], str]) -> Any:
        return change(value) if is_sound_file(value) else value


class CueOptions(SettingsGroup):
    """The settings for the sound input, for keyframes, for `follow` rules and for scenes.

    A `follow` rule lets sound or people drive a setting. A scene is a named group of settings to fade to.
    """

    audio: str | None = setting(
        None, SoundSource("INPUT|FILE"), "the sound to follow: default, part of an input's name, or a file"
    )
    audio_gain: float = setting(0.0, Number(-40, 40, "DB"), "makes that sound count as louder, in decibels")
    audio_offset: float = setting(
        0.0, Number(-MAX_SECONDS, MAX_SECONDS, "SECONDS"), "the time in the source at which a sound file begins"
    )
    animate: dict[str, tuple[ValueKeyframe, ...]] = setting(
        {}, Animation(), "gives a number or a color keyframes, as in 'dim=0:1;2:0'"
    )
    follow: dict[str, Rule] = setting({}, Follow(), "lets a number follow sound or people, as in dim=level:0.8:0")
    scene: str | None = setting(None, Text("NAME"), "the scene to begin with (default: the file's first)")
    fade: float = setting(2.0, Number(0, 600, "SECONDS"), "how long a change of scene takes")
    script: str | None = setting(
        None, Text("FILE.py", is_path=True), "run its on_frame(show, frames) before each picture"
    )
