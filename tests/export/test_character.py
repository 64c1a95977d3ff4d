"""A character's GLB, played by glTF's own rules and compared with what the picture draws."""

import json

import numpy as np
import pytest
from pyglm import glm

import kinectviz
from kinectviz.cli.main import main
from kinectviz.formats.gltf.document import Document
from kinectviz.formats.gltf.reader import read_figure
from kinectviz.formats.gltf.writer import GlbBuilder
from kinectviz.model.floor import FloorSpace
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.puppet import Puppet
from tests.support import ROOT

ASTRONAUT = ROOT / "examples/astronaut.glb"


def skinned(figure, matrices):
    """Every vertex of a figure, moved by the (joints, 3, 4) matrices as character.vert moves it."""
    vertices = np.concatenate([part.vertices for part in figure.parts])
    blended = np.einsum("nk,nkij->nij", vertices["weights"], matrices[vertices["joints"].astype(int)])
    return np.einsum("nij,nj->ni", blended[..., :3], vertices["position"]) + blended[..., 3]


def played(path, key):
    """The file's vertices at a keyframe, whose values are made the rest pose of a copy."""
    document, builder = Document(path), GlbBuilder()
    (animation,) = document.json["animations"]
    for channel in animation["channels"]:
        values = document.array(animation["samplers"][channel["sampler"]]["output"], (3, 4))
        node = document.json["nodes"][channel["target"]["node"]]
        assert "matrix" not in node
        node[channel["target"]["path"]] = values[min(key, len(values) - 1)].tolist()
    builder.copy_arrays(document)
    (still := path.with_name("still.glb")).write_bytes(builder.pack(document.json))
    figure = read_figure(still)
    return skinned(figure, figure.rest_from_mesh[:, :3])


def assert_posed_as_drawn(character, folder, fingers=False):
    output = folder / "out.glb"
    words = ["export", "demo", "--start", "2", "--seconds", "0.5", "--character", character, "-o", output]
    assert main([*map(str, words), "--body", "1", *["--fingers"] * fingers]) == 0
    document = Document(output)
    floor = FloorSpace(np.array(document.json["asset"]["extras"]["floor"]))
    armature = Armature(read_figure(character), {})
    puppet, drawn, times = Puppet(armature), [], []
    with kinectviz.open("demo", streams=None if fingers else "bodies", fingers=fingers) as source:
        for frames in source.clip(2, 0.5):
            player = frames.players[0]
            hands = [hand for hand in frames.hands if hand.body == player.id]
            drawn.append(puppet.pose(player, frames.time_ns, glm.vec4(*floor.plane), hands))
            times.append(frames.time)
    for key in (0, 14):
        assert np.abs(played(output, key) - floor.points(skinned(armature.figure, drawn[key]))).max() < 2e-4
    samplers = document.json["animations"][0]["samplers"]
    clock = max((document.array(each["input"], (1,))[:, 0] for each in samplers), key=len)
    assert np.allclose(clock, np.subtract(times, times[0]), atol=1e-6)
    assert document.json["materials"] == Document(character).json["materials"]


@pytest.mark.parametrize("fingers", [False, True])
def test_the_astronaut_moves_as_in_the_picture(tmp_path, fingers):
    assert_posed_as_drawn(ASTRONAUT, tmp_path, fingers)


@pytest.mark.parametrize("name", ["cesium-man/CesiumMan.glb", "valid/valid-plain.glb", "vrm0/cryptovoxels.vrm"])
def test_other_peoples_characters_move_as_in_the_picture(data, tmp_path, name):
    assert_posed_as_drawn(data / f"avatar-{name}", tmp_path)


def test_a_gltf_with_files_beside_it_becomes_one_file(tmp_path):
    document = Document(ASTRONAUT)
    (tmp_path / "a.bin").write_bytes(document._buffer(0))
    (tmp_path / "a.png").write_bytes(picture := (ROOT / "examples/star.png").read_bytes())
    document.json["buffers"][0]["uri"] = "a.bin"
    document.json.setdefault("images", []).append({"uri": "a.png"})
    (tmp_path / "a.gltf").write_text(json.dumps(document.json))
    assert_posed_as_drawn(tmp_path / "a.gltf", tmp_path)
    written = Document(tmp_path / "out.glb")
    assert "uri" not in json.dumps([written.json["images"], written.json["buffers"]])
    assert bytes(written.view(written.json["images"][-1]["bufferView"])) == picture


@pytest.mark.parametrize(("flags", "phrase"), [(["--lowpass", "6"], "does not apply"), (["--force"], "the input")])
def test_the_character_is_never_overwritten_or_filtered(tmp_path, capsys, flags, phrase):
    (own := tmp_path / "own.glb").write_bytes(ASTRONAUT.read_bytes())
    assert main(["export", "demo", "--character", str(own), "-o", str(own), *flags]) == 1
    assert phrase in capsys.readouterr().err
    assert own.read_bytes() == ASTRONAUT.read_bytes()
