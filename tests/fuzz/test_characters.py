"""One small figure, in every spelling that glTF allows, read and posed."""

import base64
import io
import json
import struct
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from pyglm import glm
from scipy.spatial.transform import Rotation

from kinectviz.formats.gltf.reader import read_figure
from kinectviz.model.players import untracked_player
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.puppet import Puppet
from kinectviz.render.avatars.stance import ARMS, LEGS
from tests.fuzz.dice import INFINITY, NAN, assert_no_wrong_type_is_believed, attempt, fuzzed
from tests.render.avatars.astronaut import BONES
from tests.render.avatars.people import FLOOR, standing

NAMES = list(BONES)
POINTS = np.array([place + np.eye(3)[corner] * corner / 50 for _, place in BONES.values() for corner in range(3)])
"""A triangle for each bone, whose first corner is its joint."""
PLACES = np.arange(2 * len(POINTS)).reshape(-1, 2) / 255
TEXELS, COLOR = np.arange(16, dtype=np.uint8).reshape(2, 2, 4) * 16 + 15, [0.25, 0.5, 0.75, 1.0]
VRM_NAMES = {"Arm": "UpperArm", "ForeArm": "LowerArm", "UpLeg": "UpperLeg", "Leg": "LowerLeg", "ToeBase": "Toes"}
KINDS = {"u1": 5121, "<u2": 5123, "<u4": 5125, "<f4": 5126}
PERSON = standing(ELBOW_RIGHT=(0.4, 0.2, 2.45), WRIST_RIGHT=(0.45, 0.3, 2.25), KNEE_LEFT=(-0.15, -0.45, 2.3))


