import base64
import json
import os
import struct

import numpy as np
import pytest
from PIL import Image

from kinectviz import KinectVizError
from kinectviz.formats.gltf.reader import read_figure
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.bone_map import NEEDED, find_bones
from tests.render.avatars.astronaut import BONES
from tests.support import ROOT


@pytest.fixture
def loose(saved, tmp_path):
    """The astronaut's JSON, and a function that reads it as a .gltf with its data beside it."""
    data = saved().read_bytes()
    length = struct.unpack_from("<I", data, 12)[0]
    document, folder = json.loads(data[20 : 20 + length]), tmp_path / "own"
    folder.mkdir()
    for each in (folder, tmp_path):
        (each / "my data.bin").write_bytes(data[28 + length :])
    document["buffers"][0]["uri"] = "my%20data.bin"

    def read(changed=document, encoding="utf-8"):
        (folder / "a.gltf").write_text(json.dumps(changed), encoding)
        return read_figure(folder / "a.gltf")

    return document, read


def corners(figure):
    return np.concatenate([part.vertices["position"][part.triangles] for part in figure.parts])


def test_the_example_is_the_one_that_its_script_makes(saved):
    assert corners(read_figure(ROOT / "examples/astronaut.glb")) == pytest.approx(
        corners(read_figure(saved())), abs=1e-5
    )


def test_a_gltf_reads_as_its_glb_with_data_beside_it_or_inside(saved, loose, tmp_path):
    (document, read), expected = loose, corners(read_figure(saved()))
    assert (corners(read()) == expected).all()
    assert (corners(read(json.loads(json.dumps(document), parse_int=float))) == expected).all()
    assert (corners(read(encoding="utf-16")) == expected).all()
    encoded = base64.b64encode((tmp_path / "my data.bin").read_bytes()).decode()
    document["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{encoded}"
    assert (corners(read(encoding="utf-8-sig")) == expected).all()


@pytest.mark.parametrize("kind", ["buffers", "images"])
def test_a_file_can_name_nothing_outside_its_folder(loose, tmp_path, kind):
    document, read = loose
    outside = tmp_path / "my data.bin"
    names = ["../my data.bin", "..%2Fmy%20data.bin", "..\\my data.bin", str(outside), outside.as_uri(), "C:a.bin"]
    if os.name == "posix":
        (tmp_path / "own/link.bin").symlink_to(outside)
        names.append("link.bin")
    for name in names:
        document[kind][0]["uri"] = name
        with pytest.raises(KinectVizError, match="outside its own folder"):
            read()


@pytest.mark.parametrize(
    ("where", "value", "phrase"),
    [
        (("nodes", -1), {"mesh": 0}, "has no skin"),
        (("extensionsRequired",), ["KHR_draco_mesh_compression"], "compressed with Draco"),
        (("extensionsRequired",), ["KHR_texture_basisu"], "KTX2"),
        (("extensionsRequired",), ["ACME_magic"], "ACME_magic"),
        (("asset", "version"), "1.0", "glTF 1.0"),
        (("accessors", 0), {"type": "VEC3", "componentType": 5126, "count": 2**31}, "too large"),
        (("accessors", 0, "count"), 10**6, "past the end"),
        (("accessors", 0, "count"), 5, "a vertex that it lacks"),
        (("nodes",), [{}] * 20_001, "20,000 nodes"),
        (("meshes", 0, "primitives"), [{}] * 1001, "1,000 parts"),
        (("nodes", 4, "children"), [0], "circle"),
        (("nodes", 4, "children"), [1], "two parents"),
        (("nodes", 1, "translation"), [0, float("nan"), 0], "damaged"),
        (("images", 0, "bufferView"), 0, "not a PNG"),
        (("buffers", 0, "uri"), "absent.bin", "which a.gltf needs"),
    ],
)
def test_a_refusal_says_why(loose, where, value, phrase):
    document, read = loose
    holder = document
    for key in where[:-1]:
        holder = holder[key]
    holder[where[-1]] = value
    with pytest.raises(KinectVizError, match=phrase):
        read()


def test_a_huge_file_or_image_is_refused_before_it_is_read(loose, tmp_path):
    document, read = loose
    Image.new("1", (9000, 1)).save(tmp_path / "own/wide.png")
    document["images"][0] = {"uri": "wide.png"}
    with pytest.raises(KinectVizError, match="9000x1"):
        read()
    os.truncate(tmp_path / "own/my data.bin", 2**29 + 1)
    with pytest.raises(KinectVizError, match="too large"):
        read()
    os.truncate(tmp_path / "own/my data.bin", 0)


def test_real_files_that_cannot_be_drawn_are_refused(data):
    for name, phrase in (
        ("avatar-valid/valid-meshopt.glb", "meshopt"),
        ("avatar-vrm1/isBinary_Overrides.vrm", "no skin"),
        ("utd-wave/joints.csv", "not a whole glTF"),
    ):
        with pytest.raises(KinectVizError, match=phrase):
            read_figure(data / name)


def test_strips_sparse_values_morphs_and_things_held_in_a_hand(saved):
    def change(document, builder):
        square = builder.add([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0)])
        builder._accessors[square]["sparse"] = {
            "count": 1,
            "indices": {"bufferView": builder.add_bytes(bytes([3])), "componentType": 5121},
            "values": {"bufferView": builder.add_bytes(struct.pack("<3f", 2, 2, 0))},
        }
        lift = {"POSITION": builder.add([(0, 0, 1)] * 4)}
        primitive = {"attributes": {"POSITION": square}, "mode": 5, "targets": [lift]}
        document["meshes"].append({"primitives": [primitive], "weights": [0.5]})
        document["nodes"][list(BONES).index("LeftHand")]["children"] = [len(document["nodes"])]
        document["nodes"].append({"mesh": 1})

    rig = Armature(read_figure(saved(change)), {})
    flag = rig.figure.parts[-1].vertices
    assert flag["position"].tolist() == [[0, 0, 0.5], [1, 0, 0.5], [0, 1, 0.5], [2, 2, 0.5]]
    assert flag["normal"].tolist() == [[0, 0, 1]] * 4
    assert rig.bones[rig.drivers[int(flag["joints"][0, 0])]] == "leftHand"


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("mixamorig1:{side}{part}", "Arm ForeArm Hand UpLeg Leg Foot ToeBase"),
        ("{part}_{s}", "upperarm lowerarm hand thigh calf foot ball"),
        ("DEF-{part}.{S}", "upper_arm forearm hand thigh shin foot toe"),
        ("Bip01 {S} {part}", "UpperArm Forearm Hand Thigh Calf Foot Toe0"),
        ("CC_Base_{S}_{part}", "Upperarm Forearm Hand Thigh Calf Foot ToeBase"),
        ("J_Bip_{S}_{part}", "UpperArm LowerArm Hand UpperLeg LowerLeg Foot ToeBase"),
        ("{s}{part}", "ShldrBend ForearmBend Hand ThighBend Shin Foot Toe"),
        ("{part}_{side}", "shoulder elbow wrist hip knee ankle foot"),
        ("{side} {part}", "arm elbow wrist leg knee ankle toe"),
        ("{part}_{S}", "arm1 arm2 arm3 leg1 leg2 leg3 leg4"),
    ],
)
def test_bones_are_found_by_the_usual_names(saved, pattern, parts):
    figure = read_figure(saved())
    expected = find_bones(figure, {})
    for side in ("Left", "Right"):
        for old, part in zip(
            ("Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase"), parts.split(), strict=True
        ):
            figure.names[figure.names.index(side + old)] = pattern.format(
                side=side, S=side[0], s=side[0].lower(), part=part
            )
    assert find_bones(figure, {}) == expected
    assert len(expected) == len(BONES) - 1  # all but the hips, which carry whatever no other bone does


