"""The avatar's mesh in its rest pose, and the bone matrices that put it on a skeleton."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pyglm import glm

from kinectviz.model.arrays import Floats
from kinectviz.model.bodies import Joint
from kinectviz.model.players import Player
from kinectviz.render.geometry import least_turn

_AROUND, _ALONG = 14, 9
_BLEND = 0.3
"""The share of a bone, at each end, over which its neighbor also moves the skin."""


@dataclass(frozen=True)
class _Limb:
    """A tube through joints, closed at both ends."""

    joints: tuple[Joint, ...]
    rest: tuple[tuple[float, float, float], ...]
    radii: tuple[float, ...]
    flatness: float = 1.0


def _pair(names: str, rest: tuple[tuple[float, float, float], ...], radii: tuple[float, ...]) -> list[_Limb]:
    return [
        _Limb(
            tuple(Joint[f"{name}_{side}"] for name in names.split()),
            tuple((x * sign, y, z) for x, y, z in rest),
            radii,
        )
        for side, sign in (("LEFT", -1), ("RIGHT", 1))
    ]


# A T pose that faces the sensor.
_LIMBS = (
    _Limb(
        (Joint.SPINE_BASE, Joint.SPINE_MID, Joint.SPINE_SHOULDER),
        ((0, 0, 0), (0, 0.28, 0), (0, 0.5, 0)),
        (0.14, 0.125, 0.165),
        0.62,
    ),
    _Limb((Joint.SPINE_SHOULDER, Joint.HEAD), ((0, 0.5, 0), (0, 0.72, 0)), (0.035, 0.095)),
    *_pair(
        "SHOULDER ELBOW WRIST HAND",
        ((0.18, 0.48, 0), (0.46, 0.48, 0), (0.7, 0.48, 0), (0.78, 0.48, 0)),
        (0.055, 0.04, 0.027, 0.04),
    ),
    *_pair("HIP KNEE ANKLE", ((0.08, 0, 0), (0.08, -0.42, 0), (0.08, -0.82, 0)), (0.08, 0.055, 0.036)),
    *_pair("ANKLE FOOT", ((0.08, -0.82, 0), (0.08, -0.86, -0.12)), (0.04, 0.034)),
)
BONE_COUNT = sum(len(limb.joints) - 1 for limb in _LIMBS)


@cache
def figure() -> tuple[Floats, NDArray[np.uint32]]:
    """Vertices (position, normal, two bones and the second's weight) and triangles."""
    rings: list[Floats] = []
    triangles, first_bone = [], 0
    for limb in _LIMBS:
        own = _rings(limb, first_bone)
        numbers = (len(rings) + np.arange(len(own)))[:, None] * _AROUND + np.arange(_AROUND)
        beside = np.roll(numbers, -1, axis=1)
        triangles.append(
            np.stack([numbers[:-1], beside[:-1], numbers[1:], numbers[1:], beside[:-1], beside[1:]], -1).ravel()
        )
        rings += own
        first_bone += len(limb.joints) - 1
    return np.concatenate(rings).astype(np.float32), np.concatenate(triangles).astype(np.uint32)


def bone_matrices(person: Player) -> bytes:
    """Camera space from rest pose, for each bone; all zero for one that has an end missing or not tracked."""
    at = [
        glm.vec3(point) if state else None
        for point, state in zip(person.positions.tolist(), person.tracking, strict=True)
    ]
    trunk = _trunk_turn(at)
    matrices = []
    for limb in _LIMBS:
        turn = trunk
        for (first, rest_first), (second, rest_second) in pairwise(
            zip(limb.joints, map(glm.vec3, limb.rest), strict=True)
        ):
            start, end = at[first], at[second]
            if start is None or end is None or glm.distance(start, end) < 1e-3:
                matrices.append(glm.mat4(0))
                continue
            axis = glm.normalize(rest_second - rest_first)
            # The least turn from the bone before, so that limbs do not twist.
            turn = least_turn(turn * axis, glm.normalize(end - start)) * turn
            stretch = glm.distance(start, end) / glm.distance(rest_first, rest_second)
            shape = glm.mat4_cast(turn) * (
                glm.mat4() + glm.outerProduct(glm.vec4(axis, 0), glm.vec4(axis * (stretch - 1), 0))
            )
            matrices.append(glm.translate(start) * shape * glm.translate(-rest_first))
    return b"".join(matrix.to_bytes() for matrix in matrices)


def _trunk_turn(at: list[glm.vec3 | None]) -> glm.quat:
    left, right = at[Joint.SHOULDER_LEFT], at[Joint.SHOULDER_RIGHT]
    if left is None or right is None:
        return glm.quat()
    return glm.angleAxis(glm.atan(left.z - right.z, right.x - left.x), glm.vec3(0, 1, 0))


def _rings(limb: _Limb, first_bone: int) -> list[Floats]:
    rest, last = np.array(limb.rest, np.float64), len(limb.joints) - 2
    caps = np.linspace(0, np.pi / 2, 5)[1:]
    stations = [(0, 0.0, -angle) for angle in caps[::-1]]
    stations += [(bone, share, 0.0) for bone in range(last + 1) for share in np.linspace(0, 1, _ALONG)]
    stations += [(last, 1.0, angle) for angle in caps]
    angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)[:, None]
    rings = []
    for bone, share, cap in stations:
        axis = rest[bone + 1] - rest[bone]
        axis /= np.linalg.norm(axis)
        side = np.cross(axis, (0, 0, 1))
        side /= np.linalg.norm(side)
        outward = np.cos(cap) * (np.cos(angles) * side + np.sin(angles) * np.cross(side, axis))
        normals = outward + np.sin(cap) * axis
        eased = share * share * (3 - 2 * share)
        radius = limb.radii[bone] + (limb.radii[bone + 1] - limb.radii[bone]) * eased
        squash = np.array([1, limb.flatness**2, limb.flatness])
        positions = rest[bone] + (rest[bone + 1] - rest[bone]) * share + normals * radius * squash
        neighbor = min(max(bone + (1 if share > 0.5 else -1), 0), last)
        weight = 0.5 * max(0.0, 1 - min(share, 1 - share) / _BLEND)
        skin = np.tile([first_bone + bone, first_bone + neighbor, weight], (_AROUND, 1))
        rings.append(np.hstack([positions, normals / squash, skin]))
    return rings
