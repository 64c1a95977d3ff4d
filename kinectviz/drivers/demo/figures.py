"""Builds the meshes of the demo's two people, and bends them to a pose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kinectviz.drivers.demo.meshes import Mesh, ellipsoid, loft, merged, paint
from kinectviz.drivers.demo.performance import Person
from kinectviz.drivers.demo.posing import FINGERS, HIP_X, PIVOTS, SHOULDER_X, Bone, Pose, finger_z
from kinectviz.drivers.demo.raster import Integers
from kinectviz.model.arrays import F64Array


@dataclass(frozen=True)
class _Appearance:
    """One person's colors and build."""

    skin: F64Array
    hair: F64Array
    top: F64Array
    trousers: F64Array
    shoes: F64Array
    cuff_height: float
    waist: float
    has_bun: bool


_APPEARANCES = (
    _Appearance(
        paint(0xDDA886), paint(0x4A3222), paint(0xD2553A), paint(0x36486A), paint(0xF0EEE8), 0.91, 0.152, False
    ),
    _Appearance(
        paint(0xA06C4A), paint(0x2C2220), paint(0xE8B53E), paint(0x356058), paint(0x8A4A34), 1.22, 0.13, True
    ),
)

_Handover = tuple[Bone, float, float]
"""A joint on the way down a part: the bone that takes over, the height where it has half the weight, and the
blend's length.
"""
Part = tuple[Mesh, Bone, tuple[_Handover, ...]]
"""A mesh, the bone that moves its top, and the bones that take over further down."""


def figure_of(person: Person) -> Mesh:
    """Returns a person's mesh in their pose, in the room's space."""
    return bent(*_standing_figures()[person.role], person.pose)


def bent(mesh: Mesh, blends: F64Array, blend_of_vertex: Integers, pose: Pose) -> Mesh:
    """Returns a standing mesh bent to a pose, given its rows of bone weights and each vertex's row number."""
    matrices = (blends @ pose.matrices.reshape(-1, 12)).T.take(blend_of_vertex, axis=1).reshape(3, 4, -1)
    points = np.einsum("abn,bn->an", matrices[:, :3], mesh.points.T) + matrices[:, 3]
    normals = np.einsum("abn,bn->an", matrices[:, :3], mesh.normals.T)
    normals /= np.sqrt(np.einsum("an,an->n", normals, normals)) + 1e-9
    return replace(mesh, points=points.T, normals=normals.T)


@cache
def _standing_figures() -> list[tuple[Mesh, F64Array, Integers]]:
    """Returns (standing mesh, rows of bone weights, each vertex's row number) for each of the demo's two people.

    Both are built together, so that no frame is delayed when the second person walks in.
    """
    return [_standing(appearance) for appearance in _APPEARANCES]


def _standing(appearance: _Appearance) -> tuple[Mesh, F64Array, Integers]:
    """Builds a person in the standing pose, and returns (mesh, rows of bone weights, each vertex's row number). A
    row says how much each bone moves the vertices that share it.
    """
    return rigged([*_trunk(appearance), *_head(appearance)], list(_limbs(appearance)))


def rigged(middle: list[Part], right_limbs: list[Part]) -> tuple[Mesh, F64Array, Integers]:
    """Joins the parts of a standing person, with left limbs that mirror the right ones, and returns (mesh, rows of
    bone weights, each vertex's row number).
    """
    meshes, weights = [], []
    for side, parts in ((1, middle), (1, right_limbs), (-1, right_limbs)):
        for mesh, top_bone, handovers in parts:
            weight = np.zeros((len(mesh.points), len(PIVOTS)))
            weight[:, top_bone.on(side)] = 1
            for bone, height, length in handovers:
                share = (0.5 + (height - mesh.points[:, 1]) / length).clip(0, 1)
                weight *= 1 - share[:, None]
                weight[:, bone.on(side)] += share
            meshes.append(mesh if side > 0 else _mirrored(mesh))
            weights.append(weight)
    all_weights = np.concatenate(weights)
    changes = np.concatenate([[True], (all_weights[1:] != all_weights[:-1]).any(axis=1)])
    whole = merged(meshes)
    by_axis = {name: np.asfortranarray(values) for name, values in vars(whole).items()}
    return Mesh(**by_axis), all_weights[changes], changes.cumsum() - 1


