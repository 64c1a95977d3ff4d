"""Builds the mesh of the demo's crowd from one plain figure, whose walk is posed once and then looked up."""

from functools import cache

import numpy as np

from kinectviz.drivers.demo.crowd import Walkers
from kinectviz.drivers.demo.figures import Part, bent, rigged
from kinectviz.drivers.demo.meshes import Mesh, loft, paint
from kinectviz.drivers.demo.moves import AT_REST
from kinectviz.drivers.demo.posing import HIP_X, SHOULDER_X, STRIDE_SECONDS, Bone, Place, pose_at
from kinectviz.model.arrays import F64Array

_PHASES = 48
_WALKING_SPEED = 1.0
"""The speed, in meters per second, at which the figure's walk is posed."""
_FULL_STRIDE_SPEED = 0.7
"""The speed, in meters per second, below which a person's steps get shorter."""
_SKIN, _HAIR, _TOP, _TROUSERS = np.eye(4)
"""The figure's paint only says which of a person's four colors each vertex takes."""
_PALETTES = (
    (0xDDA886, 0xA06C4A, 0xEFC6A6, 0x70482F, 0xC68E66),
    (0x4A3222, 0x2C2220, 0xB58A4C, 0x8E8A86, 0x6E3A22, 0x2C2220),
    (0xD2553A, 0xE8B53E, 0x2F8B98, 0xEADFC8, 0x5568AE, 0x7CA468, 0xA4486A),
    (0x36486A, 0x356058, 0x4A4642, 0x8A7458),
)
_COLORS = np.array([[paint(palette[number % len(palette)]) for palette in _PALETTES] for number in range(64)])


def crowd_mesh(walkers: Walkers) -> Mesh:
    """Returns one mesh of all the people in a crowd, in the room's space."""
    figure = _figure()[0]
    points, normals = _posed(walkers, slice(None))
    count, vertex_count, _ = points.shape
    colors = figure.paint @ _COLORS[walkers.ids % len(_COLORS)]
    triangles = figure.triangles + vertex_count * np.arange(count)[:, None, None]
    return Mesh(points.reshape(-1, 3), normals.reshape(-1, 3), colors.reshape(-1, 4), triangles.reshape(-1, 3))


def head_tops(walkers: Walkers) -> F64Array:
    """Returns the (n, 3) top of each person's head, in the room's space."""
    crown = int(_figure()[0].points[:, 1].argmax())
    return _posed(walkers, slice(crown, crown + 1))[0][:, 0]


def _posed(walkers: Walkers, vertices: slice) -> tuple[F64Array, F64Array]:
    """Returns (points, normals) of some of the figure's vertices, each as a (people, vertices, 3) array."""
    standing, walking_points, walking_normals = _figure()
    scales = walkers.heights / standing.points[:, 1].max()
    strides = walkers.walked / (scales * _WALKING_SPEED * STRIDE_SECONDS)
    phases = (strides * _PHASES).astype(int) % _PHASES
    swing = np.minimum(walkers.speeds / _FULL_STRIDE_SPEED, 1)[:, None, None]
    cos, sin = np.cos(walkers.headings), np.sin(walkers.headings)
    turns = np.zeros((len(scales), 3, 3))
    turns[:, 0, 0], turns[:, 0, 2], turns[:, 1, 1], turns[:, 2, 0], turns[:, 2, 2] = cos, -sin, 1, sin, cos
    points, normals = (
        (still[vertices] * (1 - swing) + walking[phases, vertices] * swing) @ turns
        for still, walking in ((standing.points, walking_points), (standing.normals, walking_normals))
    )
    points *= scales[:, None, None]
    points[..., ::2] += walkers.places[:, None]
    return points, normals


@cache
def _figure() -> tuple[Mesh, F64Array, F64Array]:
    """Returns the crowd's figure at the origin: (its standing mesh, its points at each phase of a stride, its
    normals at each phase).
    """
    rig = rigged(_trunk_and_head(), _limbs())

    def walking(time: float) -> Mesh:
        pose = pose_at(time, lambda at: Place(0, _WALKING_SPEED * (time - at), 0), (AT_REST, AT_REST), 1)
        return bent(*rig, pose)

    stride = [walking(phase * STRIDE_SECONDS / _PHASES) for phase in range(_PHASES)]
    standing = bent(*rig, pose_at(0, lambda _: Place(0, 0, 0), (AT_REST, AT_REST), 1))
    return standing, np.array([mesh.points for mesh in stride]), np.array([mesh.normals for mesh in stride])


def _trunk_and_head() -> list[Part]:
    trunk = [(0.84, 0.15, 0.1), (0.98, 0.175, 0.12), (1.32, 0.18, 0.125), (1.44, 0.215, 0.09), (1.51, 0.04, 0.04)]
    head = [(1.5, 0.045, 0.045), (1.58, 0.065, 0.08), (1.68, 0.083, 0.1), (1.75, 0.06, 0.075), (1.78, 0.001, 0.001)]
    trunk_colors = np.array([_TROUSERS, _TOP, _TOP, _TOP, _TOP])[:, None]
    head_colors = np.array([_SKIN, _SKIN, (_SKIN + 3 * _HAIR) / 4, _HAIR, _HAIR])[:, None]
    return [
        (loft(trunk, trunk_colors, sides=8), Bone.CHEST, ((Bone.PELVIS, 1.1, 0.3),)),
        (loft(head, head_colors, sides=8), Bone.HEAD, ()),
    ]


def _limbs() -> list[Part]:
    arm = [(0.72, 0.015), (0.86, 0.035), (1.13, 0.047), (1.41, 0.056), (1.46, 0.002)]
    arm_colors = np.array([_SKIN, _SKIN, _TOP, _TOP, _TOP])[:, None]
    leg = [(0.0, 0.05, 0.135, -0.06), (0.1, 0.048, 0.055, 0), (0.5, 0.065, 0.07, 0), (0.93, 0.09, 0.1, 0)]
    arm_mesh = loft([(y, r, r, SHOULDER_X) for y, r in arm], arm_colors, sides=5)
    leg_mesh = loft([(y, across, along, HIP_X, z) for y, across, along, z in leg], _TROUSERS, sides=5)
    return [
        (arm_mesh, Bone.UPPER_ARM, ((Bone.FOREARM, 1.13, 0.08),)),
        (leg_mesh, Bone.THIGH, ((Bone.SHIN, 0.5, 0.1), (Bone.FOOT, 0.08, 0.04))),
    ]
