"""Defines the value types for the layers of the picture: effects, their parameters, and the background."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.settings.kinds import MAX_TEXT_LENGTH, Color, Text, ValueType, _items, _number

MAX_LAYERS = 8
BLENDS = ("over", "add", "screen")
CLIPS = ("none", "people", "not-people", "not-cloud")
FITS = ("contain", "cover", "stretch")
TEXT_FITS = ("wrap", "shrink")
ALIGNMENTS = ("center", "left", "right")
BUILT_IN_CONTENT = ("text", "silhouette", "cutout")
"""The layers that need neither GLSL nor a file."""
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv", ".gif")
FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
TRANSPARENT = "transparent"

Value = bool | float | tuple[float, ...] | str
"""The value of an effect's parameter. Text is a choice such as a blend, a file's path, or a text layer's words."""

_SWITCHES = {"true": True, "on": True, "false": False, "off": False}
_CHOICES = {"blend": BLENDS, "clip": CLIPS, "fit": FITS + TEXT_FITS, "align": ALIGNMENTS}
_WORDS = "words"
"""The name of the one parameter whose value is any text, and is never read as a number, a color or a path."""
_BETWEEN_PAIRS = re.compile(rf"(?:^|;)(?=\s*(?:[^;=]*\.)?{_WORDS}\s*=)")


class Background(Color):
    """The type of the background: a color, or "transparent"."""

    metavar = f"RRGGBB|{TRANSPARENT}"

    def parse(self, value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() == TRANSPARENT:
            return TRANSPARENT
        try:
            return super().parse(value)
        except ValueError as error:
            raise ValueError(f"{error} It may also be {TRANSPARENT}.") from None


def premultiplied(background: str | tuple[float, ...]) -> tuple[float, ...]:
    """Returns a background as premultiplied red, green, blue and alpha."""
    return (0.0, 0.0, 0.0, 0.0) if isinstance(background, str) else (*background, 1.0)


class Effects(Text):
    """The type of the `effect` setting. One effect is stored as its name, and several as a tuple of names."""

    is_repeatable = True

    def parse(self, value: Any) -> Any:
        names = [Text.parse(self, each) for each in (value if isinstance(value, list | tuple) else [value])]
        if len(names) > MAX_LAYERS:
            raise ValueError(f"may name up to {MAX_LAYERS} layers, not {len(names)}.")
        return tuple(names) if names[1:] else names[0] if names else "none"

    def with_paths(self, value: Any, change: Callable[[str], str]) -> Any:
        names = [value] if isinstance(value, str) else value
        return self.parse([change(name) if Path(name).suffix else name for name in names])


def effect_names(effect: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """Returns the effects that the `effect` setting names, from the back layer to the front."""
    return tuple(
        name for name in ((effect,) if isinstance(effect, str) else effect or ()) if name.lower() != "none"
    )


def layer_names(sources: Sequence[str]) -> list[str]:
    """Returns a unique layer name for each effect: a built-in effect's name, or the stem of an effect's file.

    A repeated name gets a number, as in `sparks`, `sparks2`.
    """
    names: list[str] = []
    for source in sources:
        stem = Path(source).stem if Path(source).suffix else source.lower()
        numbered = (f"{stem}{number}" for number in range(2, len(sources) + 2))
        names.append(next(name for name in (stem, *numbered) if name not in names))
    return names


class Parameters(ValueType):
    """The type of the `param` setting, a dict of values for the effects' parameters.

    A key is NAME for every layer that has the parameter, or LAYER.NAME for one layer. In TOML, a layer's values may
    be a nested table.
    """

    metavar = "[LAYER.]NAME=VALUE"
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, Value]:
        return {name: _value(name, given) for name, given in _pairs(value)}

    def with_paths(self, value: Any, change: Callable[[str], str]) -> Any:
        return {name: change(each) if names_a_file(name, each) else each for name, each in value.items()}


def is_image(value: object) -> bool:
    """Returns whether a parameter's value is the path of an image."""
    return isinstance(value, str) and value.lower().endswith(IMAGE_SUFFIXES)


def is_video(value: object) -> bool:
    """Returns whether a value is the path of a video."""
    return isinstance(value, str) and value.lower().endswith(VIDEO_SUFFIXES)


def is_font(value: object) -> bool:
    """Returns whether a parameter's value is the path of a font."""
    return isinstance(value, str) and value.lower().endswith(FONT_SUFFIXES)


def names_a_file(key: str, value: object) -> bool:
    """Returns whether the value of the parameter `key` (NAME or LAYER.NAME) is the path of an image or a font."""
    return not _is_words(key) and (is_image(value) or is_font(value))


def _is_words(key: str) -> bool:
    return key.rpartition(".")[2] == _WORDS


def _assignments(given: Any) -> list[Any]:
    """Returns the NAME=VALUE texts in a list of them, or in one text that has semicolons between them.

    In such a text, a value of `words` runs to the end, so that it may hold semicolons too.
    """
    if not isinstance(given, str) or not (found := _BETWEEN_PAIRS.search(given)):
        return _items(given, ";")
    return [*filter(None, _items(given[: found.start()], ";")), given[found.end() :]]


def _pairs(table: Any) -> Iterator[tuple[str, Any]]:
    """Yields each parameter's key and value, from a table or from NAME=VALUE texts."""
    is_table = isinstance(table, Mapping)
    for name, given in (
        table.items() if is_table else (str(each).partition("=")[::2] for each in _assignments(table))
    ):
        if isinstance(given, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in given.items())
        else:
            yield str(name).strip(), given


def _value(key: str, given: Any) -> Value:
    """Returns one parameter's value in its stored form. Whether the effect takes such a value is checked later."""
    if _is_words(key) and isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = "\n".join(given)
    if not (_is_words(key) and isinstance(given, str)):
        return plain_value(key, given)
    if len(given) > MAX_TEXT_LENGTH:
        raise ValueError(f"may give '{key}' up to {MAX_TEXT_LENGTH} characters, not {len(given)}.")
    return given


def plain_value(key: str, given: Any) -> Value:
    """Returns a parameter's value as a switch, a choice, a path, a number or several numbers, or raises
    ValueError.
    """
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, str | Path):
        if is_image(str(given)) or is_font(str(given)):
            return Text("a file's path").parse(given)
        if (word := str(given).strip().lower()) in _SWITCHES or any(word in each for each in _CHOICES.values()):
            return _SWITCHES.get(word, word)
        if re.fullmatch("#[0-9a-f]{8}", word):
            return tuple(level / 255 for level in bytes.fromhex(word[1:]))
        if word.startswith("#"):
            return Color().parse(word)
    numbers = tuple(map(_number, _items(given, ",")))
    if numbers and np.isfinite(numbers).all():
        return numbers[0] if len(numbers) == 1 else numbers
    if (name := key.rpartition(".")[2]) in _CHOICES:
        raise ValueError(f"must give '{key}' one of: {', '.join(_CHOICES[name])}, not {given!r}.")
    if name == "font":
        raise ValueError(f"must give '{key}' a font's file ({', '.join(FONT_SUFFIXES)}), not {given!r}.")
    raise ValueError(
        f"must give '{key}' a number, as in {key}=1.5, not {given!r}. A parameter may also take a color such as "
        f"#ff8000, true or false, or an image ({', '.join(IMAGE_SUFFIXES)}). Only `{_WORDS}` takes any text."
    )
