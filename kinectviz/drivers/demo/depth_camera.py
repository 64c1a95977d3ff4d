"""Renders the demo's depth, body index and infrared, with the faults of a time-of-flight camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from kinectviz.drivers.demo.meshes import Mesh, lengths_of
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.raster import EMPTY, Patch, channel_of, millimeters_of, packed, rasterize
from kinectviz.model.arrays import F32Array, U8Array, U16Array
from kinectviz.model.frames import BACKGROUND
from kinectviz.model.limits import MAX_SENSORS

_LENS = CALIBRATION.depth
_NOTHING = packed(8100, 1)
"""The pixel where nothing is seen, which is as far and as dark as can be."""
_WEAKEST_SIGNAL = 13
_NOISE_MILLIMETERS = 90.0
"""The standard deviation of depth, multiplied by the signal."""
_EDGE_MILLIMETERS = 150
_FLYING_SHARE = 0.06
"""The share of the pixels just behind an edge that get a depth between the edge's two sides."""
_LOST_SHARE = 0.3
"""The share of the pixels just behind an edge that get no depth."""


@dataclass(frozen=True)
class Exposure:
    """The images that a faultless depth camera would see, before noise is added."""

    millimeters: U16Array
    signal: U8Array
    """The square root of the light that comes back."""
    body_index: U8Array


def expose(mounting: Mounting, figures: Sequence[tuple[Mesh, int]]) -> Exposure:
    """Renders the room with people in it, and returns its noise-free depth, infrared signal and body-index images.
    `figures` holds a (mesh, body index) pair for each person.
    """
    room_millimeters, room_signal = _empty_room(mounting)
    millimeters, signal = room_millimeters.copy(), room_signal.copy()
    body_index = np.full(signal.shape, BACKGROUND, np.uint8)
    for figure, index in figures:
        patch = _draw(mounting, figure)
        depths = millimeters_of(patch.pixels)
        nearer = (patch.pixels != EMPTY) & (depths < millimeters[patch.region])
        np.copyto(millimeters[patch.region], depths, where=nearer)
        np.copyto(signal[patch.region], channel_of(patch.pixels, 0), where=nearer)
        body_index[patch.region][nearer] = index
    return Exposure(millimeters, signal, body_index)


def measured_depth(exposure: Exposure, rng: np.random.Generator, noise_factor: float) -> U16Array:
    """Returns an exposure's depth with a real sensor's faults.

    Noise grows as the signal weakens, until there is no reading. Pixels on an edge may mix both its sides.
    """
    true = exposure.millimeters.reshape(-1)
    signal = exposure.signal.reshape(-1).astype(np.float32)
    noise = _noise(rng)
    error = noise * (_NOISE_MILLIMETERS * noise_factor)
    error /= signal
    depth: U16Array = true + np.rint(error, out=error).astype(np.int16).view(np.uint16)

    steps = np.diff(true.view(np.int16))
    steps[_LENS.width - 1 :: _LENS.width] = 0
    edges = np.flatnonzero(abs(steps) > _EDGE_MILLIMETERS)
    behind = edges + (steps[edges] > 0)
    lots = rng.random(len(edges))
    flying = lots < _FLYING_SHARE
    depth[behind[flying]] = true[behind[flying]] - abs(steps[edges[flying]]) * lots[flying] / _FLYING_SHARE
    depth[behind[lots > 1 - _LOST_SHARE]] = 0

    signal += _noise(rng)
    depth *= signal > _WEAKEST_SIGNAL
    return depth.reshape(exposure.millimeters.shape)


def measured_infrared(exposure: Exposure, rng: np.random.Generator) -> U16Array:
    """Returns an exposure's infrared image, with noise."""
    amplitude = exposure.signal + 0.5 * _noise(rng).reshape(exposure.signal.shape)
    return np.asarray(amplitude * amplitude).astype(np.uint16)


@lru_cache(MAX_SENSORS)
def _empty_room(mounting: Mounting) -> tuple[U16Array, U8Array]:
    """Returns two images of the room without people: (depth in millimeters, infrared signal strength)."""
    patch = _draw(mounting, mounting.room)
    pixels = np.full((_LENS.height, _LENS.width), _NOTHING)
    pixels[patch.region] = np.minimum(patch.pixels, _NOTHING)
    return millimeters_of(pixels), channel_of(pixels, 0)


def _draw(mounting: Mounting, mesh: Mesh) -> Patch:
    """Rasterizes a mesh's depth, and the strength of the infrared signal that it sends back."""
    points = mounting.to_camera(mesh.points)
    rays = mounting.position - mesh.points
    distance = lengths_of(rays)[:, 0] + 1e-9
    facing = (np.einsum("ni,ni->n", rays, mesh.normals) / distance).clip(0.04)
    # Dyes hide little from infrared, and what glows in the picture is glass or gauze, which sends little back.
    reflectance = (0.4 + 0.6 * mesh.paint[:, 0]) * (1 - 0.99 * mesh.paint[:, 3])
    off_axis = (points[:, 0] ** 2 + points[:, 1] ** 2) / (points[:, 2] ** 2 + 1e-9)
    beam = 1 / (1 + (off_axis / 0.6) ** 2 + np.square(np.square(off_axis / 0.68)) ** 2 * 4)
    signal = 300 * np.sqrt(reflectance * facing * beam) / distance
    return rasterize(_LENS, points, signal.clip(4, 245)[:, None], mesh.triangles)


def _noise(rng: np.random.Generator) -> F32Array:
    """Returns a normally distributed random value for each depth pixel, as a random slice of a fixed pool.

    Generating new values for each frame would take as long as the rest of the rendering.
    """
    count = _LENS.width * _LENS.height
    first = rng.integers(len(_noise_pool()) - count)
    return _noise_pool()[first : first + count]


@cache
def _noise_pool() -> F32Array:
    return np.random.default_rng(0).standard_normal(2 * _LENS.width * _LENS.height, np.float32)
