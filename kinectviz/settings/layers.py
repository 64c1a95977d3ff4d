"""Defines the value types for the layers of the picture: effects, their parameters, and the background."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.settings.kinds import Color, Text, ValueType, _items, _number

MAX_LAYERS = 8
BLENDS = ("over", "add", "screen")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
TRANSPARENT = "transparent"

Value = bool | float | tuple[float, ...] | str
"""The value of an effect's parameter. Text is a blend's name or an image's path."""

_SWITCHES = {"true": True, "on": True, "false": False, "off": False}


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
        return {name: change(each) if is_image(each) else each for name, each in value.items()}


def is_image(value: object) -> bool:
    """Returns whether a parameter's value is the path of an image."""
    return isinstance(value, str) and value.lower().endswith(IMAGE_SUFFIXES)


def _pairs(table: Any) -> Iterator[tuple[str, Any]]:
    """Yields each parameter's key and value, from a table or from NAME=VALUE texts."""
    is_table = isinstance(table, Mapping)
    for name, given in (
        table.items() if is_table else (str(each).partition("=")[::2] for each in _items(table, ";"))
    ):
        if isinstance(given, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in given.items())
        else:
            yield str(name).strip(), given


def _value(name: str, given: Any) -> Value:
    """Returns one parameter's value in its stored form. Whether the effect takes such a value is checked later."""
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, str | Path):
        if is_image(str(given)):
            return Text("an image's path").parse(given)
        if (word := str(given).strip().lower()) in (*BLENDS, *_SWITCHES):
            return _SWITCHES.get(word, word)
        if word.startswith("#"):
            return Color().parse(word)
    numbers = tuple(map(_number, _items(given, ",")))
    if not numbers or not np.isfinite(numbers).all():
        raise ValueError(
            f"must give '{name}' a number, as in {name}=1.5, not {given!r}. A parameter may also take a color, "
            f"true or false, a blend ({', '.join(BLENDS)}) or an image ({', '.join(IMAGE_SUFFIXES)})."
        )
    return numbers[0] if len(numbers) == 1 else numbers
