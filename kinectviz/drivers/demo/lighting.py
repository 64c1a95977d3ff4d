"""Lights the demo's vertices with a soft key light from over the sensor's shoulder, ambient light, and the floor
lamp.
"""

import numpy as np

from kinectviz.drivers.demo.meshes import GAMMA, Mesh, lengths_of
from kinectviz.drivers.demo.room import BACK, HEIGHT, LAMP, SHADOW_CASTERS, SIDE
from kinectviz.model.arrays import F64Array

TO_KEY = np.array([0.45, 0.66, -0.6])
_KEY = np.array([0.72, 0.68, 0.62])
_AMBIENT = np.array([0.46, 0.45, 0.45])
_TO_RIM = np.array([-0.8, 0.3, 0.5])
_LAMP = np.array([1.0, 0.62, 0.28])


def lit_room(mesh: Mesh) -> F64Array:
    """Returns the (n, 3) RGB of the room's vertices, with the furniture's shadows, from 0 to 1 as a camera encodes
    it.
    """
    points, normals = mesh.points, mesh.normals
    ambient = _openness(points, normals, (0.06, 0.16, 0.36), spread=1.0, strength=0.33)
    gaps = np.array([SIDE - abs(points[:, 0]), HEIGHT - points[:, 1], points[:, 1], BACK - points[:, 2]])
    edge_on = 1 - abs(normals.T[[0, 1, 1, 2]])
    ambient *= (1 - 0.3 * edge_on * np.exp(-3 * gaps.clip(0))).prod(axis=0) * (1 + 0.1 * normals[:, 1])
    ambient += 0.45 * normals[:, 0] ** 2 * (gaps[0] < 0.05)  # the side walls light each other
    key = np.einsum("ni,i->n", normals, TO_KEY).clip(0) / (1 + 0.05 * (points[:, 0] - 0.6) ** 2)
    key *= _openness(points + 0.03 * normals, TO_KEY, (0.1, 0.25, 0.5), spread=0.3, strength=0.55)
    to_lamp = LAMP - points
    distance = lengths_of(to_lamp)[:, 0] + 1e-6
    past_shade = 0.3 + 1.1 * (abs(to_lamp[:, 1]) / distance * 4 - 2).clip(0, 1)
    lamp = (np.einsum("ni,ni->n", to_lamp, normals) / distance).clip(0) * past_shade * 0.6 / (0.2 + distance**2)
    light = ambient[:, None] * _AMBIENT + key[:, None] * _KEY + lamp[:, None] * _LAMP
    glow = mesh.paint[:, 3:]
    return _encoded(mesh.paint[:, :3] * (light * (1 - glow) + 1.15 * glow))


def lit_figure(mesh: Mesh) -> F64Array:
    """Returns the (n, 3) RGB of a person's vertices, from 0 to 1 as a camera encodes it."""
    normals = mesh.normals
    key = (normals @ TO_KEY * 0.85 + 0.15).clip(0)
    rim = (normals @ _TO_RIM).clip(0)
    ambient = 0.9 + 0.2 * normals[:, 1] - 0.15 * normals[:, 2]
    light = np.column_stack([ambient, key, rim]) @ np.array([0.85 * _AMBIENT, 1.1 * _KEY, 0.35 * _LAMP])
    return _encoded(mesh.paint[:, :3] * light)


def lit_from_above(mesh: Mesh) -> F64Array:
    """Returns the (n, 3) RGB of vertices under ceiling lights, from 0 to 1 as a camera encodes it."""
    key = (mesh.normals @ TO_KEY).clip(0)
    ambient = 0.8 + 0.2 * mesh.normals[:, 1]
    return _encoded(mesh.paint[:, :3] * (ambient[:, None] * _AMBIENT + key[:, None] * _KEY))


def _openness(
    points: F64Array, toward: F64Array, steps: tuple[float, ...], spread: float, strength: float
) -> F64Array:
    """Returns how unshadowed each point is, from 0 (blocked by furniture) to 1 (clear). It tests a cone from the
    point in the direction `toward`, at the distances in `steps`.
    """
    clear = np.ones(len(points))
    for step in steps:
        x, y, z = np.ascontiguousarray((points + step * toward).T, np.float32)
        nearest = np.full(len(points), np.inf, np.float32)
        for spans in SHADOW_CASTERS.tolist():
            gaps = (axis - axis.clip(*span) for axis, span in zip((x, y, z), spans, strict=True))
            np.minimum(nearest, sum(gap * gap for gap in gaps), out=nearest)
        clear *= 1 - strength * (1 - np.sqrt(nearest) / (spread * step)).clip(0)
    return clear


def _encoded(linear: F64Array) -> F64Array:
    """Returns linear light gamma-encoded, with highlights that roll off and do not clip."""
    rolled = linear.astype(np.float32)
    rolled /= np.sqrt(np.sqrt(1 + 0.5 * np.square(np.square(rolled))))
    return np.asarray(np.minimum(rolled, 1) ** np.float32(1 / GAMMA), np.float64)
