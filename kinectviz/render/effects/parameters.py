"""An effect's parameters, as its `uniform` lines declare them."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.effect_text import Line
from kinectviz.settings.layers import BLENDS, IMAGE_SUFFIXES, Value, is_image
from kinectviz.util.addresses import is_network_path

_UNIFORM = re.compile(r"\s*uniform\s+(\w+)\s+(\w+)\s*(?:=([^;]*))?;\s*(?://\s*(?:\[([^\]]*)\])?(.*))?")
_EXAMPLES = {
    "float": "a default within its range, as in `uniform float speed = 1.0; // [0, 4] what it does`",
    "int": "a default within its range, as in `uniform int copies = 3; // [1, 8] what it does`",
    "bool": "a default, as in `uniform bool mirrored = false; // what it does`",
    "vec3": "a default within its range, as in `uniform vec3 tint = vec3(1, 0.5, 0);`",
    "sampler2D": "a local image file or none, as in `uniform sampler2D logo; // [logo.png] what it is for`",
}


@dataclass(frozen=True)
class Parameter:
    kind: Literal["float", "int", "bool", "vec3", "image", "blend"]
    default: Value
    low: float = 0.0
    high: float = 1.0
    help: str = ""

    @property
    def wanted(self) -> str:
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
        """The value as the shader takes it; None if this parameter cannot have it."""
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
        return value if self.kind == "float" else int(value) if self.kind == "int" and value % 1 == 0 else None

    def between(self, share: float) -> Value:
        """What a knob sets, from 0 to 1. An image stays as it is declared."""
        number = min(max(self.low + share * (self.high - self.low), self.low), self.high)
        values: dict[str, Value] = {
            "float": number,
            "int": round(number),
            "bool": number >= 0.5,
            "vec3": (number,) * 3,
            "blend": BLENDS[min(int(max(share, 0) * len(BLENDS)), len(BLENDS) - 1)],
        }
        return values.get(self.kind, self.default)

    def glided(self, start: Value | None, end: Value, share: float) -> Value:
        """Partway through a fade. What has no values in between changes at once."""
        if self.kind == "vec3" and isinstance(start, tuple) and isinstance(end, tuple):
            return tuple(first + (last - first) * share for first, last in zip(start, end, strict=True))
        if self.kind == "float" and isinstance(start, int | float) and isinstance(end, int | float):
            return start + (end - start) * share
        return end


def declared_in(line: Line) -> dict[str, Parameter]:
    """The parameter that a line declares, if it does."""
    if not (start := re.match(r"\s*uniform\b\s*(\w*)", line.code)):
        return {}
    if start[1] and start[1] not in _EXAMPLES:
        raise KinectVizError(
            f"{line.place}: a parameter cannot be of type {start[1]}. Use one of: {', '.join(_EXAMPLES)}."
        )
    found = _UNIFORM.match(line.code)
    parameter = found and _parameter(found[1], (found[3] or "").strip(), found[4], found[5] or "", line.path.parent)
    if found is None or parameter is None:
        raise KinectVizError(f"{line.place}: a parameter needs {_EXAMPLES[start[1] or 'float']}.")
    return {found[2]: parameter}


def _parameter(kind: str, default: str, bracketed: str | None, comment: str, folder: Path) -> Parameter | None:
    comment = comment.strip()
    if kind == "sampler2D":
        name = (bracketed or "").strip().replace("\\", "/")
        is_valid = not default and (not name or is_image(name)) and not is_network_path(name)
        return Parameter("image", name and str(folder / name), help=comment) if is_valid else None
    if kind == "bool":
        return Parameter("bool", default == "true", help=comment) if default in ("true", "false") else None
    try:
        numbers = [float(text.strip().rstrip("fF")) for text in re.sub(r"vec3|[()]", "", default).split(",")]
        low, high = map(float, (bracketed or ("0, 1" if kind == "vec3" else "")).split(","))
    except ValueError:
        return None
    if len(numbers) not in ((1, 3) if kind == "vec3" else (1,)) or not math.isfinite(high - low):
        return None
    if kind == "vec3":
        parameter = Parameter("vec3", tuple((numbers * 3)[:3]), low, high, comment)
    elif kind == "int":
        parameter = Parameter("int", numbers[0], max(low, -(2**31)), min(high, 2**31 - 1), comment)
    else:
        parameter = Parameter("float", numbers[0], low, high, comment)
    value = parameter.fitted(parameter.default)
    return None if value is None else replace(parameter, default=value)
