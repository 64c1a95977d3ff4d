"""Builds the arms that reach over the demo's table and sandbox, each with a flat hand."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinectviz.drivers.demo.meshes import Mesh, loft, merged, paint
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import rotation

_SKINS = (paint(0xDDA886), paint(0xA06C4A))
_SLEEVES = (paint(0xD2553A), paint(0x2F8B98))
_WRIST_TO_MIDDLE = 0.085
"""The meters from the wrist to the middle of the area that the palm and the fingers cover."""


@dataclass(frozen=True, eq=False)
class Reach:
    """An arm whose hand is held flat, on or above a surface."""

    id: int
    """The reach's number. Arms with even and odd numbers belong to two different people."""
    point: F64Array
    """The point of the surface under the middle of the hand, in the room's space."""
    gap: float
    """The meters between the hand and the surface. It is 0 while they touch."""
    frame: F64Array
    """The hand's 3x3 rotation: Y leads away from the surface, and Z along the fingers."""


def arms_mesh(reaches: list[Reach]) -> Mesh | None:
    """Returns one mesh of these arms in the room's space, or None if there are none."""
    arms = [_arm(each.id % 2).placed(each.point + each.gap * each.frame[:, 1], each.frame) for each in reaches]
    return merged(arms) if arms else None


@cache
def _arm(person: int) -> Mesh:
    """Returns an arm whose hand lies on the plane Y = 0, with its middle at the origin and its fingers along Z."""

    def tube(rings: list[tuple[float, float, float, float]], color: F64Array, sides: int, x: float = 0) -> Mesh:
        """Each ring is (meters from the wrist, half width, half thickness, height of its center)."""
        return loft([(along, wide, thick, x, -height) for along, wide, thick, height in rings], color, sides)

    skin = _SKINS[person]
    sleeve = [(-0.72, 0.002, 0.002, 0.46), (-0.66, 0.06, 0.08, 0.42), (-0.48, 0.055, 0.07, 0.27)]
    sleeve += [(-0.3, 0.05, 0.055, 0.15), (-0.2, 0.046, 0.048, 0.11), (-0.198, 0.03, 0.03, 0.11)]
    forearm = [(-0.22, 0.041, 0.04, 0.118), (-0.1, 0.034, 0.03, 0.072), (-0.02, 0.028, 0.021, 0.036)]
    palm = [(0.015, 0.037, 0.018, 0.018), (0.06, 0.044, 0.015, 0.015), (0.095, 0.044, 0.012, 0.012)]
    parts = [tube(sleeve, _SLEEVES[person], 12), tube([*forearm, *palm, (0.106, 0.036, 0.002, 0.01)], skin, 12)]
    for x, tip in ((0.031, 0.175), (0.01, 0.186), (-0.011, 0.178), (-0.031, 0.158)):
        finger = [(0.085, 0.011, 0.011, 0.011), (tip - 0.009, 0.009, 0.008, 0.008), (tip, 0.002, 0.002, 0.007)]
        parts.append(tube(finger, skin, 6, x))
    thumb = tube([(0, 0.017, 0.014, 0.014), (0.08, 0.01, 0.009, 0.009), (0.09, 0.002, 0.002, 0.008)], skin, 6)
    parts.append(thumb.placed((0.022, 0.02, 0), rotation(roll=-0.55)))
    return merged(parts).placed((0, 0, -_WRIST_TO_MIDDLE), rotation(pitch=np.pi / 2))
