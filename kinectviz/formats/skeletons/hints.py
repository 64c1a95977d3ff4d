"""Parses the `--columns` option, whose `key=value` pairs tell a reader what a skeleton file leaves open."""

import re
from dataclasses import dataclass, field

from kinectviz.formats.skeletons.layouts import ORDERS
from kinectviz.formats.skeletons.names import AXES, QUATERNION, Slot, meaning_of, squashed
from kinectviz.model.errors import KinectVizError, suggestion

METERS_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ticks": 100, "ns": 1, "days": 86_400 * 10**9}
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
SKIPPED = "-"

_CHOICES = {
    "unit": tuple(METERS_PER_UNIT),
    "time-unit": tuple(NS_PER_UNIT),
    "delimiter": tuple(DELIMITERS),
    "decimal": ("point", "comma"),
    "first-joint": ("0", "1"),
    "order": tuple(ORDERS),
}
_KEYS = (*_CHOICES, "joints", "each", "axes", "prefix", "time", "frame", "id", "joint")
_SPAN = re.compile(r"([1-9][0-9]{0,5}) *- *([1-9][0-9]{0,5})")
_LENGTH = re.compile(r"[0-9]{0,2}\.?[0-9]{1,9}")


def meters_in(unit: str) -> float:
    """Returns the length of a unit that is given by its name, or as a number of meters."""
    return METERS_PER_UNIT.get(unit) or float(unit)


@dataclass
class Hints:
    """What `--columns` or a data set's layout says about a skeleton file."""

    choices: dict[str, str] = field(default_factory=dict)
    """The settings that have one value, such as "unit" or "order", by key."""
    columns: dict[Slot, str | None] = field(default_factory=dict)
    """The column for each slot, by its name or its number from 1, or None if the file has no such column."""
    joints: list[range] = field(default_factory=list)
    """For each body in a row, the range of columns, counted from 0, that holds all its joints."""
    each: tuple[str, ...] = AXES
    """The fields that each joint has within such a range."""
    axes: tuple[str, ...] | None = None
    """The file's axes that become our X, Y and Z, each maybe with a minus sign."""
    prefix: str | None = None
    """The word that marks the wanted body's columns, in a file that has several bodies' columns."""

    def add(self, text: str) -> None:
        """Adds the comma-separated KEY=VALUE pairs of a `--columns` text, such as `time=1,unit=mm`.

        A later pair overrides an earlier one with the same key.
        """
        for item in filter(str.strip, text.split(",")):
            key, _, value = (part.strip() for part in item.partition("="))
            if not value:
                raise KinectVizError(
                    f"--columns takes key=value pairs, as in 'time=1,unit=mm', and '{item.strip()}' is not one. "
                    f"The keys are {', '.join(_KEYS)}, and columns such as hand_right_x."
                )
            self._set(key.lower().replace("_", "-"), value)
        if not self.joints and self.each is not AXES:
            raise KinectVizError(
                "--columns each= needs joints=FIRST-LAST too, as in 'joints=2-101,each=x y z state'."
            )

    def _set(self, key: str, value: str) -> None:
        """Stores one KEY=VALUE pair of `--columns`. Raises KinectVizError if the key is unknown or the value is
        invalid.
        """
        words = tuple(value.lower().split())
        wanted = ""
        if key == "unit" and _LENGTH.fullmatch(value) and float(value) > 0:
            self.choices[key] = value
        elif key in _CHOICES:
            self.choices[key] = value.lower()
            if value.lower() not in _CHOICES[key]:
                wanted = f"be one of {', '.join(_CHOICES[key])}"
                if key == "unit":
                    wanted += ", or its length in meters"
        elif key == "joints":
            self.joints = [range(int(first) - 1, int(last)) for first, last in _SPAN.findall(value)]
            if _SPAN.sub("", value).strip() or len(set(map(len, self.joints))) > 1:
                wanted = "be column numbers from 1, as in 2-76, or for two bodies 2-76 77-151"
        elif key == "each":
            self.each = words
            named = [word for word in words if word != SKIPPED]
            if not set(AXES) <= set(named) <= {*AXES, *QUATERNION, "state"} or len(set(named)) < len(named):
                wanted = "list a joint's columns: x y z, and any of state qx qy qz qw, or - for one to skip"
        elif key == "axes":
            self.axes = words
            if sorted(word.removeprefix("-") for word in words) != list(AXES):
                wanted = "name each axis once, as in '-x -y z'"
        elif key == "prefix":
            self.prefix = squashed(value)
        elif (meaning := meaning_of(key)) and not meaning.prefix and (meaning.is_sure or "time" not in key):
            self.columns[meaning.slot] = None if value.lower() == "none" else value
        else:
            raise KinectVizError(f"--columns has no key '{key}'. {suggestion(key, _KEYS)}")
        if wanted:
            raise KinectVizError(f"--columns {key}= must {wanted}, not '{value}'.")
