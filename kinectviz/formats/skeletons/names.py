"""Works out what a column holds from its name, in any case, spelling and order of words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from kinectviz.formats.skeletons.layouts import MEDIAPIPE_NAMES
from kinectviz.model.bodies import HANDS, Joint

JOINT_NAMES = [joint.name.lower() for joint in Joint]
AXES = ("x", "y", "z")
QUATERNION = ("qx", "qy", "qz", "qw")
FLOOR = ("floor_x", "floor_y", "floor_z", "floor_w")
_MAX_NAME_LENGTH = 120


class Slot(NamedTuple):
    """Names one value of a body: a joint's field, such as its `x` or `state`, or a field of the
    body, such as `id`.
    """

    field: str
    joint: Joint | None = None

    def __str__(self) -> str:
        return self.field if self.joint is None else f"{self.joint.name.lower()}_{self.field}"


TIME, FRAME, ID, JOINT, INDEX, TRACKED = map(Slot, ("time", "frame", "id", "joint", "index", "tracked"))


@dataclass(frozen=True)
class Meaning:
    """What a column's name says about its contents: which value of a body it holds (a `Slot`, such as the head's
    x), in what unit, and for which body or numbered joint.
    """

    slot: Slot
    unit: str | None = None
    prefix: str = ""
    """The words that were not understood, as `p1` in `P1_Head_X`."""
    joint_number: int | None = None
    is_sure: bool = True
    """False for a guess, which gives way to a sure meaning, as a column `id` does to a column `body_id`."""
    marker: str = ""
    """The whole label, if the number follows letters as in a lab's marker: `C7` in `C7_X`."""


def _synonyms(*groups: str) -> dict[str, str]:
    """Maps each word in each space-separated group to the first word of its group."""
    return {word: group.split()[0] for group in groups for word in group.split()}


_JOINTS = {frozenset(joint.name.lower().split("_")): joint for joint in Joint} | {
    frozenset(words.split()): joint
    for joint, names in {
        Joint.SPINE_BASE: ("hip mid", "pelvis", "spine bottom"),
        Joint.SPINE_MID: ("spine", "torso", "spine navel", "spine naval"),
        Joint.SPINE_SHOULDER: ("shoulder mid", "spine chest", "spine top"),
        Joint.HAND_TIP_LEFT: ("tip left",),
        Joint.HAND_TIP_RIGHT: ("tip right",),
    }.items()
    for words in names
}
_JOINT_WORDS = {word for words in _JOINTS for word in words}
_LENGTH_UNITS = _synonyms(
    "m meter meters metre metres",
    "cm centimeter centimeters centimetre centimetres",
    "mm millimeter millimeters millimetre millimetres",
)
_TIME_UNITS = _synonyms(
    "s sec secs second seconds",
    "ms msec millis millisecond milliseconds",
    "us usec micros microsecond microseconds",
    "ticks tick 100ns",
    "ns nsec nanos nanosecond nanoseconds",
)
_WORDS = (
    {word: word for word in (*_JOINT_WORDS, *AXES, "w", "tracking", "pose")}
    | _LENGTH_UNITS
    | _synonyms(
        "left l",
        "right r",
        "mid middle center centre",
        "state status",
        "confident confidence",
        "visibility vis v",
        "q quat quaternion orientation orient ori rotation rot",
        "filler position positions pos joint joints j type camera cam space point coord coordinate location in axis"
        " skeleton kinect world absolute 3d lm",
        "other depth color colour pixel px screen image vel velocity speed acc accel acceleration angle euler lean",
    )
)
_FIELDS = {
    frozenset(words.split()): field
    for field, spellings in {
        **{axis: (axis, f"pose {axis}") for axis in AXES},
        **{field: (f"q {field[1]}",) for field in QUATERNION},
        "state": ("state", "tracking", "tracking state"),
        "confident": ("confident",),
        "visibility": ("visibility", "pose visibility"),
        "pose": ("pose",),
    }.items()
    for words in spellings
}
_WORD = re.compile("|".join(sorted(_WORDS, key=len, reverse=True)))
_MARKER_WORD = re.compile("(?!j|kp|lm)[a-z]{1,2}|.*(?:markers?|mkr|unlabell?ed)")
_TIME_UNIT = f"(?:in)?(?P<unit>{'|'.join(_TIME_UNITS)})"
_TIME = re.compile(
    "(?:frame|body|bodyframe|relative|record|sensor|kinect|device|total|unix|utc|elapsed)?"
    f"(?:timestamp|time|stamp|datetime|date|elapsed|t|ts|(?=(?:sec|ms|milli|tick)))(?:{_TIME_UNIT})?"
)
_MEDIAPIPE_NUMBERS = {name.replace("_", ""): number for number, name in enumerate(MEDIAPIPE_NAMES)}
_MEDIAPIPE_NAME = re.compile("|".join(sorted(MEDIAPIPE_NAMES, key=len, reverse=True)).replace("_", " ?"))
_NUMBER = "(?:id|number|num|no|nr|index|idx)"
_WHOLE_NAMES = (
    (re.compile("(?:body)?tracking(?:body)?id|(?:body|skeleton)id"), Meaning(ID)),
    (re.compile("body(?:index|idx)"), Meaning(INDEX)),
    (re.compile(f"(?:body|skeleton|person|player|user){_NUMBER}?|id"), Meaning(ID, is_sure=False)),
    (re.compile(f"frames?(?:{_NUMBER}|count|counter)?"), Meaning(FRAME)),
    (re.compile("joint(?:name|type)"), Meaning(JOINT)),
    (re.compile(f"(?:joints?|landmark|keypoint)(?:{_NUMBER}|name)?"), Meaning(JOINT, is_sure=False)),
    (re.compile("(?:body)?(?:is)?tracked"), Meaning(TRACKED)),
    *((re.compile(f"floor(?:clip)?(?:plane)?{field[-1]}"), Meaning(Slot(field))) for field in FLOOR),
)