def _trunk(appearance: _Appearance) -> Iterator[Part]:
    """Yields (mesh, the bone that moves its top, the bones that take over further down) for a demo person's shirt,
    the seat of their trousers, and their neck.
    """
    top = [
        (0.925, 0.15, 0.1),
        (0.93, 0.176, 0.122),
        (0.97, 0.174, 0.122),
        (1.04, appearance.waist + 0.012, 0.114),
        (1.12, appearance.waist, 0.108),
        (1.22, appearance.waist / 2 + 0.082, 0.116, 0, -0.006),
        (1.31, 0.17, 0.122, 0, -0.01),
        (1.38, 0.18, 0.108),
        (1.43, 0.2, 0.086, 0, 0.004),
        (1.46, 0.185, 0.074, 0, 0.006),
        (1.484, 0.085, 0.068, 0, 0.004),
        (1.5, 0.064, 0.064, 0, 0.002),
        (1.503, 0.05, 0.05, 0, 0.002),
    ]
    ribbing = np.array([0.5, 0.8, *[1.0] * (len(top) - 4), 0.7, 0.5])[:, None, None]
    yield loft(top, appearance.top * ribbing, sides=18), Bone.CHEST, ((Bone.PELVIS, 1.1, 0.3),)
    seat = loft(
        [(0.8, 0.02, 0.04), (0.83, 0.1, 0.085), (0.88, 0.16, 0.102), (0.95, 0.165, 0.108)], appearance.trousers
    )
    # Lit as the legs are, which hides the seam.
    yield replace(seat, normals=seat.normals * (1, 0.1, 1)), Bone.PELVIS, ()
    neck = [(1.48, 0.054, 0.054), (1.51, 0.05, 0.052, 0, 0.002), (1.54, 0.047, 0.05), (1.6, 0.05, 0.052)]
    under_chin = np.array([1, 0.9, 0.62, 0.5])[:, None, None]
    yield loft(neck, appearance.skin * under_chin), Bone.HEAD, ((Bone.CHEST, 1.53, 0.1),)


def _head(appearance: _Appearance) -> Iterator[Part]:
    """Yields one tuple for a demo person's head with its hair and face: (mesh, the head bone, an empty tuple). The
    last is empty because no other bone moves the mesh.
    """
    skull = [
        (1.538, 0.004, 0.004, 0, -0.055),
        (1.545, 0.03, 0.034, 0, -0.05),
        (1.57, 0.055, 0.064, 0, -0.028),
        (1.61, 0.07, 0.086, 0, -0.012),
        (1.66, 0.076, 0.094, 0, -0.004),
        (1.71, 0.073, 0.092, 0, -0.002),
        (1.745, 0.05, 0.066),
    ]
    hair = [
        (1.585, 0.03, 0.03, 0, 0.045),
        (1.62, 0.068, 0.062, 0, 0.032),
        (1.67, 0.083, 0.084, 0, 0.02),
        (1.705, 0.084, 0.096, 0.002, 0.006),
        (1.73, 0.078, 0.1, 0.004, -0.004),
        (1.76, 0.058, 0.078, 0.004, -0.004),
        (1.778, 0.028, 0.04),
        (1.782, 0.001, 0.001),
    ]
    meshes = [loft(skull, appearance.skin, sides=16), loft(hair, appearance.hair, sides=16)]
    meshes.append(ellipsoid((0, 1.632, -0.096), (0.012, 0.018, 0.016), appearance.skin, sides=6))
    smile = ellipsoid((0, 1.59, -0.094), (0.026, 0.005, 0.006), appearance.skin * (0.62, 0.34, 0.4, 0), sides=8)
    x = smile.points[:, :1]
    meshes.append(replace(smile, points=smile.points + x * x * (0, 15, 12)))
    for side in (-1, 1):
        meshes.append(ellipsoid((side * 0.03, 1.66, -0.089), (0.009, 0.007, 0.005), paint(0x2A2420), sides=6))
        meshes.append(ellipsoid((side * 0.031, 1.684, -0.087), (0.018, 0.0035, 0.007), appearance.hair, sides=6))
        meshes.append(
            ellipsoid((side * 0.077, 1.645, 0.002), (0.009, 0.024, 0.015), appearance.skin * 0.85, sides=6)
        )
    if appearance.has_bun:
        meshes.append(ellipsoid((0, 1.785, 0.06), (0.05, 0.048, 0.05), appearance.hair))
    yield merged(meshes), Bone.HEAD, ()


