"""The built-in mannequin's mesh in its rest pose, and the bone matrices that put it on a skeleton."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import Joint, known_positions
from kinectviz.model.bone_solver import measure_rig, solve
from kinectviz.model.hands import HAND_POINT_PARENTS, WRIST, Hand
from kinectviz.model.players import Player
from kinectviz.model.rotations import unit
from kinectviz.render.easing import ease_in_out

_AROUND = 14
"""The number of vertices in each ring around a limb."""
_ALONG = 9
"""The number of rings of vertices along each bone."""
_BLEND = 0.3
"""The share of a bone, at each end, over which its neighbor also moves the skin."""


@dataclass(frozen=True)
class _Limb:
    """One part of the mannequin: a tube through some joints or a hand's points, closed at both ends."""

    joints: tuple[int, ...]
    rest: tuple[tuple[float, float, float], ...]
    radii: tuple[float, ...]
    flatness: float = 1.0


def _pair(names: str, rest: tuple[tuple[float, float, float], ...], radii: tuple[float, ...]) -> list[_Limb]:
    """Returns [left limb, right limb] for the mannequin, where the right one is the left's mirror image.

    `names` lists the limb's joints, such as "HIP KNEE ANKLE", and `rest` has their positions on the left side.
    """
    return [
        _Limb(
            tuple(Joint[f"{name}_{side}"] for name in names.split()),
            tuple((x * sign, y, z) for x, y, z in rest),
            radii,
        )
        for side, sign in (("LEFT", 1), ("RIGHT", -1))
    ]


# In the bone solver's rest pose.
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
    *_pair("ANKLE FOOT", ((0.08, -0.82, 0), (0.08, -0.875, 0.11)), (0.04, 0.034)),
)
_STARTS, _ENDS = np.array([bone for limb in _LIMBS for bone in pairwise(limb.joints)]).T
_REST_STARTS, _REST_ENDS = np.array([bone for limb in _LIMBS for bone in pairwise(limb.rest)]).swapaxes(0, 1)
_TURNED_BY = np.where(_ENDS == Joint.SPINE_SHOULDER, _ENDS, _STARTS)
"""The joint whose rotation turns each bone. The chest faces as the shoulders do, and not as the hips."""
_WRISTS = {"left": Joint.WRIST_LEFT, "right": Joint.WRIST_RIGHT}

_FINGER_LENGTHS = np.array([(0.04, 0.04, 0.033, 0.027), *[(0.09, 0.043, 0.026, 0.022)] * 4]).ravel()
_HAND_RADII = (0.027, 0.02, 0.0135, 0.0115, 0.01, *(0.0145, 0.0105, 0.0095, 0.0085) * 4)
"""The radius at each of a hand's points. The bones from the wrist are thick enough to merge into a palm."""
_HAND_LIMBS = tuple(
    _Limb(
        (parent, point), ((0, 0, 0), (0, _FINGER_LENGTHS[point - 1], 0)), (_HAND_RADII[parent], _HAND_RADII[point])
    )
    for point, parent in enumerate(HAND_POINT_PARENTS)
    if point != WRIST
)


@cache
def rest_mesh(of_hand: bool = False) -> tuple[F32Array, NDArray[np.uint32]]:
    """Returns the rest pose of the mannequin's mesh, or of one hand with fingers, as (vertices, triangle indices).

    A vertex has a position, a normal, the indices of two bones that move it, and the second bone's weight.
    """
    rings: list[F32Array] = []
    triangles = []
    first_bone = 0
    for limb in _HAND_LIMBS if of_hand else _LIMBS:
        own = _rings(limb, first_bone)
        numbers = (len(rings) + np.arange(len(own)))[:, None] * _AROUND + np.arange(_AROUND)
        beside = np.roll(numbers, -1, axis=1)
        triangles.append(
            np.stack([numbers[:-1], beside[:-1], numbers[1:], numbers[1:], beside[:-1], beside[1:]], -1).ravel()
        )
        rings += own
        first_bone += len(limb.joints) - 1
    return np.concatenate(rings).astype(np.float32), np.concatenate(triangles).astype(np.uint32)


