"""Builds the demo's room, in meters.

The floor is at Y = 0, and the sensor stands over the origin and looks along Z.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from kinectviz.drivers.demo.meshes import (
    Mesh,
    Span,
    box,
    ellipsoid,
    lathe,
    merged,
    paint,
    panel,
    sheet,
)
from kinectviz.model.arrays import F64Array
from kinectviz.model.poses import rotation

SIDE = 2.9
HEIGHT = 2.7
BACK = 4.5
_FRONT = 1.2
"""The Z at which the room's mesh begins. Neither camera of the default sensor sees anything nearer."""
_BEHIND = -0.6

LAMP = np.array([-2.5, 1.55, 4.1])
PRINT_CORNERS = np.array([[-1.8, 1.3, BACK - 0.04], [-0.8, 1.3, BACK - 0.04]])
"""The lower corners of the print over the sofa."""
SHADOW_CASTERS = np.array(
    [
        [(-2.2, -0.3), (0.14, 0.42), (3.68, 4.45)],  # the sofa's seat
        [(-2.2, -0.3), (0.4, 0.86), (4.28, 4.45)],  # its back
        [(-2.2, -2.04), (0.4, 0.6), (3.68, 4.45)],  # its arms
        [(-0.46, -0.3), (0.4, 0.6), (3.68, 4.45)],
        [(0.3, 1.6), (0.16, 0.6), (4.1, 4.48)],  # the sideboard
        [(2.0, 2.8), (0.0, 2.0), (4.36, 4.5)],  # the bookcase
        [(2.0, 2.3), (0.0, 0.34), (3.4, 3.7)],  # the flowerpot
    ]
)

_OAK = paint(0xC49A68)
_WALNUT = paint(0x7A5236)
_WHITE = paint(0xF0ECE2)
_IRON = paint(0x4A4642)
_ACCENTS = [paint(each) for each in (0xC8553D, 0xE3A83B, 0x2F6B78, 0xEADFC8, 0x45587E, 0x7C9468, 0x94484A)]


@cache
def room() -> Mesh:
    """Returns the mesh of the furnished room, as far as the default sensor sees it."""
    rng = np.random.default_rng(2)
    furniture = (_rug(), _sofa(), _print(), _lamp(), _window(), _sideboard(), _bookcase(rng), _plant(rng))
    return merged(mesh for group in (_shell(), _floorboards(rng), *furniture) for mesh in group)


@cache
def whole_room() -> Mesh:
    """Returns the room's mesh with the walls, ceiling and floor that only a sensor standing elsewhere can see."""
    plaster = paint(0xE2D8C6)
    across = (-SIDE - 0.02, SIDE + 0.02)
    up = (0, HEIGHT + 0.02)
    rest = [
        panel("+z", _BEHIND, across, up, plaster),
        panel("-y", HEIGHT, across, (_BEHIND, 2.6), _WHITE),
        panel("+y", 0, across, (_BEHIND, _FRONT), _OAK * 0.72),
        panel("+x", -SIDE, up, (_BEHIND, 2.6), plaster),
        panel("-x", SIDE, up, (_BEHIND, 2.6), plaster),
    ]
    return merged([room(), *rest])


def _shell() -> Iterator[Mesh]:
    """Yields the walls and the ceiling, with their trim."""
    plaster = paint(0xE2D8C6)
    depth = (_FRONT, BACK + 0.02)
    yield panel("-z", BACK, (-SIDE - 0.02, SIDE + 0.02), (0, HEIGHT + 0.02), paint(0x8FA9AB), cell=0.07)
    yield panel("-y", HEIGHT, (-SIDE - 0.02, SIDE + 0.02), (2.6, BACK + 0.02), _WHITE, cell=0.15)
    yield panel("+x", -SIDE, (0, HEIGHT + 0.02), (2.6, BACK + 0.02), plaster)
    yield panel("-x", SIDE, (0, HEIGHT + 0.02), (2.6, BACK + 0.02), plaster)
    for band in ((0.0, 0.11), (HEIGHT - 0.07, HEIGHT)):
        yield box((-SIDE, SIDE), band, (BACK - 0.025, BACK), _WHITE)
        yield box((-SIDE, -SIDE + 0.025), band, depth, _WHITE)
        yield box((SIDE - 0.025, SIDE), band, depth, _WHITE)


def _floorboards(rng: np.random.Generator) -> Iterator[Mesh]:
    yield panel("+y", -0.003, (-SIDE, SIDE), (_FRONT, BACK), _WALNUT * 0.6, cell=0.2)
    for left, right in pairwise(np.linspace(-SIDE, SIDE, 37)):
        ends = (_FRONT, rng.uniform(1.7, 2.8), rng.uniform(3.1, 4.2), BACK)
        for near, far in pairwise(ends):
            yield panel("+y", 0, (left + 0.002, right - 0.002), (near, far), _OAK * rng.uniform(0.62, 0.85))