def _limbs(appearance: _Appearance) -> Iterator[Part]:
    """Yields (mesh, the bone that moves its top, the bones that take over further down) for each piece of a demo
    person's right arm and leg. The left ones are their mirror images.
    """
    arm_bones = ((Bone.FOREARM, 1.13, 0.08),)
    heights = [0.86, 0.89, 0.97, 1.06, 1.1, 1.13, 1.16, 1.22, 1.32, 1.4, 1.44, 1.462]
    radii = [0.023, 0.024, 0.031, 0.039, 0.038, 0.037, 0.039, 0.043, 0.046, 0.045, 0.031, -0.008]
    bare = [(y, r, r, SHOULDER_X) for y, r in zip(heights, radii, strict=True) if y < appearance.cuff_height + 0.08]
    cuff = float(np.interp(appearance.cuff_height, heights, radii))
    sleeve = [(appearance.cuff_height, cuff - 0.002), (appearance.cuff_height + 0.002, cuff + 0.008)]
    sleeve += [(y, r + 0.009) for y, r in zip(heights, radii, strict=True) if y > appearance.cuff_height + 0.01]
    yield loft(bare, appearance.skin, sides=8), Bone.UPPER_ARM, arm_bones
    yield loft([(y, r, r, SHOULDER_X) for y, r in sleeve], appearance.top, sides=10), Bone.UPPER_ARM, arm_bones

    palm = [
        (0.768, 0.002, 0.03),
        (0.78, 0.014, 0.042),
        (0.83, 0.019, 0.042),
        (0.865, 0.02, 0.028),
        (0.885, 0.01, 0.01),
    ]
    yield loft([(*ring, SHOULDER_X) for ring in palm], appearance.skin, sides=8), Bone.PALM, ()
    for base_bone, tip_bone, z, tip in FINGERS:
        finger = [(tip, 0.002), (tip + 0.008, 0.009), (0.74, 0.0105), (0.785, 0.012)]
        rings = [(y, r, r, SHOULDER_X, finger_z(z, y)) for y, r in finger]
        yield loft(rings, appearance.skin, sides=5), base_bone, ((tip_bone, 0.74, 0.02),)
    thumb = [(0.758, 0.002), (0.766, 0.01), (0.8, 0.013), (0.85, 0.018)]
    yield loft([(y, r, r, SHOULDER_X, -0.025) for y, r in thumb], appearance.skin, sides=5), Bone.THUMB, ()

    leg = [(0.085, 0.045), (0.11, 0.048), (0.22, 0.051), (0.36, 0.061), (0.45, 0.059), (0.5, 0.061), (0.55, 0.065)]
    leg += [(0.68, 0.077), (0.8, 0.085), (0.9, 0.08), (0.97, 0.06)]
    leg_bones = ((Bone.THIGH, 0.92, 0.14), (Bone.SHIN, 0.5, 0.1))
    yield loft([(y, r, 1.1 * r, HIP_X) for y, r in leg], appearance.trousers), Bone.PELVIS, leg_bones
    shoe = [(0.006, 0.047, 0.132, -0.06), (0.024, 0.049, 0.135, -0.06), (0.027, 0.047, 0.132, -0.06)]
    shoe += [(0.052, 0.043, 0.118, -0.05), (0.075, 0.039, 0.075, -0.012), (0.11, 0.035, 0.045, 0.005)]
    colors = np.array([paint(0xB9B2A6)] * 2 + [appearance.shoes] * 4)[:, None]
    yield loft([(y, across, along, HIP_X, z) for y, across, along, z in shoe], colors), Bone.FOOT, ()


def _mirrored(mesh: Mesh) -> Mesh:
    flip = np.array([-1, 1, 1])
    return Mesh(mesh.points * flip, mesh.normals * flip, mesh.paint, mesh.triangles[:, ::-1])
