"""Defines the `projector` setting, a table of a projector's pose and lens."""

from collections.abc import Mapping
from typing import Any

from kinectviz.model.errors import suggestion
from kinectviz.settings.kinds import POSE, Choice, Numbers, Size, ValueType

_MOST_PIXELS = 1_000_000
_NEEDED: dict[str, ValueType] = {
    "pose": POSE,
    "size": Size(16),
    "focal": Numbers(("FX", "FY"), 1, _MOST_PIXELS),
    "center": Numbers(("CX", "CY"), -_MOST_PIXELS, _MOST_PIXELS),
}
_FIELDS = _NEEDED | {"mirrored": Choice(("true", "false"))}


class ProjectorTable(ValueType):
    """The type of the `projector` setting. `Projector.from_setting` reads its stored form, which is a dict."""

    metavar = "pose=X,Y,Z,YAW,PITCH,ROLL;size=WxH;focal=FX,FY;center=CX,CY"

    def parse(self, value: Any) -> dict[str, Any]:
        if isinstance(value, str):
            entries = (each.partition("=") for each in value.split(";") if each.strip())
            value = {name.strip(): text for name, _, text in entries}
        if not isinstance(value, Mapping):
            raise ValueError(f"must be a table with the keys {', '.join(_NEEDED)}, not {value!r}.")
        table = {}
        for name, given in value.items():
            if name not in _FIELDS:
                raise ValueError(f"cannot have '{name}'. {suggestion(str(name), _FIELDS)}")
            try:
                table[name] = _FIELDS[name].parse(given)
            except ValueError as error:
                raise ValueError(f"has a {name} that {error}") from None
        if missing := [name for name in _NEEDED if name not in table]:
            raise ValueError(f"lacks its {' and '.join(missing)}. It needs {', '.join(_NEEDED)}.")
        is_mirrored = table.pop("mirrored", None) == "true"
        return table | {"mirrored": True} if is_mirrored else table
