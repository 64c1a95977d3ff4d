"""Adds the light of the demo's projector to the color image, with shadows, blur and the camera's noise."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.demo.color_camera import BLACK, backdrop, blurred
from kinectviz.drivers.demo.meshes import GAMMA, Mesh
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.raster import Integers, millimeters_of, rasterize
from kinectviz.model.arrays import F32Array, F64Array, U8Array, U16Array
from kinectviz.model.lens import Lens
from kinectviz.model.limits import MAX_SENSORS
from kinectviz.model.poses import matrix_of, moved

LENS = Lens(1280, 720, 1200.0, 1200.0, 655.0, 200.0)
"""The projector's lens, which is shifted so that most of the picture lies below its axis."""

_CAMERA = CALIBRATION.color
_UNLIT = LENS.width * LENS.height
"""The number that stands for a projector's pixel where none of them lights a point."""
_NOTHING_MILLIMETERS = 8191
_SHADOW_MARGIN_MILLIMETERS = 40
"""How far a point may lie behind the nearest surface on the projector's ray, and still count as that surface."""
_NOISE_LEVELS = 1.5
"""The standard deviation of the camera's luma, of 255."""
_NO_CHROMA = 128


def lit(
    image: U8Array,
    people_millimeters: U16Array,
    mounting: Mounting,
    ground: Mesh | None,
    people: Sequence[Mesh],
    picture: U8Array,
    ambient: float,
    rng: np.random.Generator,
) -> U8Array:
    """Returns a YUY2 color image as it looks while the projector shows an RGB picture.

    `people_millimeters` is the depth of the people in the image, for each pair of pixels, and 0 elsewhere.
    `ambient` is the room's light as a multiple of the projector's white. The camera exposes for the two together.
    """
    nearest = depth_seen(mounting, ground, people)
    is_blocked = nearest < depth_seen(mounting, ground, ())
    light, dark = _light_of(picture, ambient)
    seen = np.append(np.where(is_blocked.ravel(), dark, light), dark).take(_lighting_pixels(mounting, ground))
    rows, pairs = np.divmod(np.flatnonzero(people_millimeters), people_millimeters.shape[1])
    millimeters = people_millimeters[rows, pairs]
    for columns in (2 * pairs, 2 * pairs + 1):
        seen[rows, columns] = np.append(light, dark).take(
            _pixels_for(mounting, columns, rows, millimeters, nearest)
        )
    return _multiplied(image, seen, rng)


def depth_seen(mounting: Mounting, ground: Mesh | None, people: Sequence[Mesh]) -> U16Array:
    """Returns the millimeters along the projector's axis at which the light of each of its pixels lands."""
    return _with_meshes(mounting, _backdrop_depth(mounting, ground), people)


def ray_through(projector_pose: Sequence[float], place: Sequence[float]) -> tuple[F64Array, F64Array]:
    """Returns (origin, direction) in the room's space, of the light at a place in the projector's picture. The
    place runs from (0, 0) at the picture's top left corner to (1, 1).
    """
    room_from_projector = matrix_of(tuple(projector_pose))
    ray = LENS.unproject(np.array(place[0] * LENS.width - 0.5), np.array(place[1] * LENS.height - 0.5))
    return room_from_projector[:3, 3], room_from_projector[:3, :3] @ np.append(ray, 1)


@lru_cache(MAX_SENSORS)
def _backdrop_depth(mounting: Mounting, ground: Mesh | None) -> U16Array:
    """Returns the projector's depth image of the room without people."""
    if ground is not None:
        return _with_meshes(mounting, _backdrop_depth(mounting, None), [ground])
    return _with_meshes(
        mounting, np.full((LENS.height, LENS.width), _NOTHING_MILLIMETERS, np.uint16), [mounting.room]
    )


def _with_meshes(mounting: Mounting, millimeters: U16Array, meshes: Sequence[Mesh]) -> U16Array:
    """Returns a copy of the projector's depth image, with these meshes drawn into it."""
    millimeters = millimeters.copy()
    for mesh in meshes:
        points = moved(mesh.points, mounting.projector_from_room)
        patch = rasterize(LENS, points, np.ones((len(points), 1)), mesh.triangles)
        np.minimum(millimeters[patch.region], millimeters_of(patch.pixels), out=millimeters[patch.region])
    return millimeters


@lru_cache(MAX_SENSORS)
def _lighting_pixels(mounting: Mounting, ground: Mesh | None) -> Integers:
    """Returns, for each pixel of the color image of the room without people, the projector's pixel that lights
    it.
    """
    rows, columns = np.arange(_CAMERA.height)[:, None], np.arange(_CAMERA.width)
    return _pixels_for(mounting, columns, rows, backdrop(mounting, ground)[1], _backdrop_depth(mounting, ground))