def test_other_names_need_a_vrms_table_or_the_users(saved):
    figure = read_figure(saved())
    numbers = {
        bone: list(BONES).index(figure.names[node])
        for bone, node in find_bones(figure, {}).items()
        if bone in NEEDED
    }
    older = {"VRM": {"humanoid": {"humanBones": [{"bone": bone, "node": node} for bone, node in numbers.items()]}}}
    newer = {"VRMC_vrm": {"humanoid": {"humanBones": {bone: {"node": node} for bone, node in numbers.items()}}}}
    table = {bone: f"n{node}" for bone, node in numbers.items()}

    def nameless(extensions):
        def change(document, _):
            document["extensions"] = extensions
            for number, node in enumerate(document["nodes"]):
                node["name"] = f"n{number}"

        return read_figure(saved(change))

    for figure, given in ((nameless(older), {}), (nameless(newer), {}), (nameless({}), table)):
        assert {
            bone: figure.names[node] for bone, node in find_bones(figure, given).items()
        }.items() >= table.items()
    with pytest.raises(KinectVizError, match=r"leftUpperArm.*\[bones\].*n0, "):
        find_bones(figure, {})
    with pytest.raises(KinectVizError, match="'m5'"):
        find_bones(figure, {"head": "m5"})
    with pytest.raises(KinectVizError, match="no length"):
        Armature(figure, table | {"leftHand": table["leftLowerArm"]})
