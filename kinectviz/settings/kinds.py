"""Defines the types of value that a setting can hold. Each reads a flag's text, TOML and Python values alike."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from kinectviz.model.errors import KinectVizError, printable, suggestion
from kinectviz.model.limits import MAX_IMAGE_SIDE
from kinectviz.model.urls import scrubbed
from kinectviz.model.wording import keep_verbatim

MAX_TEXT_LENGTH = 16_384
_KEPT_AT_EACH_END = 1000
"""How many characters of a refusal are kept at its start and at its end, since it may quote a value of any size."""


class ValueType(ABC):
    """The base of a setting's type, which checks a value and converts it to its one stored form."""

    is_repeatable: ClassVar[bool] = False
    """Whether the flag of such a setting may be given more than once."""

    @property
    @abstractmethod
    def metavar(self) -> str:
        """The placeholder that `--help` shows for the value."""

    @abstractmethod
    def parse(self, value: Any) -> Any:
        """Checks a value, and returns it in the form in which the setting stores it.

        Raises ValueError with a message that reads on from the setting's name, such as "must be true or false".
        """

    def checked(self, value: Any, name: str) -> Any:
        """Returns what `parse` returns, but raises a KinectVizError that begins with `name`."""
        keep_verbatim(value)
        try:
            return self.parse(value)
        except ValueError as error:
            message = printable(scrubbed(f"{name} {error}"))  # a password that was cut in two would go unnoticed
            if len(message) > 2 * _KEPT_AT_EACH_END:
                message = f"{message[:_KEPT_AT_EACH_END]} ... {message[-_KEPT_AT_EACH_END:]}"
            raise KinectVizError(message) from None

    def with_paths(self, value: Any, change: Callable[[str], str]) -> Any:
        """Returns a stored value with `change` applied to each path in it."""
        return value


class Switch(ValueType):
    """The type of a setting that is true or false."""

    metavar = ""

    def parse(self, value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"must be true or false, not {value!r}.")
        return bool(value)


@dataclass(frozen=True)
class Number(ValueType):
    """The type of a number from `low` to `high`. `--help` shows its `unit`."""

    low: float
    high: float
    unit: str = "N"
    whole: bool = False

    @property
    def metavar(self) -> str:
        return self.unit

    def parse(self, value: Any) -> float:
        number = _number(value)
        if not self.low <= number <= self.high or (self.whole and number % 1):
            noun = "a whole number" if self.whole else "a number"
            raise ValueError(f"must be {noun} from {self.low:.10g} to {self.high:.10g}, not {value!r}.")
        return int(number) if self.whole else number


@dataclass(frozen=True)
class Numbers(ValueType):
    """The type of a list with one number for each of `labels`. A name from `presets` may be given instead."""

    labels: tuple[str, ...]
    low: float
    high: float
    presets: tuple[str, ...] = ()

    @property
    def metavar(self) -> str:
        return "|".join([*self.presets, ",".join(self.labels)])

    def parse(self, value: Any) -> tuple[float, ...] | str:
        if isinstance(value, str) and value in self.presets:
            return value
        numbers = tuple(map(_number, _items(value, r"\s*,\s*|\s+")))
        if len(numbers) != len(self.labels) or not all(self.low <= number <= self.high for number in numbers):
            raise ValueError(f"must be {self.metavar}, each from {self.low:g} to {self.high:g}, not {value!r}.")
        return numbers


POSE = Numbers(("X", "Y", "Z", "YAW", "PITCH", "ROLL"), -360, 360)
BOX = Numbers(("X0", "X1", "Y0", "Y1", "Z0", "Z1"), -100, 100)


@dataclass(frozen=True)
class Size(ValueType):
    """The type of a width and a height in pixels, as in 1280x720."""

    smallest: int
    metavar = "WxH"

    def parse(self, value: Any) -> tuple[int, int]:
        sides = [_number(side) for side in _items(value, "[xX\N{MULTIPLICATION SIGN}]")]
        if len(sides) != 2 or not all(self.smallest <= side <= MAX_IMAGE_SIDE and side % 1 == 0 for side in sides):
            raise ValueError(
                f"must be a width and a height such as 1280x720, each from {self.smallest} to {MAX_IMAGE_SIDE}, "
                f"not {value!r}."
            )
        return int(sides[0]), int(sides[1])


@dataclass(frozen=True)
class Choice(ValueType):
    """The type of one name out of a fixed list. Case is ignored, and `aliases` are other spellings."""

    names: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def metavar(self) -> str:
        return "|".join(self.names) if len(self.names) <= 6 else "NAME"

    def parse(self, value: Any) -> str:
        name = str(value).strip().lower()
        name = self.aliases.get(name, name)
        if name not in self.names:
            raise ValueError(f"cannot be {value!r}. {suggestion(name, self.names)}")
        return name


@dataclass(frozen=True)
class Choices(ValueType):
    """The type of one or more names out of a fixed list. They are stored in that list's order."""

    each: Choice
    metavar = "NAME,..."

    def parse(self, value: Any) -> tuple[str, ...]:
        chosen = {self.each.parse(item) for item in _items(value, ",")}
        if not chosen:
            raise ValueError(f"must name at least one of: {', '.join(self.each.names)}.")
        return tuple(name for name in self.each.names if name in chosen)


class Color(ValueType):
    """The type of a color, which is stored as red, green and blue from 0 to 1."""

    metavar = "RRGGBB"

    def parse(self, value: Any) -> tuple[float, ...]:
        if isinstance(value, str) and re.fullmatch("#?[0-9a-fA-F]{6}", value):
            return tuple(level / 255 for level in bytes.fromhex(value.lstrip("#")))
        levels = tuple(map(_number, _items(value, ",")))
        if len(levels) != 3 or not all(0 <= level <= 1 for level in levels):
            raise ValueError(f"must be a color such as '#102030', or three numbers from 0 to 1, not {value!r}.")
        return levels


@dataclass(frozen=True)
class Text(ValueType):
    """The type of free text or a path. `--help` shows its `label`."""

    label: str
    is_path: bool = False
    """Whether the text is a path. In a settings file, a path counts from that file's folder."""

    @property
    def metavar(self) -> str:
        return self.label

    def parse(self, value: Any) -> str:
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        if not isinstance(text, str) or not 0 < len(text) <= MAX_TEXT_LENGTH or "\0" in text:
            raise ValueError(f"must be {self.label}, as text of 1 to {MAX_TEXT_LENGTH} characters.")
        return text

    def with_paths(self, value: Any, change: Callable[[str], str]) -> Any:
        return change(value) if self.is_path and value != "demo" else value


def _items(value: Any, separator: str) -> list[Any]:
    """Returns a value's items: the parts of a text, the elements of a sequence, or else the value alone."""
    if isinstance(value, str):
        return re.split(separator, value.strip())
    return list(value) if np.iterable(value) else [value]


def _number(value: Any) -> float:
    """Returns the value as a float. Anything that is no number gives NaN, which fails every range check."""
    if isinstance(value, bool) or not isinstance(value, Real | str):
        return float("nan")
    try:
        return float(value)
    except (ValueError, OverflowError):
        return float("nan")