@lru_cache(maxsize=16384)
def squashed(name: str) -> str:
    """Returns only the name's letters and digits, in lower case, so that different spellings compare equal."""
    return "".join(_tokens(name))


@lru_cache(maxsize=16384)
def joint_named(name: str) -> Joint | None:
    """Returns the joint that a name such as `HandRight` or `r_hand` means, or None."""
    words, unknown = _words(name)
    return None if unknown else _JOINTS.get(frozenset(words - {"filler"}))


@lru_cache(maxsize=16384)
def meaning_of(name: str) -> Meaning | None:
    """Returns what a column with this name holds, or None if the name is not understood."""
    whole = squashed(name)
    if time := _TIME.fullmatch(whole):
        return Meaning(TIME, _TIME_UNITS.get(time["unit"]))
    for pattern, meaning in _WHOLE_NAMES:
        if pattern.fullmatch(whole):
            return meaning
    if "time" in whole and not re.search("delta|duration|start|zone", whole):
        return Meaning(TIME, _TIME_UNITS.get(_tokens(name)[-1]), is_sure=False)
    return _part_of_marker(name) or _part_of_joint(*_words(name))


def length_unit_named(name: str) -> str | None:
    """Returns "m", "cm" or "mm" for any spelling of that unit, or None."""
    return _LENGTH_UNITS.get(squashed(name))


def is_marker_label(name: str) -> bool:
    """Returns whether the name is a lab marker's label, such as C7, T10 or Marker3, whose number is
    not a joint's.
    """
    return _part_of_marker(f"{name} x") is not None


def _part_of_marker(name: str) -> Meaning | None:
    """Parses a column name that refers to a motion-capture skin marker, such as `C7_X`. Returns the column's
    meaning, or None for any other name.
    """
    tokens = _tokens(name)
    place = max((at for at, token in enumerate(tokens) if token.isdecimal()), default=0)
    if not place or not _MARKER_WORD.fullmatch(word := tokens[place - 1]):
        return None
    rest = _part_of_joint(*_words(" ".join(tokens[: place - 1] + tokens[place:])))
    if rest is None or rest.joint_number is None:
        return None
    return replace(rest, prefix=rest.prefix + word, marker=f"{word.upper()}{tokens[place]}")


def _part_of_joint(words: set[str], unknown: list[str]) -> Meaning | None:
    """Returns the meaning of a column name such as `hand_left_x` or `joint3_y`, or None if it names no joint field.
    The name comes already split into its known `words` and its `unknown` tokens.
    """
    joint = _JOINTS.get(frozenset(words & _JOINT_WORDS))
    unit = min(words & {"m", "cm", "mm"}, default=None)
    field = _FIELDS.get(frozenset(words - _JOINT_WORDS - {"filler", unit or ""}))
    if field is None or (joint is None and words & _JOINT_WORDS) or (field == "pose" and joint not in HANDS):
        return None
    number = int(unknown.pop()) if joint is None and unknown and unknown[-1].isdecimal() else None
    return Meaning(Slot(field, joint), unit, "".join(unknown), number, field != "state" or "tracking" in words)


def are_azure_names(names: Iterable[str]) -> bool:
    """Returns whether these joint names are Azure Kinect's, which is the only skeleton with a navel."""
    return any("navel" in squashed(name) or "spinenaval" in squashed(name) for name in names)


def are_mediapipe_names(names: Iterable[str]) -> bool:
    """Returns whether these names include a landmark that only MediaPipe's pose model has."""
    return any("eyeinner" in squashed(name) or "footindex" in squashed(name) for name in names)


def with_mediapipe_number(name: str) -> str:
    """Returns a column's name with MediaPipe's number in place of its landmark: `joint15 x` for `LEFT_WRIST_x`."""
    return _MEDIAPIPE_NAME.sub(
        lambda found: f" joint{_MEDIAPIPE_NUMBERS[squashed(found[0])]} ", " ".join(_tokens(name)), 1
    )


def mediapipe_number(name: str) -> int | None:
    """Returns the number of the MediaPipe landmark with this name, or None."""
    return _MEDIAPIPE_NUMBERS.get(squashed(name).removeprefix("poselandmark"))


def _tokens(name: str) -> list[str]:
    """Splits a name into lowercase words and numbers, at punctuation and at changes of case."""
    plain = unicodedata.normalize("NFKC", name[:_MAX_NAME_LENGTH]).replace("\N{GREEK SMALL LETTER MU}", "u")
    plain = re.sub(
        r"(?i)(?<=\w)[ _.(]+(?:c|conf|confidence[ _]?level)\W*$", " confidence", plain.replace("K4ABT_", "")
    )
    return re.findall(r"3d\b|100ns|\d+|[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", plain).lower())


def _words(name: str) -> tuple[set[str], list[str]]:
    """Returns the known words in a name, in their standard spelling, and a list of the unknown tokens.

    Known words are found even where they are run together.
    """
    words: set[str] = set()
    unknown = []
    for token in _tokens(name):
        pieces = _WORD.findall(token)
        if "".join(pieces) == token:
            words.update(_WORDS[piece] for piece in pieces)
        else:
            unknown.append(token)
    return words, unknown
