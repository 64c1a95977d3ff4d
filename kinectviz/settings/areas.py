"""Reads the `[regions.NAME]` and `[zones.NAME]` tables of a settings file: parts of the picture and of the
floor.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.conditions import in_lower_case
from kinectviz.settings.kinds import Color, Number, Numbers, Text
from kinectviz.settings.named_tables import check_keys, parse_named_tables

MAX_LABEL_LENGTH = 80
MAX_METERS = 100

_PLACE = Numbers(("X", "Y"), 0, 1)
_DIAMETER = Number(0.01, 1)
_SIDES = Numbers(("WIDTH", "HEIGHT"), 0.01, 1)
_DWELL_SECONDS = Number(0, 60)
_METERS = Numbers(("FROM", "TO"), -MAX_METERS, MAX_METERS)
_EVERYWHERE = (-math.inf, math.inf)

_Area = TypeVar("_Area")


@dataclass(frozen=True)
class Region:
    """A part of the picture that works as a button when a hand dwells in it."""

    place: tuple[float, float]
    """The center, in fractions of the picture from its top left corner."""
    size: float | tuple[float, float] = 0.2
    """A circle's diameter as a fraction of the picture's shorter side, or a box's (width, height) in fractions."""
    seconds: float = 1.0
    """How long a hand must stay."""
    label: str = ""
    color: tuple[float, ...] = (1.0, 1.0, 1.0)

    def pixel_size(self, picture: tuple[int, int]) -> tuple[float, float]:
        """Returns the region's (width, height) in the pixels of a picture of this size."""
        if isinstance(self.size, tuple):
            return self.size[0] * picture[0], self.size[1] * picture[1]
        diameter = self.size * min(picture)
        return diameter, diameter

    def holds(self, place: tuple[float, float], picture: tuple[int, int]) -> bool:
        """Returns whether a place, in fractions from the top left, is inside the region in a picture of this
        size.
        """
        width, height = self.pixel_size(picture)
        across = abs(place[0] - self.place[0]) * picture[0] / width
        down = abs(place[1] - self.place[1]) * picture[1] / height
        return (max(across, down) if isinstance(self.size, tuple) else math.hypot(across, down)) <= 0.5


@dataclass(frozen=True)
class Zone:
    """A rectangle of the floor, in meters in floor space, which is measured from the spot under the sensor."""

    x: tuple[float, float] = _EVERYWHERE
    """The least and the greatest distance to the sensor's left."""
    z: tuple[float, float] = _EVERYWHERE
    """The least and the greatest distance ahead of the sensor."""

    def holds(self, x: float, z: float) -> bool:
        """Returns whether this place on the floor is inside the zone."""
        return self.x[0] <= x <= self.x[1] and self.z[0] <= z <= self.z[1]


def parse_regions(tables: Any) -> dict[str, Region]:
    """Returns the checked regions by their names in lower case, which is how `on` refers to them."""
    return _by_lower_case(parse_named_tables(tables, "region", _region))


def parse_zones(tables: Any) -> dict[str, Zone]:
    """Returns the checked zones by their names in lower case, which is how `on` refers to them."""
    return _by_lower_case(parse_named_tables(tables, "zone", _zone))


def _region(table: dict[str, Any]) -> Region:
    kinds = {
        "place": _PLACE,
        "size": _SIDES if isinstance(table.get("size"), list) else _DIAMETER,
        "seconds": _DWELL_SECONDS,
        "label": Text("words"),
        "color": Color(),
    }
    check_keys(table, kinds)
    if "place" not in table:
        raise KinectVizError("needs the place of its center in the picture, as in place = [0.8, 0.3].")
    region = Region(**{key: kinds[key].checked(value, key) for key, value in table.items()})
    if len(region.label) > MAX_LABEL_LENGTH:
        raise KinectVizError(f"label may have up to {MAX_LABEL_LENGTH} characters, not {len(region.label)}.")
    return region


def _zone(table: dict[str, Any]) -> Zone:
    check_keys(table, ("x", "z"))
    if not table:
        raise KinectVizError("needs its meters sideways and ahead, as in x = [-0.5, 0.5] and z = [1, 2].")
    sides = {}
    for key, value in table.items():
        low, high = sorted(_METERS.checked(value, key))
        if low == high:
            raise KinectVizError(f"{key} needs two different numbers.")
        sides[key] = low, high
    return Zone(**sides)


def _by_lower_case(areas: dict[str, _Area]) -> dict[str, _Area]:
    """Returns the areas under their names in lower case. Raises KinectVizError if two names are then the same."""
    lowered: dict[str, _Area] = {}
    for name, area in areas.items():
        if in_lower_case(name) in lowered:
            raise KinectVizError(f"the name '{name}' differs from another only in its case. Rename one.")
        lowered[in_lower_case(name)] = area
    return lowered
