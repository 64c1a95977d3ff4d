"""A parameter is a value of an effect that users can set.

An effect declares each by a `uniform` line in its file.
"""

from dataclasses import dataclass
from typing import Literal

from kinectviz.settings.layers import (
    BLENDS,
    CLIPS,
    FONT_SUFFIXES,
    IMAGE_SUFFIXES,
    Value,
    is_font,
    is_image,
    plain_value,
)

Kind = Literal["float", "int", "bool", "vec2", "vec3", "vec4", "image", "font", "choice", "text"]

MUTED = "muted"
"""The name of the switch that every layer has, which keeps the layer from being run or drawn."""
VECTOR_LENGTHS = {"vec2": 2, "vec3": 3, "vec4": 4}


@dataclass(frozen=True)
class Parameter:
    """The type, default, range and help text of one of an effect's parameters."""

    kind: Kind
    default: Value
    low: float = 0.0
    high: float = 1.0
    help: str = ""
    choices: tuple[str, ...] = ()
    """The values that a parameter of the kind "choice" can have."""

    @property
    def is_file(self) -> bool:
        """Whether the parameter's value is the path of a file."""
        return self.kind in ("image", "font")

    @property
    def has_range(self) -> bool:
        """Whether a knob can sweep the parameter's values, which it cannot for a file or a text."""
        return not self.is_file and self.kind != "text"

    @property
    def wanted(self) -> str:
        """A phrase for error messages that says which values are valid, such as "a number from 0 to 1"."""
        span = f"from {self.low:.10g} to {self.high:.10g}"
        return {
            "float": f"a number {span}",
            "int": f"a whole number {span}",
            "bool": "true or false",
            "vec2": f"one or two numbers {span}",
            "vec3": f"three numbers {span}",
            "vec4": f"four numbers {span}",
            "font": f"a font's file ({', '.join(FONT_SUFFIXES)})",
            "text": "text",
            "image": f"an image file ({', '.join(IMAGE_SUFFIXES)})",
            "choice": f"one of: {', '.join(self.choices)}",
        }[self.kind]

    def fitted(self, value: Value) -> Value | None:
        """Returns the value as the shader takes it, or None if this parameter cannot have that value."""
        if self.kind == "text":
            return _as_text(value)
        if isinstance(value, str):
            return self._fitted_text(value)
        if self.kind == "vec2" and isinstance(value, int | float) and not isinstance(value, bool):
            value = (value, value)
        if isinstance(value, tuple):
            if self.kind == "vec4" and len(value) == 3 and (self.low, self.high) == (0, 1):
                value = (*value, 1.0)  # a color without an alpha is opaque
            is_in_range = all(self.low <= each <= self.high for each in value)
            return value if is_in_range and len(value) == VECTOR_LENGTHS.get(self.kind) else None
        if self.kind == "bool":
            return bool(value) if value in (0, 1) else None
        if isinstance(value, bool) or not self.low <= value <= self.high:
            return None
        if self.kind == "int" and value % 1 == 0:
            return int(value)
        return value if self.kind == "float" else None

    def between(self, share: float) -> Value:
        """Returns the value at the fraction `share` (0 to 1) of the parameter's range, as a knob would set it.

        A file or a text has no range, and returns its default.
        """
        if self.kind == "choice":
            return self.choices[min(int(max(share, 0) * len(self.choices)), len(self.choices) - 1)]
        number = min(max(self.low + share * (self.high - self.low), self.low), self.high)
        values: dict[str, Value] = {
            "float": number,
            "int": round(number),
            "bool": number >= 0.5,
            **{kind: (number,) * length for kind, length in VECTOR_LENGTHS.items()},
        }
        return values.get(self.kind, self.default)

    def interpolated(self, start: Value | None, end: Value, share: float) -> Value:
        """Returns the value at the fraction `share` of the way from `start` to `end`.

        Only floats and vectors are interpolated. Any other type returns `end` at once.
        """
        if isinstance(start, tuple) and isinstance(end, tuple) and len(start) == len(end):
            return tuple(first + (last - first) * share for first, last in zip(start, end, strict=True))
        if self.kind == "float" and isinstance(start, int | float) and isinstance(end, int | float):
            return start + (end - start) * share
        return end

    def _fitted_text(self, text: str) -> Value | None:
        """Returns the value that a text gives a parameter whose kind is not "text", or None if it gives none."""
        if text in self.choices or (self.kind == "image" and is_image(text)):
            return text
        if self.kind == "font" and is_font(text):
            return text
        try:  # a value of `words` stays text in the settings, though an effect may have a number of that name
            value = plain_value("", text)
        except ValueError:
            return None
        return None if isinstance(value, str) else self.fitted(value)


def stacking_parameters(blend: str = BLENDS[0]) -> dict[str, Parameter]:
    """Returns, by name, the parameters that every layer has, which say how it joins the layers behind it."""
    return {
        "opacity": Parameter("float", 1.0, help="of this layer"),
        "blend": Parameter("choice", blend, help="how it meets those behind", choices=BLENDS),
        "clip": Parameter("choice", CLIPS[0], help="where it shows", choices=CLIPS),
        MUTED: Parameter("bool", False, help="a muted layer is neither run nor drawn"),
    }


def _as_text(value: Value) -> str:
    """Returns a value as a text layer shows it. A file or a message may give a number where text is meant."""
    if isinstance(value, tuple):
        return ", ".join(map(_as_text, value))
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.7g}"