@lru_cache(maxsize=1)  # a set is drawn in several panes, and more than once
def bone_matrices(people: tuple[Player, ...]) -> F32Array:
    """Returns (people, bones, 4, 4) transforms from the rest pose to camera space.

    A bone with an end missing gets zeros.
    """
    positions = np.array([known_positions(each.positions, each.tracking) for each in people], np.float64)
    exists = np.isfinite(positions[..., 0])
    rotations = np.empty((*exists.shape, 3, 3))
    for joints in set(map(tuple, exists.tolist())):  # those with the same joints are solved at once
        alike = (exists == joints).all(axis=1)
        rotations[alike] = solve(measure_rig(positions[alike]), positions[alike])
    turns, starts = rotations[:, _TURNED_BY], positions[:, _STARTS, :, None]
    bones = positions[:, _ENDS, :, None] - starts
    rest = (_REST_ENDS - _REST_STARTS)[..., None]
    # Each is stretched so that it ends on its joint.
    shapes = turns + (bones - turns @ rest) @ (rest / (rest**2).sum(axis=1, keepdims=True)).swapaxes(1, 2)
    matrices = np.zeros((len(people), len(_STARTS), 4, 4), np.float32)
    with np.errstate(over="ignore"):
        matrices[..., :3, :] = np.concatenate([shapes, starts - shapes @ _REST_STARTS[..., None]], axis=-1)
    matrices[..., 3, 3] = 1
    matrices[~(np.linalg.norm(bones[..., 0], axis=-1) > 1e-3)] = 0
    return matrices


def with_fingers(matrices: F32Array, player: Player, hands: list[Hand]) -> tuple[F32Array, list[F32Array]]:
    """Returns (a player's bone matrices without the plain hands that fingers replace, each hand's bone matrices).

    `hands` are the player's own. Each is moved onto the mannequin's wrist, and left out if there is no wrist.
    """
    body = matrices.copy()
    of_hands = []
    for hand in hands:
        wrist = _WRISTS[hand.side]
        if matrices[wrist == _ENDS].any():
            body[wrist == _STARTS] = 0
            of_hands.append(_finger_matrices(hand.points - hand.points[WRIST] + player.positions[wrist]))
    return body, of_hands


def _finger_matrices(points: F32Array) -> F32Array:
    """Returns the (20, 4, 4) transforms that lay the bones of a hand's rest mesh between its 21 points."""
    starts = points[list(HAND_POINT_PARENTS[1:])]
    bones = points[1:] - starts
    # A finger is round, so any axis across it will do.
    across = unit(np.cross(bones, np.eye(3)[np.abs(bones).argmin(axis=1)]))
    matrices = np.zeros((len(bones), 4, 4), np.float32)
    matrices[:, :3] = np.stack(
        [across, bones / _FINGER_LENGTHS[:, None], np.cross(across, unit(bones)), starts], -1
    )
    matrices[:, 3, 3] = 1
    return matrices


def _rings(limb: _Limb, first_bone: int) -> list[F32Array]:
    """Returns the rings of vertices along one limb, including those of its rounded ends."""
    rest = np.array(limb.rest, np.float64)
    last = len(limb.joints) - 2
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
        radius = limb.radii[bone] + (limb.radii[bone + 1] - limb.radii[bone]) * ease_in_out(share)
        squash = np.array([1, limb.flatness**2, limb.flatness])
        positions = rest[bone] + (rest[bone + 1] - rest[bone]) * share + normals * radius * squash
        neighbor = min(max(bone + (1 if share > 0.5 else -1), 0), last)
        weight = 0.5 * max(0.0, 1 - min(share, 1 - share) / _BLEND)
        skin = np.tile([first_bone + bone, first_bone + neighbor, weight], (_AROUND, 1))
        rings.append(np.hstack([positions, normals / squash, skin]))
    return rings
