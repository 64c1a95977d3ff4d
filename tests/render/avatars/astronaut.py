"""Our own skinned figure: `python -m tests.render.avatars.astronaut examples/astronaut.glb`.

It stands in a T and faces +Z. Its bones have Mixamo's names.
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from kinectviz.formats.gltf.writer import GlbBuilder
from kinectviz.model.rotations import unit

WHITE, ORANGE, SLATE, GOLD = (236, 238, 242), (245, 110, 30), (52, 60, 78), (255, 190, 70)
_TRUNK = {"Hips": 0.92, "Spine": 1.05, "Spine1": 1.22, "Neck": 1.44, "Head": 1.5}
_ARM = {"Arm": (0.21, 1.37, 0), "ForeArm": (0.48, 1.37, 0), "Hand": (0.72, 1.37, 0)}
_LEG = {"UpLeg": (0.105, 0.9, 0), "Leg": (0.105, 0.5, 0), "Foot": (0.105, 0.11, 0), "ToeBase": (0.105, 0.03, 0.14)}
_AROUND, _CELL, _CELLS = 20, 128, 4
_BLEND = 0.06


def _bones():
    """By name: the parent, and the place."""
    bones = {}
    lines = [(None, {name: (0, y, 0) for name, y in _TRUNK.items()})]
    for side, sign in (("Left", 1), ("Right", -1)):
        for parent, limb in (("Spine1", _ARM), ("Hips", _LEG)):
            lines.append((parent, {side + name: (x * sign, y, z) for name, (x, y, z) in limb.items()}))
    for parent, line in lines:
        for name, place in line.items():
            bones[name], parent = (parent, np.array(place, float)), name
    return bones


BONES = _bones()


class _Workshop:
    def __init__(self):
        self.image = Image.new("RGB", (_CELL * _CELLS,) * 2, WHITE)
        self.pieces = {"cloth": [], "glass": []}
        self._cells = 0

    def paint(self, color, *marks):
        """A cell of the texture. A mark is a color and a box, in shares of the way along and around a piece."""
        corner = np.array(divmod(self._cells, _CELLS)) * _CELL
        self._cells += 1
        cell = Image.new("RGB", (_CELL, _CELL), color)
        for ink, start, end, *around in marks:
            left, right = around or (0, 1)
            ImageDraw.Draw(cell).rectangle([each * _CELL for each in (left, start, right, end)], ink)
        self.image.paste(cell, tuple(corner.tolist()))
        return corner

    def turn(self, start, end, radii, bones, cell, *, squash=(1, 1), roundness=2.0, caps=0.08, material="cloth"):
        """A shape round the line between two points, closed at both ends. `bones` follow each other along it."""
        start, end = np.array(start, float), np.array(end, float)
        axis = unit(end - start)
        front = np.array([0, 1.0, 0]) if abs(axis[2]) > 0.9 else unit(np.array([0, 0, 1]) - axis * axis[2])
        side = np.cross(axis, front)
        bend = 1 - np.cos(np.linspace(0, np.pi / 2, 7))
        along = np.unique(
            np.r_[bend * caps, np.linspace(caps, 1 - caps, 15 if bones[1:] else 2), 1 - bend * caps].round(6)
        )
        closing = np.sqrt(1 - (1 - np.minimum(np.minimum(along, 1 - along) / caps, 1)) ** 2)
        radius = np.interp(along, np.linspace(0, 1, len(radii)), radii) * np.maximum(closing, 1e-3)
        around = np.linspace(0, 1, _AROUND + 1)
        sines, cosines = np.sin(2 * np.pi * around), np.cos(2 * np.pi * around)
        ring = -np.outer(sines * squash[0], side) - np.outer(cosines * squash[1], front)
        ring /= ((np.abs(sines) ** roundness + np.abs(cosines) ** roundness) ** (1 / roundness))[:, None]
        points = (start + np.outer(along, end - start))[:, None] + radius[:, None, None] * ring
        across = np.roll(points[:, :-1], -1, axis=1) - np.roll(points[:, :-1], 1, axis=1)
        normals = unit(np.cross(unit(np.hstack([across, across[:, :1]])), unit(np.gradient(points, axis=0))))
        places = (cell + 4 + np.stack(np.meshgrid(around, along), axis=-1) * (_CELL - 8)) / (_CELL * _CELLS)
        points = points.reshape(-1, 3)
        passed = [np.clip(((points - BONES[bone][1]) @ axis) / (2 * _BLEND) + 0.5, 0, 1) for bone in bones[1:]]
        shares = np.array([np.ones(len(points)), *passed, *np.zeros((5 - len(bones), len(points)))])
        joints = np.tile([list(BONES).index(bone) for bone in bones] + [0] * (4 - len(bones)), (len(points), 1))
        weights = (shares[:-1] - shares[1:]).T
        corners = np.arange(len(points)).reshape(len(along), -1)[:-1, :-1].reshape(-1, 1)
        triangles = corners + np.array([0, 1, _AROUND + 1, 1, _AROUND + 2, _AROUND + 1])
        columns = points, normals.reshape(-1, 3), places.reshape(-1, 2), joints * (weights > 0), weights
        self.pieces[material].append((columns, triangles.ravel()))


def _made():
    shop = _Workshop()
    white, slate, orange, gold = (shop.paint(color) for color in (WHITE, SLATE, ORANGE, GOLD))
    lamps = [((70, 200, 255), 0.6, 0.72, 0.41, 0.5), (ORANGE, 0.6, 0.72, 0.53, 0.59), (WHITE, 0.3, 0.4, 0.41, 0.59)]
    ribs = [(SLATE, at, at + 0.012) for at in (0.44, 0.48, 0.52, 0.56)]
    suit = shop.paint(WHITE, (SLATE, 0.24, 0.31), (ORANGE, 0.24, 0.31, 0.47, 0.53))
    sleeve = shop.paint(WHITE, (ORANGE, 0.2, 0.3), *ribs)
    trouser = shop.paint(WHITE, (ORANGE, 0.3, 0.35), *ribs)
    panel, boot = shop.paint(SLATE, *lamps), shop.paint(WHITE, (SLATE, 0, 1, 0, 0.17), (SLATE, 0, 1, 0.83, 1))
    trunk = ["Hips", "Spine", "Spine1"]
    shop.turn((0, 0.8, 0), (0, 1.47, 0), (0.19, 0.19, 0.175, 0.205, 0.23), trunk, suit, squash=(1, 0.7), caps=0.2)
    shop.turn((0, 1.14, 0.14), (0, 1.33, 0.15), (0.1,), trunk[2:], panel, squash=(1, 0.4), roundness=5)
    shop.turn((0, 1, -0.2), (0, 1.48, -0.2), (0.18,), trunk[2:], orange, squash=(1, 0.5), roundness=4, caps=0.12)
    shop.turn((0, 1.42, 0), (0, 1.49, 0), (0.14,), trunk[2:], slate, caps=0.4)
    shop.turn((0, 1.44, 0), (0, 1.8, 0), (0.185,), ["Head"], white, caps=0.5)
    shop.turn((0, 1.5, 0.06), (0, 1.74, 0.06), (0.15,), ["Head"], gold, caps=0.5, material="glass")
    for side, x in (("Left", 1), ("Right", -1)):
        arm, leg = [side + name for name in _ARM], [side + name for name in _LEG]
        shop.turn((0.16 * x, 1.62, 0), (0.21 * x, 1.62, 0), (0.055,), ["Head"], orange, caps=0.4)
        shop.turn(
            (0.13 * x, 1.37, 0), (0.73 * x, 1.37, 0), (0.09, 0.078, 0.068, 0.066, 0.054), arm[:2], sleeve, caps=0.12
        )
        shop.turn((0.66 * x, 1.37, 0), (0.73 * x, 1.37, 0), (0.064,), arm[1:2], slate, caps=0.2)
        shop.turn(
            (0.7 * x, 1.37, 0), (0.89 * x, 1.37, 0), (0.05, 0.06), arm[2:], orange, squash=(0.62, 1), caps=0.3
        )
        shop.turn((0.74 * x, 1.365, 0.02), (0.82 * x, 1.36, 0.1), (0.023,), arm[2:], orange, caps=0.25)
        shop.turn(
            (0.105 * x, 1, 0), (0.105 * x, 0.1, 0), (0.105, 0.1, 0.086, 0.082, 0.068), leg[:2], trouser, caps=0.1
        )
        shop.turn((0.105 * x, 0.22, 0), (0.105 * x, 0.08, 0), (0.084, 0.076), leg[1:2], slate, caps=0.15)
        shop.turn(
            (0.105 * x, 0.06, -0.1),
            (0.105 * x, 0.06, 0.21),
            (0.075,),
            leg[2:3],
            boot,
            squash=(1, 0.8),
            roundness=3,
            caps=0.22,
        )
    return shop


def astronaut():
    """The document, for a test to change, and the builder that packs it."""
    shop, builder, names = _made(), GlbBuilder(), list(BONES)
    primitives = []
    for material, pieces in enumerate(shop.pieces.values()):
        columns = [np.concatenate(each) for each in zip(*(columns for columns, _ in pieces), strict=True)]
        firsts = np.cumsum([0] + [len(own[0]) for own, _ in pieces])
        triangles = np.concatenate([own + first for (_, own), first in zip(pieces, firsts, strict=False)])
        kinds = {"POSITION": "<f4", "NORMAL": "<f4", "TEXCOORD_0": "<f4", "JOINTS_0": "<u2", "WEIGHTS_0": "<f4"}
        attributes = {
            name: builder.add(each, kinds[name], 34962) for name, each in zip(kinds, columns, strict=True)
        }
        primitives.append(
            {"attributes": attributes, "indices": builder.add(triangles, "<u2", 34963), "material": material}
        )
    nodes = [
        {"name": name, "translation": (at - BONES.get(parent, (0, 0))[1]).tolist()}
        for name, (parent, at) in BONES.items()
    ]
    for number, (parent, _) in enumerate(BONES.values()):
        if parent is not None:
            nodes[names.index(parent)].setdefault("children", []).append(number)
    binds = np.tile(np.eye(4), (len(names), 1, 1))
    binds[:, 3, :3] = [-place for _, place in BONES.values()]
    shop.image.save(png := io.BytesIO(), "PNG")
    finishes = {"metallicFactor": 0, "roughnessFactor": 0.7}, {"metallicFactor": 0.8, "roughnessFactor": 0.35}
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(nodes)]}],
        "nodes": [*nodes, {"name": "Astronaut", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": primitives}],
        "skins": [{"joints": list(range(len(names))), "inverseBindMatrices": builder.add(binds)}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}, **each}} for each in finishes],
        "textures": [{"source": 0}],
        "images": [{"bufferView": builder.add_bytes(png.getvalue()), "mimeType": "image/png"}],
    }
    return document, builder


if __name__ == "__main__":
    document, builder = astronaut()
    Path(sys.argv[1]).write_bytes(builder.pack(document))