def _rug() -> Iterator[Mesh]:
    cream, slate = paint(0xDDD2BC), paint(0x5B7185)
    x = np.array([-1.75, 1.55])
    z = np.array([2.05, 3.55])
    for width, color in ((0.07, cream), (0.1, slate), (0.04, cream), (0.035, _ACCENTS[0])):
        for side, inward in ((0, width), (1, -width)):
            yield panel("+y", 0.006, _span(x[side], x[side] + inward), _span(*z), color)
            yield panel("+y", 0.006, _span(x[0] + width, x[1] - width), _span(z[side], z[side] + inward), color)
        x, z = x + np.array([width, -width]), z + np.array([width, -width])
    yield panel("+y", 0.006, _span(*x), _span(*z), cream)


def _sofa() -> Iterator[Mesh]:
    cloth = paint(0x3F5C7A)
    yield box((-2.18, -0.32), (0.14, 0.32), (3.68, 4.4), cloth, 0.03)
    yield box((-2.18, -0.32), (0.3, 0.8), (4.28, 4.45), cloth, 0.05)
    for arm in ((-2.22, -2.03), (-0.47, -0.28)):
        yield box(arm, (0.14, 0.63), (3.65, 4.45), cloth, 0.06)
        yield from _legs((sum(arm) / 2,), (3.73, 4.38), 0.15)
    for middle in (-1.64, -0.86):
        yield box((middle - 0.39, middle + 0.39), (0.31, 0.47), (3.63, 4.25), cloth * 1.15, 0.06)
        backrest = box((-0.385, 0.385), (0, 0.47), (-0.09, 0.09), cloth * 1.15, 0.08)
        yield backrest.placed((middle, 0.44, 4.16), rotation(pitch=0.2))
    for x, lean, color in ((-1.83, 0.2, _ACCENTS[1]), (-0.68, -0.16, _ACCENTS[3])):
        cushion = box((-0.19, 0.19), (-0.18, 0.18), (-0.07, 0.07), color, 0.065)
        yield cushion.placed((x, 0.65, 4.02), rotation(-2 * lean, 0.35, lean))


def _print() -> Iterator[Mesh]:
    """Yields the framed picture over the sofa."""
    (left, bottom, z), (right, _, _) = PRINT_CORNERS
    top = bottom + 0.62
    yield box((left - 0.11, right + 0.11), (bottom - 0.11, top + 0.11), (z + 0.006, BACK), _WALNUT)
    yield panel("-z", z + 0.003, (left - 0.085, right + 0.085), (bottom - 0.085, top + 0.085), _WHITE)
    yield panel("-z", z, (left, right), (bottom, top), paint(0xEBC9A0))
    yield ellipsoid((left + 0.68, bottom + 0.41, z - 0.002), (0.11, 0.11, 0.001), _ACCENTS[0], sides=24)
    for layer, color in enumerate((0xD79A62, 0x8A6A6A, 0x34505E), start=1):
        yield _hills((left, right), bottom, 0.42 - 0.1 * layer, z - 0.002 - 0.002 * layer, paint(color))


def _lamp() -> Iterator[Mesh]:
    foot = LAMP * (1, 0, 1)
    yield lathe(foot, [(0, 0.15), (0.02, 0.15), (0.035, 0.02), (0.1, 0.013), (1.42, 0.013)], _IRON)
    shade = np.array([paint(color, glow=0.82) for color in (0xF7CE8C, 0xFFEFC8, 0xF5D398)])[:, None]
    yield lathe(LAMP, [(-0.16, 0.23), (0, 0.195), (0.16, 0.16)], shade)


def _window() -> Iterator[Mesh]:
    left, right, bottom, top = 0.35, 1.55, 0.95, 2.2
    sky = panel("-z", BACK - 0.004, (left, right), (bottom, top), _WHITE)
    height = (sky.points[:, 1:2] - bottom) / (top - bottom)
    yield replace(sky, paint=paint(0xFBF0DC, glow=1) * (1 - height) + paint(0x8FC0EE, glow=1) * height)
    for layer, color in enumerate((0xB4C8CC, 0x93B394, 0x6E9868), start=1):
        yield _hills((left, right), bottom, 0.5 - 0.12 * layer, BACK - 0.004 - 0.003 * layer, paint(color, glow=1))
    for x in np.linspace(left, right, 3):
        yield box((x - 0.025, x + 0.025), (bottom, top), (BACK - 0.05, BACK), _WHITE)
    for y, half in ((top, 0.03), (1.8, 0.012)):
        yield box((left, right), (y - half, y + half), (BACK - 0.045, BACK), _WHITE)
    yield box((left - 0.06, right + 0.06), (bottom - 0.04, bottom + 0.01), (BACK - 0.09, BACK), _WHITE)
    yield box((left - 0.36, right + 0.36), (2.33, 2.355), (BACK - 0.14, BACK - 0.115), _IRON)
    across, up = np.meshgrid(np.linspace(0, 1, 37), np.linspace(0.68, 2.33, 9))
    folds = BACK - 0.13 + (0.045 - 0.01 * up) * np.sin(28 * across + 0.5 * np.sin(2 * up + 5 * across))
    for edge in (left - 0.3, right - 0.06):
        yield sheet(np.stack([edge + 0.36 * across, up, folds], axis=-1), paint(0xEBDFC6))


