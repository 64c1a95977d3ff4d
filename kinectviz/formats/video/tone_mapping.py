"""Converts HDR and wide-gamut pictures to ordinary BT.709 ones.

The formulas fill a color table once, and FFmpeg applies it to each picture. FFmpeg's own conversion is not used,
since it takes seconds to start and cuts off everything brighter than white paper.
"""

import os
import threading
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count

import av
import numpy as np
from av.filter import Graph

from kinectviz.model.arrays import F64Array

# FFmpeg's numbers, which are H.273's.
_PQ = 16
_HLG = 18
_BT709 = 1
_BT2020 = 9
_DISPLAY_P3 = 12
_BT2020_MATRICES = (9, 10)

_PRIMARIES = {
    _BT709: ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06)),
    _BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    _DISPLAY_P3: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),
}
_D65 = (0.3127, 0.3290)
_WHITE_NITS = 203.0
"""The brightness of white paper in HDR, by ITU-R BT.2408."""
_HLG_PEAK_NITS = 1000.0
_GAMMA = 2.4
_KNEE = 0.6
"""Up to this share of white, light is kept as it is. All that is brighter shares the rest of the range."""
_TABLE_LEVEL = 8
"""The level of the Hald color table. The number of steps for each channel is its square."""
_KEPT_LOOKUPS = 16
WORKING_FORMAT = "gbrp10le"


def wide_color_name(picture: av.VideoFrame) -> str | None:
    """Returns the name of a decoded frame's HDR or wide-gamut color coding, such as "HLG HDR", or None if it has
    ordinary colors and needs no tone mapping.
    """
    if picture.color_trc in (_PQ, _HLG):
        return "PQ HDR" if picture.color_trc == _PQ else "HLG HDR"
    return {_BT2020: "BT.2020", _DISPLAY_P3: "Display P3"}.get(_primaries_of(picture))


def tone_mapped(picture: av.VideoFrame, like: av.VideoFrame) -> av.VideoFrame:
    """Returns a 10-bit planar RGB frame (WORKING_FORMAT) converted to BT.709 colors. `like` is the original decoded
    frame, whose transfer curve and primaries say how to read the pixels.
    """
    return _lookup(picture.width, picture.height, like.color_trc, _primaries_of(like), os.getpid()).apply(picture)


class _Lookup:
    """An FFmpeg filter graph that applies one Hald color table to pictures of one size."""

    def __init__(self, width: int, height: int, table: av.VideoFrame) -> None:
        self._graph = Graph()
        self._pictures, tables = (
            self._graph.add_buffer(width=across, height=down, format=table.format, time_base=Fraction(1))
            for across, down in ((width, height), (table.width, table.height))
        )
        lookup, self._output = self._graph.add("haldclut"), self._graph.add("buffersink")
        self._pictures.link_to(lookup, 0, 0)
        tables.link_to(lookup, 0, 1)
        lookup.link_to(self._output)
        self._graph.configure()
        table.pts = 0
        tables.push(table)
        tables.push(None)
        self._times = count()
        self._lock = threading.Lock()

    def apply(self, picture: av.VideoFrame) -> av.VideoFrame:
        """Returns the picture with the table applied."""
        with self._lock:
            picture.pts, picture.time_base = next(self._times), Fraction(1)
            self._pictures.push(picture)
            mapped = self._output.pull()
        assert isinstance(mapped, av.VideoFrame)
        return mapped


# A graph refers to itself, so one for each picture would pile up, threads and all, until the garbage collector ran.
@lru_cache(maxsize=_KEPT_LOOKUPS)
def _lookup(width: int, height: int, transfer: int, primaries: int, process_id: int) -> _Lookup:
    """Returns the lookup for pictures of this size and color coding.

    Each process has its own, since a fork leaves a graph's threads behind.
    """
    return _Lookup(width, height, _table(transfer, primaries))


def _primaries_of(picture: av.VideoFrame) -> int:
    """Returns the picture's color primaries, or the likeliest ones if it states none that we know."""
    if picture.color_primaries in _PRIMARIES:
        return picture.color_primaries
    return _BT2020 if picture.color_trc in (_PQ, _HLG) or picture.colorspace in _BT2020_MATRICES else _BT709


@cache
def _table(transfer: int, primaries: int) -> av.VideoFrame:
    """Returns the color lookup table that converts this transfer curve and these primaries to BT.709. It is laid
    out as a Hald image, with red changing fastest and blue slowest.
    """
    steps = np.linspace(0, 1, _TABLE_LEVEL**2)
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    xyz_from_own, xyz_from_bt709 = _xyz_from_rgb(primaries), _xyz_from_rgb(_BT709)
    light = _light_of(signal, transfer, xyz_from_own[1]) @ np.linalg.solve(xyz_from_bt709, xyz_from_own).T
    # A color outside BT.709 moves toward the gray of its brightness until it fits, which keeps its hue.
    gray, lowest = light @ xyz_from_bt709[1:2].T, light.min(axis=1, keepdims=True)
    light += (gray - light) * np.maximum(-lowest, 0) / np.maximum(gray - lowest, 1e-9)
    if transfer in (_PQ, _HLG):
        highest = np.maximum(light.max(axis=1, keepdims=True), _KNEE)
        over = (highest - _KNEE) / (1 - _KNEE)
        light *= (_KNEE + (1 - _KNEE) * over / (1 + over)) / highest
    side = _TABLE_LEVEL**3
    colors = np.rint(1023 * light.clip(0, 1) ** (1 / _GAMMA)).reshape(side, side, 3)
    return _picture_of(colors[..., _channel_order()])


@cache
def _channel_order() -> list[int]:
    """Returns the order in which a color lookup table must hold red, green and blue. It is found by trying a test
    table, since FFmpeg 8 mixes up the table's planes.
    """
    table = _picture_of(np.broadcast_to([0.0, 100, 200], (8, 8, 3)))
    black = _picture_of(np.zeros((8, 8, 3)))
    taken_from = np.rint(_Lookup(black.width, black.height, table).apply(black).to_ndarray()[0, 0] / 100)
    return list(map(int, np.argsort(taken_from)))


def _picture_of(rgb: F64Array) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb, np.uint16), WORKING_FORMAT)


def _light_of(signal: F64Array, transfer: int, luma_weights: F64Array) -> F64Array:
    """Returns the linear light that a display emits for (N, 3) encoded RGB values, by ITU-R BT.2100. The result is
    scaled so that reference white, such as white paper, is 1.
    """
    if transfer == _PQ:
        root = signal ** (32 / 2523)
        nits = 10_000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    elif transfer == _HLG:
        scene = np.where(
            signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        )
        nits = _HLG_PEAK_NITS * scene * (scene @ luma_weights)[:, None] ** 0.2
    else:
        return np.asarray(signal**_GAMMA)
    return np.asarray(nits / _WHITE_NITS)


def _xyz_from_rgb(primaries: int) -> F64Array:
    """Returns the matrix from linear RGB with these primaries to CIE XYZ."""
    *colors, white = (np.array([x / y, 1, (1 - x - y) / y]) for x, y in (*_PRIMARIES[primaries], _D65))
    matrix = np.column_stack(colors)
    return np.asarray(matrix * np.linalg.solve(matrix, white))