def _pixels_for(
    mounting: Mounting, columns: Integers, rows: Integers, millimeters: U16Array, nearest: U16Array
) -> Integers:
    """Returns the number of the projector's pixel that lights each of some color pixels, given their depth, or
    _UNLIT. `nearest` is the projector's own depth image, which casts the shadows.
    """
    room_from_color = np.linalg.inv(CALIBRATION.color_from_depth @ mounting.camera_from_room)
    projector_from_color = mounting.projector_from_room @ room_from_color
    turn = _pixel_from_point(LENS) @ projector_from_color[:3, :3] @ np.linalg.inv(_pixel_from_point(_CAMERA))
    shift = _pixel_from_point(LENS) @ projector_from_color[:3, 3] * 1000
    x, y, z = columns.astype(np.float32), rows.astype(np.float32), millimeters.astype(np.float32)
    across, down, depth = (
        (a * x + (b * y + c)) * z + d for (a, b, c), d in zip(turn.tolist(), shift.tolist(), strict=True)
    )
    depth = np.maximum(depth, 1)
    column, row = np.rint(across / depth), np.rint(down / depth)
    is_inside = (column >= 0) & (column < LENS.width) & (row >= 0) & (row < LENS.height)
    pixels = np.where(is_inside, row * LENS.width + column, _UNLIT).astype(np.int64)
    pixels[depth > nearest.take(pixels, mode="clip") + _SHADOW_MARGIN_MILLIMETERS] = _UNLIT
    return pixels


def _pixel_from_point(lens: Lens) -> F64Array:
    """Returns the 3x3 matrix from a point before an undistorted lens to its (column, row, 1) times its depth."""
    return np.array([(lens.column_sign * lens.fx, 0, lens.cx), (0, -lens.fy, lens.cy), (0, 0, 1)])


def _light_of(picture: U8Array, ambient: float) -> tuple[NDArray[np.uint32], np.uint32]:
    """Returns (the light where each of the projector's pixels lands, the light where none does). Each value packs
    three bytes: a luma from 0 to 255, and two signed chroma values.
    """
    height, width, _ = picture.shape
    if (width, height) != (LENS.width, LENS.height):
        picture = picture.take((2 * np.arange(LENS.height) + 1) * height // (2 * LENS.height), axis=0)
        picture = picture.take((2 * np.arange(LENS.width) + 1) * width // (2 * LENS.width), axis=1)
    linear = (np.linspace(0, 1, 256) ** GAMMA + ambient) / (1 + ambient)
    levels = np.rint(255 * linear ** (1 / GAMMA)).astype(np.uint16)
    red, green, blue = (levels.take(picture[..., channel]) for channel in range(3))
    luma = np.asarray((77 * red + 150 * green + 29 * blue) >> 8, np.uint16)  # BT.601, in 256ths
    light = np.zeros((LENS.height, LENS.width, 4), np.uint8)
    light[..., 0] = blurred(luma)
    light[..., 1] = (blue - luma).view(np.int16) * 72 >> 7
    light[..., 2] = (red - luma).view(np.int16) * 91 >> 7
    return light.view("<u4").ravel(), np.uint32(levels[0])


def _multiplied(image: U8Array, light: NDArray[np.uint32], rng: np.random.Generator) -> U8Array:
    """Returns a YUY2 image multiplied by the packed light that falls on each pixel, with the camera's noise."""
    words = image.view("<u2")
    luma = np.maximum(words & 0xFF, BLACK) - BLACK
    chroma = (words >> 8).view(np.int16) - _NO_CHROMA
    brightness = light.astype(np.uint8)
    # The first pixel of each pair carries the blue chroma, and the second the red.
    tint = (light >> np.tile(np.array([8, 16], np.uint32), _CAMERA.width // 2)).astype(np.int8)
    chroma = (chroma * brightness >> 8) + (luma.view(np.int16) * tint >> 8) + _NO_CHROMA
    first = rng.integers(len(_noise_pool()) - luma.size)
    noisy = (
        (luma * brightness >> 8).view(np.int16)
        + BLACK
        + _noise_pool()[first : first + luma.size].reshape(luma.shape)
    )
    return np.asarray(noisy.clip(0, 255) | chroma.clip(0, 255) << 8, "<i2").view(np.uint8)


@cache
def _noise_pool() -> NDArray[np.int8]:
    noise: F32Array = np.random.default_rng(1).standard_normal(_CAMERA.width * (_CAMERA.height + 100), np.float32)
    return np.asarray(np.rint(noise * _NOISE_LEVELS), np.int8)