class Gltf:
    def __init__(self, dice):
        self.dice, self.data = dice, b""
        self.json = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": []}
        joints, binds = self._add_nodes()
        self._add_mesh(joints, binds)
        self.form = dice.one("glb", "beside", "inside")

    def save(self, folder, document=None):
        document = document or self.document()
        text = json.dumps(document, ensure_ascii=False)
        (folder / "é 1.bin").write_bytes(self.data)
        if self.form != "glb":
            return text.encode()
        data = text.encode() + b" " * (-len(text.encode()) % 4)
        chunks = (
            struct.pack("<I4s", len(data), b"JSON") + data + struct.pack("<I4s", len(self.data), b"BIN") + self.data
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def document(self):
        uris = {"beside": "%C3%A9%201.bin", "inside": f"data:;base64,{base64.b64encode(self.data).decode()}"}
        uri = {"uri": uris[self.form]} if self.form in uris else {}
        return self.json | {"buffers": [{"byteLength": len(self.data), **uri}]}

    def _add_nodes(self):
        """In any order, with any axes and unit of their own, under a root that may be scaled."""
        dice, count = self.dice, len(NAMES)
        *numbers, root, mesh = dice.shuffled(range(count + 2))
        number_of, nodes = dict(zip([*NAMES, None], [*numbers, root], strict=True)), [{} for _ in range(count + 2)]
        naming, worlds, scale = dice.one("mixamorig:", "", "VRM", "VRMC_vrm"), {}, dice.one(1, 0.01, 2.5)
        for name, (parent, place) in {None: (None, (0, 0, 0)), **BONES}.items():
            worlds[name] = world = np.eye(4)
            world[:3, :3], world[:3, 3] = (
                Rotation.from_quat(dice.arrays().normal(size=4)).as_matrix() * scale,
                place,
            )
            local, node = np.linalg.solve(worlds[parent], world) if name else world, nodes[number_of[name]]
            size = np.linalg.norm(local[:3, 0])
            parts = {"translation": local[:3, 3], "rotation": Rotation.from_matrix(local[:3, :3] / size).as_quat()}
            parts = dice.one(parts | {"scale": np.full(3, size)}, {"matrix": local.T.ravel()})
            node |= {key: part.tolist() for key, part in parts.items()}
            if name:
                is_hidden = "VRM" in naming and name.startswith(("Left", "Right"))
                node["name"] = f"骨{number_of[name]}" if is_hidden else naming * ("VRM" not in naming) + name
                nodes[number_of[parent]].setdefault("children", []).append(number_of[name])
        nodes[mesh] = {"mesh": 0, "skin": 0, "translation": [5, 0, 0]}  # a skin's own place counts for nothing
        self.json |= {"nodes": nodes} | dice.one(
            {}, {"scene": 1, "scenes": [{"nodes": []}, {"nodes": [mesh, root]}]}
        )
        bones = {
            side.lower() + VRM_NAMES.get(part, part): {"node": number_of[side + part]}
            for side in ("Left", "Right")
            for part in (*VRM_NAMES, "Hand", "Foot")
        }
        if "VRM" in naming:
            table = [{"bone": bone, **own} for bone, own in bones.items()] if naming == "VRM" else bones
            self.json["extensions"] = {naming: {"humanoid": {"humanBones": table}}}
        order = dice.shuffled(NAMES)
        self.json["skins"] = [{"joints": [number_of[name] for name in order]}]
        return np.repeat([order.index(name) for name in NAMES], 3), [
            np.linalg.inv(worlds[n]).T.ravel() for n in order
        ]

    def _add_mesh(self, joints, binds):
        dice, count = self.dice, len(POINTS)
        self.json["skins"][0]["inverseBindMatrices"] = self._accessor(binds, "<f4")
        morph = dice.one(0, 0.5)
        order = np.array(dice.shuffled(range(count)) if (is_indexed := dice.maybe()) else range(count))
        sets, slot = dice.one(1, 2), dice.randrange(4)
        all_joints, weights = dice.arrays().integers(0, 200, (count, 4 * sets)), np.zeros((count, 4 * sets))
        all_joints[:, -1 - slot], weights[:, -1 - slot] = joints, 1
        columns = {"POSITION": (POINTS - morph, "<f4"), "TEXCOORD_0": (PLACES, dice.one("<f4", "u1", "<u2"), True)}
        for at in range(sets):
            columns[f"JOINTS_{at}"] = all_joints[:, 4 * at : 4 * at + 4], dice.one("u1", "<u2")
            columns[f"WEIGHTS_{at}"] = weights[:, 4 * at : 4 * at + 4], dice.one("<f4", "u1", "<u2"), True
        attributes = {name: self._accessor(values[order], *rest) for name, (values, *rest) in columns.items()}
        primitive = {"attributes": attributes, "material": 0} | dice.one({}, {"mode": 4})
        if is_indexed:
            primitive["indices"] = self._accessor(np.argsort(order)[:, None], dice.one("u1", "<u2", "<u4"))
        if morph:
            primitive["targets"] = [{"POSITION": self._accessor(np.ones((count, 3)), "<f4")}]
        Image.fromarray(TEXELS).save(png := io.BytesIO(), dice.one("PNG", "WEBP"), lossless=True)
        inside = {"uri": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()}
        surface = {"baseColorFactor": COLOR, "baseColorTexture": {"index": 0}, "metallicFactor": 0.5}
        self.json |= {
            "meshes": [{"primitives": [primitive]} | ({"weights": [morph]} if morph else {})],
            "materials": [{"pbrMetallicRoughness": surface, "alphaMode": "MASK", "doubleSided": True}],
            "textures": [{"source": 0, "sampler": 0}],
            "samplers": [{"wrapS": 33071, "magFilter": 9728}],
            "images": [dice.one(inside, {"bufferView": self._view(png.getvalue())})],
        }

    def _view(self, data, **more):
        self.json["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **more}
        )
        self.data += data + b"\xff" * (-len(data) % 4 + self.dice.one(0, 8))
        return len(self.json["bufferViews"]) - 1

    def _accessor(self, values, kind, is_share=False):
        """Plain, with gaps between its rows, or with some or all of them given as sparse."""
        dice, is_scaled = self.dice, is_share and kind != "<f4"
        values = (np.rint(values * np.iinfo(kind).max) if is_scaled else np.array(values)).astype(kind)
        count, width = values.shape
        accessor = {"componentType": KINDS[kind], "count": count, **({"normalized": True} if is_scaled else {})}
        accessor["type"] = {1: "SCALAR", 16: "MAT4"}.get(width, f"VEC{width}")
        rows = sorted(dice.sample(range(count), dice.one(0, 0, 0, 3, count)))
        if rows:
            indices = {"bufferView": self._view(np.array(rows, "<u2").tobytes()), "componentType": 5123}
            changed = {"bufferView": self._view(values[rows].tobytes())}
            accessor["sparse"], values[rows] = {"count": len(rows), "indices": indices, "values": changed}, 1
        if len(rows) < count:
            size, offset = values[0].nbytes, dice.one(0, 4)
            gap = dice.one(0, -size % 4 + 4)
            data = b"\xff" * offset + (b"\xff" * gap).join(map(bytes, values))
            view = self._view(data, **({"byteStride": size + gap} if gap else {}))
            accessor |= {"bufferView": view, "byteOffset": offset}
        self.json["accessors"].append(accessor)
        return len(self.json["accessors"]) - 1


def posed(path, data):
    """The corners of its triangles at rest and as PERSON stands, their places in the texture, and the material."""
    path.write_bytes(data)
    rig = Armature(read_figure(path), {})
    matrices = Puppet(rig).pose(untracked_player(PERSON, 0), 0, glm.vec4(FLOOR))
    corners = np.concatenate([part.vertices[part.triangles.ravel()] for part in rig.figure.parts])
    points, joints = np.c_[corners["position"], np.ones(len(corners))], corners["joints"].astype(int)
    assert joints.min() >= 0
    np.testing.assert_allclose(corners["weights"].sum(axis=1), 1, atol=1e-5)
    rest, moved = (
        np.einsum("nk,nkij,nj->ni", corners["weights"], each[joints], points)
        for each in (rig.figure.rest_from_mesh[:, :3], matrices)
    )
    assert np.isfinite(moved).all()
    return rest, moved, corners["places"][:, :2], rig.figure.parts[0].material


def summary(path, data):
    *arrays, material = posed(path, data)
    textures = [(each.image.tobytes(), each.wraps, each.is_blocky) for each in material.textures.values()]
    return [array.round(4).tolist() for array in arrays], vars(material) | {"textures": textures}


@fuzzed(40)
def test_a_figure_rests_and_is_posed_the_same_however_it_is_spelled(dice, tmp_path):
    gltf, path = Gltf(dice), tmp_path / "a.gltf"
    document = json.loads(json.dumps(gltf.document()), parse_int=dice.one(int, int, float))
    data = gltf.save(tmp_path, document)
    rest, moved, places, material = posed(path, data if gltf.form == "glb" else dice.saved(data.decode()))
    np.testing.assert_allclose(rest, POINTS, atol=1e-4)
    np.testing.assert_allclose(places, PLACES, atol=1e-6)
    assert (list(material.color), material.metallic, material.cutoff) == (COLOR, 0.5, 0.5)
    np.testing.assert_array_equal(material.textures["color"].image, TEXELS)
    for limb in (*ARMS, *LEGS):
        parts = ("Arm", "ForeArm", "Hand") if limb in ARMS else ("UpLeg", "Leg", "Foot")
        own = [moved[3 * NAMES.index(limb.side.title() + part)] for part in parts]
        for (start, end), (first, last) in zip(
            pairwise(own), pairwise(PERSON.positions[[*limb.joints]]), strict=False
        ):
            along = (end - start) @ (last - first) / np.linalg.norm(end - start) / np.linalg.norm(last - first)
            assert along > 0.9999
    assert moved[:, 1].min() == pytest.approx(-FLOOR[3], abs=0.01)


@fuzzed(120)
def test_a_wrong_value_is_refused_or_counts_for_nothing(dice, tmp_path):
    gltf = Gltf(dice)

    def read(document):
        return summary(tmp_path / "a.gltf", gltf.save(tmp_path, document))

    assert_no_wrong_type_is_believed(dice, gltf.document(), read, "a.gltf")


@fuzzed(80)
def test_damaged_bytes_are_refused_or_give_a_figure_that_can_be_posed(dice, tmp_path):
    gltf, path = Gltf(dice), tmp_path / "a.glb"
    if dice.maybe(0.7):
        start = dice.choice(gltf.json["bufferViews"])["byteOffset"] + 4 * dice.randrange(3)
        wild = gltf.data[:start] + struct.pack("<f", dice.one(NAN, INFINITY, 3e38, -1)) + gltf.data[start + 4 :]
        gltf.data = dice.one(wild, wild, dice.flipped(gltf.data, dice.sample(range(len(gltf.data)), 30)))
        data = gltf.save(tmp_path)
    else:
        data = dice.damaged(gltf.save(tmp_path), dice.one(24, None, None))
    attempt(lambda: posed(path, data), "a.glb", is_traced=dice.maybe(0.2))


@fuzzed(40)
def test_a_file_that_is_cut_short_or_whose_nodes_are_no_tree_is_refused(dice, tmp_path):
    gltf, path = Gltf(dice), tmp_path / "a.glb"
    whole = gltf.save(tmp_path)
    assert attempt(lambda: posed(path, whole[: dice.randrange(len(whole))]), "a.glb") is None
    nodes = gltf.json["nodes"]
    child = dice.choice([child for node in nodes for child in node.get("children", ())])
    dice.choice(nodes).setdefault("children", []).append(child)
    assert attempt(lambda: posed(path, gltf.save(tmp_path)), "a.glb") is None
