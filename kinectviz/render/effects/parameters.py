"""A parameter is a value of an effect that users can set.

Each is declared by a `uniform` line in the effect's file.
"""

from dataclasses import dataclass
from typing import Literal

from kinectviz.settings.layers import BLENDS, IMAGE_SUFFIXES, Value, is_image


@dataclass(frozen=True)
class Parameter:
    """The type, default, range and help text of one of an effect's parameters."""

    kind: Literal["float", "int", "bool", "vec3", "image", "blend"]
    default: Value
    low: float = 0.0
    high: float = 1.0
    help: str = ""

    @property
    def wanted(self) -> str:
        """A phrase for error messages that says which values are valid, such as "a number from 0 to 1"."""
        span = f"from {self.low:.10g} to {self.high:.10g}"
        return {
            "float": f"a number {span}",
            "int": f"a whole number {span}",
            "bool": "true or false",
            "vec3": f"three numbers {span}",
            "image": f"an image file ({', '.join(IMAGE_SUFFIXES)})",
            "blend": f"one of: {', '.join(BLENDS)}",
        }[self.kind]

    def fitted(self, value: Value) -> Value | None:
        """Returns the value as the shader takes it, or None if this parameter cannot have that value."""
        if isinstance(value, str):
            return (
                value
                if (self.kind == "blend" and value in BLENDS) or (self.kind == "image" and is_image(value))
                else None
            )
        if isinstance(value, tuple):
            fits = self.kind == "vec3" and len(value) == 3 and all(self.low <= each <= self.high for each in value)
            return value if fits else None
        if self.kind == "bool":
            return bool(value) if value in (0, 1) else None
        if isinstance(value, bool) or not self.low <= value <= self.high:
            return None
        if self.kind == "int" and value % 1 == 0:
            return int(value)
        return value if self.kind == "float" else None

    def between(self, share: float) -> Value:
        """Returns the value at the fraction `share` (0 to 1) of the parameter's range, as a knob would set it.

        An image parameter has no range, and returns its default.
        """
        number = min(max(self.low + share * (self.high - self.low), self.low), self.high)
        values: dict[str, Value] = {
            "float": number,
            "int": round(number),
            "bool": number >= 0.5,
            "vec3": (number,) * 3,
            "blend": BLENDS[min(int(max(share, 0) * len(BLENDS)), len(BLENDS) - 1)],
        }
        return values.get(self.kind, self.default)

    def interpolated(self, start: Value | None, end: Value, share: float) -> Value:
        """Returns the value at the fraction `share` of the way from `start` to `end`.

        Only floats and vectors are interpolated. Any other type returns `end` at once.
        """
        if self.kind == "vec3" and isinstance(start, tuple) and isinstance(end, tuple):
            return tuple(first + (last - first) * share for first, last in zip(start, end, strict=True))
        if self.kind == "float" and isinstance(start, int | float) and isinstance(end, int | float):
            return start + (end - start) * share
        return end