def _sideboard() -> Iterator[Mesh]:
    yield box((0.3, 1.6), (0.16, 0.6), (4.1, 4.48), _WALNUT, 0.012)
    yield from _legs((0.38, 1.52), (4.16, 4.42), 0.17)
    for left, right in pairwise(np.linspace(0.32, 1.58, 4)):
        yield box((left + 0.006, right - 0.006), (0.19, 0.57), (4.085, 4.1), _OAK * 0.8)
        yield ellipsoid(((left + right) / 2, 0.5, 4.075), (0.014, 0.014, 0.014), _IRON, sides=6)
    yield _vase((1.35, 0.6, 4.25), 0.28, _ACCENTS[0])
    yield _vase((1.19, 0.6, 4.2), 0.17, _ACCENTS[3])


def _bookcase(rng: np.random.Generator) -> Iterator[Mesh]:
    left, right, front = 2.0, 2.8, 4.18
    yield panel("-z", BACK - 0.03, (left, right), (0, 2.0), _WALNUT * 0.6)
    for x in (left, right):
        yield box((x - 0.015, x + 0.015), (0, 2.015), (front, BACK), _OAK)
    for shelf, y in enumerate(np.linspace(0.1, 2.0, 6)):
        yield box((left, right), (y - 0.015, y + 0.015), (front + 0.005, BACK), _OAK)
        books, vase = (left + 0.02, right - 0.13) if shelf % 2 else (left + 0.27, left + 0.14)
        yield _vase((vase, y + 0.015, front + 0.1), rng.uniform(0.15, 0.26), _ACCENTS[(shelf + 2) % 7])
        if y < 2:
            for start, end in pairwise(books + np.cumsum([0, *rng.uniform(0.035, 0.062, 10)])):
                color = _ACCENTS[rng.integers(7)]
                top = y + rng.uniform(0.2, 0.31)
                yield panel("-z", front + 0.04, (start, end - 0.004), (y, top), color * 0.85, cell=1)
                yield panel("-x", start, (y, top), (front + 0.04, BACK - 0.05), color * 0.6, cell=1)


def _plant(rng: np.random.Generator) -> Iterator[Mesh]:
    foot = np.array([2.15, 0, 3.55])
    pot = [(0, 0.12), (0.03, 0.135), (0.2, 0.175), (0.35, 0.185), (0.36, 0.17), (0.34, 0.16), (0.34, 0.001)]
    yield lathe(foot, pot, paint(0xB9683F))
    along = np.linspace(0, 1, 12)[:, None]
    across = np.array([-1.0, 0, 1])
    width = 0.004 + 0.07 * np.sin(np.pi * (along * 1.7 - 0.7).clip(0, 1)) ** 0.7
    for number in range(22):
        length, spread = 1.25 - 0.032 * number, 0.14 + 0.016 * number
        x = across * width
        y = length * (along - 0.3 * along**4)
        z = -spread * along**2 - 0.3 * abs(across) * width
        grid = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
        green = paint(0x4C8A4A) * rng.uniform(0.6, 1.2)
        for side in (grid, grid[:, ::-1]):
            yield sheet(side, green).placed(foot + np.array([0, 0.33, 0]), rotation(yaw=2.4 * number))


def _hills(x: Span, bottom: float, height: float, z: float, color: F64Array) -> Mesh:
    """Returns the flat silhouette of a line of hills, for the framed picture on the demo room's wall and for the
    view from its window.
    """
    along = np.linspace(*x, 33)
    ridge = bottom + height + 0.045 * np.sin(5 * along + 40 * height) + 0.015 * np.sin(13 * along + 70 * height)
    return sheet(np.stack(np.broadcast_arrays(along, [np.full_like(ridge, bottom), ridge], z), axis=-1), color)


def _vase(at: tuple[float, float, float], height: float, color: F64Array) -> Mesh:
    profile = np.array([(0, 0.16), (0.15, 0.26), (0.4, 0.3), (0.62, 0.22), (0.78, 0.1), (1, 0.12)]) * height
    return lathe(at, profile.tolist(), color, sides=12)


def _legs(xs: tuple[float, ...], zs: tuple[float, ...], height: float) -> Iterator[Mesh]:
    """Returns a furniture leg at each pair of these X and Z coordinates."""
    return (lathe((x, 0, z), [(0, 0.015), (height, 0.026)], _WALNUT, sides=8) for x in xs for z in zs)


def _span(one: float, other: float) -> Span:
    return min(one, other), max(one, other)
