"""The color image: the room drawn once, with shadows and people laid over a copy of it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from kinectviz.model.arrays import Bytes, Doubles, Words
from kinectviz.model.bodies import PARENTS, Joint
from kinectviz.model.pixel_formats import PIXEL_FORMATS, rgb_from_samples
from kinectviz.sources.demo.lighting import TO_KEY, lit_figure, lit_room
from kinectviz.sources.demo.meshes import Mesh
from kinectviz.sources.demo.mounting import CALIBRATION, to_color_camera
from kinectviz.sources.demo.raster import EMPTY, Patch, channel_of, rasterize
from kinectviz.sources.demo.room import room

PIXEL_FORMAT, MATRIX, RANGE = PIXEL_FORMATS["yuy2"], "bt601", "limited"

_LENS = CALIBRATION.color
_BLACK = 16
_SHADOW_CELL = 4
_SHADOW_JOINTS = np.array([joint for joint in Joint if joint <= Joint.SPINE_SHOULDER])
_SHADOW_PARENTS = np.maximum(PARENTS, 0)[_SHADOW_JOINTS]


def color_image(people: Sequence[tuple[Mesh, Doubles]]) -> Bytes:
    """YUY2 rows, given each person's figure and joints in the room, the farthest person first."""
    image = _empty_room().copy()
    for _, joints in people:
        _cast_shadow(image, joints)
    for figure, _ in people:
        patch = _draw(figure, lit_figure(figure))
        covered = patch.pixels != EMPTY
        places = np.flatnonzero(covered)
        pixels = patch.pixels.take(places)
        places &= 1
        places += 1
        image[patch.region][covered] = _words(channel_of(pixels, 0), channel_of(pixels, places))
    return image.view(np.uint8)


@cache
def _empty_room() -> Words:
    pixels = _draw(room(), lit_room(room())).pixels
    chroma = np.empty(pixels.shape, np.uint8)
    chroma[:, 0::2], chroma[:, 1::2] = channel_of(pixels[:, 0::2], 1), channel_of(pixels[:, 0::2], 2)
    # A lens's slight blur, which also takes the steps out of edges.
    luma = np.pad(channel_of(pixels, 0), 1, "edge").astype(np.uint16)
    luma = luma[:-2] + 2 * luma[1:-1] + luma[2:]
    luma = (luma[:, :-2] + 2 * luma[:, 1:-1] + luma[:, 2:] + 8) >> 4
    return _words(luma.astype(np.uint8), chroma)


def _draw(mesh: Mesh, rgb: Doubles) -> Patch:
    to_rgb = rgb_from_samples(PIXEL_FORMAT, MATRIX, RANGE)
    yuv = np.einsum("ab,nb->na", np.linalg.inv(to_rgb[:, :3]), rgb * 255 - to_rgb[:, 3])
    return rasterize(_LENS, to_color_camera(mesh.points), yuv, mesh.triangles)


def _words(luma: Bytes, chroma: Bytes) -> Words:
    words = chroma.astype("<u2")
    words <<= 8
    words |= luma
    return words


def _cast_shadow(image: Words, joints: Doubles) -> None:
    """A soft spot on the floor for each joint and bone: small and dark by the feet, wide and faint for the head."""
    ends = joints[_SHADOW_JOINTS]
    casters = np.concatenate([ends, (ends + joints[_SHADOW_PARENTS]) / 2])
    heights = casters[:, 1]
    spots = to_color_camera((casters - 0.55 * heights[:, None] * TO_KEY) * (1, 0, 1))
    centers = _LENS.project(spots)
    widths = (0.06 + 0.07 * heights) * _LENS.fx / spots[:, 2]
    sizes = np.column_stack([widths, widths * -spots[:, 1] / spots[:, 2]])
    limit = (_LENS.width, _LENS.height)
    left, top = (centers - 2.6 * sizes).min(axis=0).clip(0, limit).astype(int) // _SHADOW_CELL * _SHADOW_CELL
    right, bottom = (centers + 2.6 * sizes).max(axis=0).clip(0, limit).astype(int) // _SHADOW_CELL * _SHADOW_CELL
    across, down = (
        np.exp(-0.5 * np.minimum(((pixels - centers[:, axis, None]) / sizes[:, axis, None]) ** 2, 40), dtype="f")
        for axis, pixels in enumerate((np.arange(left + 1.5, right, _SHADOW_CELL), np.arange(top, bottom)))
    )
    down *= (0.035 + 0.2 * np.exp(-7 * heights))[:, None]
    darkness = np.einsum("kr,kc->rc", down, across)
    loss = (150 * darkness / (1 + darkness)).astype(np.uint16).repeat(_SHADOW_CELL, axis=1)
    region = image[top:bottom, left:right]
    region -= ((region & 0xFF) - _BLACK) * loss >> 8
