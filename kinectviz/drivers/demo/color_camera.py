"""Renders the demo's color image. The room is drawn once, and shadows and people are laid over a copy of it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kinectviz.drivers.demo.lighting import TO_KEY, lit_figure
from kinectviz.drivers.demo.meshes import Mesh
from kinectviz.drivers.demo.mounting import CALIBRATION, Mounting
from kinectviz.drivers.demo.raster import EMPTY, Patch, channel_of, millimeters_of, packed, rasterize
from kinectviz.model.arrays import F64Array, U8Array, U16Array
from kinectviz.model.bodies import PARENTS, Joint
from kinectviz.model.lens import Lens
from kinectviz.model.limits import MAX_SENSORS
from kinectviz.model.pixel_formats import PIXEL_FORMATS, rgb_from_samples

PIXEL_FORMAT = PIXEL_FORMATS["yuy2"]
MATRIX = "bt601"
RANGE = "limited"

_LENS = CALIBRATION.color
_PAIR_LENS = _LENS.resized(_LENS.width // 2, _LENS.height)
"""A lens of half the width.

People get one sample for the two pixels that share their chroma, which halves the work.
"""
_YUV_FROM_RGB = np.linalg.inv([*rgb_from_samples(PIXEL_FORMAT, MATRIX, RANGE), (0, 0, 0, 1)])
BLACK = 16
_NOTHING = packed(8100, BLACK, 128, 128)
_CELL = (4, 2)
"""The numbers of columns and rows that share one value of a shadow."""
_SHADOW_JOINTS = np.array([joint for joint in Joint if joint <= Joint.SPINE_SHOULDER])
_SHADOW_PARENTS = np.maximum(PARENTS, 0)[_SHADOW_JOINTS]


def color_image(
    mounting: Mounting, ground: Mesh | None, people: Sequence[tuple[Mesh, F64Array]], extras: Mesh | None
) -> tuple[U8Array, U16Array]:
    """Returns (the color image as YUY2 rows, the people's depth in millimeters for each pair of pixels, or 0).

    `people` has each performer's mesh and joints in the room, the farthest one first. `extras` is the mesh of the
    people who have no skeleton.
    """
    empty, room_millimeters = backdrop(mounting, ground)
    image = empty.copy()
    millimeters = np.zeros((_PAIR_LENS.height, _PAIR_LENS.width), np.uint16)
    for _, joints in people:
        _cast_shadow(mounting, image.view("<u2"), joints)
    patches = [_draw(mounting, _PAIR_LENS, figure, lit_figure(figure)) for figure, _ in people]
    if extras is not None:
        patches.append(_unhidden(mounting, extras, room_millimeters))
    for patch in patches:
        _lay_over(image.view("<u4").reshape(-1), patch)
        np.copyto(millimeters[patch.region], millimeters_of(patch.pixels), where=patch.pixels != EMPTY)
    return image, millimeters


@lru_cache(MAX_SENSORS)
def backdrop(mounting: Mounting, ground: Mesh | None) -> tuple[U8Array, U16Array]:
    """Returns two images of the room without people: (YUY2 rows, each pixel's depth in millimeters). `ground` is
    the mesh of the sand, if there is any.
    """
    if ground is None:
        return _empty_room(mounting)
    image, millimeters = backdrop(mounting, None)
    image, millimeters = image.copy(), millimeters.copy()
    patch = _unhidden(mounting, ground, millimeters)
    _lay_over(image.view("<u4").reshape(-1), patch)
    in_pairs = millimeters.reshape(_PAIR_LENS.height, _PAIR_LENS.width, 2)[patch.region]
    for half in (0, 1):
        np.copyto(in_pairs[..., half], millimeters_of(patch.pixels), where=patch.pixels != EMPTY)
    return image, millimeters


def blurred(levels: U8Array | U16Array) -> U16Array:
    """Returns an image of 8-bit levels with a lens's slight blur, which also takes the steps out of edges."""
    padded = np.pad(levels, 1, "edge").astype(np.uint16)
    padded = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return np.asarray((padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:] + 8) >> 4)


def _empty_room(mounting: Mounting) -> tuple[U8Array, U16Array]:
    """Returns two images of the scenery alone: (YUY2 rows, each pixel's depth in millimeters)."""
    patch = _draw(mounting, _LENS, mounting.room, mounting.scenery.light(mounting.room))
    pixels = np.full((_LENS.height, _LENS.width), _NOTHING)
    pixels[patch.region] = np.where(patch.pixels == EMPTY, _NOTHING, patch.pixels)
    image = np.empty((_LENS.height, 2 * _LENS.width), np.uint8)
    image[:, 1::4], image[:, 3::4] = channel_of(pixels[:, 0::2], 1), channel_of(pixels[:, 0::2], 2)
    image[:, 0::2] = blurred(channel_of(pixels, 0))
    return image, millimeters_of(pixels)


def _unhidden(mounting: Mounting, mesh: Mesh, room_millimeters: U16Array) -> Patch:
    """Rasterizes the part of a mesh that lies before the room, with one sample for each pair of pixels."""
    patch = _draw(mounting, _PAIR_LENS, mesh, mounting.scenery.light(mesh))
    patch.pixels[millimeters_of(patch.pixels) > room_millimeters[:, ::2][patch.region]] = EMPTY
    return patch


def _draw(mounting: Mounting, lens: Lens, mesh: Mesh, rgb: F64Array) -> Patch:
    """Rasterizes a mesh with these vertex colors into YUV, as the color camera sees it."""
    yuv = (255 * _YUV_FROM_RGB[:3, :3] @ rgb.T + _YUV_FROM_RGB[:3, 3:]).T
    return rasterize(lens, mounting.to_color_camera(mesh.points), yuv, mesh.triangles, outline=lens is _PAIR_LENS)


def _lay_over(pairs: NDArray[np.uint32], patch: Patch) -> None:
    """Draws a rendered person onto a YUY2 image in place. `pairs` has one number for each two pixels, and `patch`
    has one sample for each such pair.

    The person's outline is blended with the background, and each luma value with its neighbor's.
    """
    rows, columns = patch.region
    within = np.flatnonzero(patch.pixels != EMPTY)
    if not len(within) or patch.slack is None:
        return
    width = patch.pixels.shape[1]
    places = within + within // width * (_PAIR_LENS.width - width) + (rows.start * _PAIR_LENS.width + columns.start)
    samples = patch.pixels.take(within)
    y, u, v = (channel_of(samples, channel).astype("<u4") for channel in range(3))
    fresh = y | u << 8 | y << 16 | v << 24

    breaks = np.flatnonzero(np.diff(within) > 1)
    firsts = np.append(0, breaks + 1)
    lasts = np.append(breaks, -1)
    edge = np.append(firsts, lasts)
    cover = np.append(patch.slack.take(within[firsts]), 1 + patch.slack.take(within[lasts] + 1, mode="clip"))
    cover = cover.clip(0, 1).repeat(4)
    blend = fresh[edge].view(np.uint8) * cover + pairs[places[edge]].view(np.uint8) * (1 - cover) + 0.5
    fresh[edge] = blend.astype(np.uint8).view("<u4")

    pairs[places] = fresh
    before, after = pairs.take(places - 1, mode="clip") >> 16 & 0xFF, pairs.take(places + 1, mode="clip") & 0xFF
    y = 3 * (fresh & 0xFF) + 2
    pairs[places] = fresh & 0xFF00FF00 | (y + before) >> 2 | (y + after) >> 2 << 16


def _cast_shadow(mounting: Mounting, words: U16Array, joints: F64Array) -> None:
    """Darkens a YUY2 image in place with a person's shadow on the floor. `words` is the image, as one 16-bit word
    for each pixel. Each joint and bone makes a soft spot: small and dark by the feet, and wide and faint for the
    head.
    """
    ends = joints[_SHADOW_JOINTS]
    casters = np.concatenate([ends, (ends + joints[_SHADOW_PARENTS]) / 2])
    heights = casters[:, 1]
    spots = mounting.to_color_camera((casters - 0.4 * heights[:, None] * TO_KEY) * (1, 0, 1))
    if spots[:, 2].min() < 0.3 or mounting.position[1] < 0.1:
        return
    centers = _LENS.project(spots)
    widths = (0.075 + 0.04 * heights) * _LENS.fx / spots[:, 2]
    sizes = np.column_stack([widths, widths * mounting.position[1] / spots[:, 2]])
    bounds = np.array([(centers - 2.8 * sizes).min(axis=0), (centers + 2.8 * sizes).max(axis=0)])
    (left, top), (right, bottom) = bounds.clip(0, (_LENS.width, _LENS.height)).astype(int) // _CELL * _CELL
    columns, rows = (
        np.arange(a + (n - 1) / 2, b, n) for a, b, n in zip((left, top), (right, bottom), _CELL, strict=True)
    )
    across, down = (
        np.exp(-0.5 * np.minimum(((pixels - centers[:, axis, None]) / sizes[:, axis, None]) ** 2, 40), dtype="f")
        for axis, pixels in enumerate((columns, rows))
    )
    down *= (0.03 + 0.3 * np.exp(-7 * heights))[:, None]
    darkness = np.einsum("kr,kc->rc", down, across)
    loss = (170 * darkness / (1 + darkness)).astype(np.uint16).repeat(_CELL[0], axis=1).repeat(_CELL[1], axis=0)
    region = words[top:bottom, left:right]
    region -= ((region & 0xFF) - BLACK) * loss >> 8
