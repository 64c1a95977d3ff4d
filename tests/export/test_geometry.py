"""Sequences of clouds and meshes, read back with trimesh and with USD's own library."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import trimesh

import kinectviz
from kinectviz import Body, Calibration, FrameSet, Recorder
from kinectviz.cli.main import main
from kinectviz.formats.obj import write_obj
from kinectviz.model.floor import FloorSpace
from kinectviz.model.lens import Lens
from kinectviz.model.mesh import Mesh
from tests.support import ROOT, require, require_module

LENS = Lens(64, 48, 60, 60, 31.5, 23.5, mirrored=True)
FLOOR = FloorSpace.under_sensor(1.2, -10)
TIMES = (5.0, 5.0333, 5.0655, 5.1, 5.1333, 5.2667)
SHIRT = (200, 30, 128)


def scene(number, time):
    """A wall, with person 7 before it on the left, who leaves in the last frame, and person 9 on the right."""
    depth, index = np.full((48, 64), 3000), np.full((48, 64), 255)
    color = np.random.default_rng(number).integers(0, 256, (48, 64, 3))
    bodies = [Body(9, np.tile((0.6, 0, 2), (25, 1)), index=1)]
    depth[20:30, 45:55], index[20:30, 45:55] = 2000, 1
    if number < 5:
        own = np.s_[10:30, 5 + number : 15 + number]
        depth[own], index[own], color[own] = 1500, 0, SHIRT
        bodies.append(Body(7, np.tile((-0.5, 0, 1.5), (25, 1)), index=0))
    given = {"bodies": bodies, "body_index": index, "floor": FLOOR.plane, "calibration": Calibration(LENS, LENS)}
    return FrameSet.from_arrays(depth, color, time=time, **given)


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("geometry") / "take.mcap"
    with Recorder(path) as recorder:
        for number, time in enumerate(TIMES):
            recorder.write(scene(number, time))
    return path


@pytest.fixture(scope="module")
def sets(take):
    with kinectviz.open(take) as source:
        return list(source)


def export(*words):
    return main(["export", *map(str, words)])


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("suffix", ["ply", "obj"])
def test_a_sequence_of_meshes_stands_on_the_floor_and_faces_the_sensor(take, sets, tmp_path, suffix, capsys):
    assert export(take, "-o", tmp_path / f"m_%04d.{suffix}", "--mesh", "--space", "floor") == 0
    assert "lost 3 frame(s)" in capsys.readouterr().err
    assert names(tmp_path) == [f"m_{number:04d}.{suffix}" for number in range(6)]
    for path, frames in zip(sorted(tmp_path.iterdir()), sets, strict=True):
        read, mesh = trimesh.load(path, process=False), frames.mesh()
        assert np.allclose(read.vertices, FLOOR.points(mesh.vertices), atol=1e-5)
        assert (read.faces == mesh.faces).all()
        assert (read.visual.vertex_colors[:, :3] == mesh.colors).all()
        assert ((((0, 1.2, 0) - read.triangles_center) * read.face_normals).sum(axis=1) > 0).all()
        assert float(re.search(rb"time_s (\S+)", path.read_bytes())[1]) == pytest.approx(frames.time - 5)


@pytest.mark.parametrize("suffix", ["ply", "obj"])
def test_one_person_is_a_cloud_that_is_empty_once_they_have_left(take, tmp_path, suffix):
    assert export(take, "-o", tmp_path / f"c%d.{suffix}", "--body", 7, "--space", "camera") == 0
    cloud = trimesh.load(tmp_path / f"c2.{suffix}", process=False)
    assert cloud.vertices[:, 2].tolist() == [1.5] * 200
    assert np.abs(np.median(cloud.colors[:, :3], axis=0) - SHIRT).max() < 6
    assert trimesh.load(tmp_path / f"c5.{suffix}").is_empty
    assert json.loads((tmp_path / f"c%d.{suffix}.json").read_text())["body"] == "7"


def test_a_settings_file_filters_a_cloud_and_a_flag_wins(take, tmp_path, capsys):
    (config := tmp_path / "show.toml").write_text("people-only = true\n")
    for name, flags, count in (("a", [], 300), ("b", ["--no-people-only"], 64 * 48)):
        assert export(take, "-o", tmp_path / f"{name}.ply", "--config", config, *flags) == 0
        assert len(trimesh.load(tmp_path / f"{name}.ply").vertices) == count
    assert export(take, "-o", tmp_path / "images", "--config", config) == 0
    assert "people-only has no effect" in capsys.readouterr().err


def test_a_sequence_is_replaced_only_with_force_and_as_a_whole(take, tmp_path, capsys):
    pattern = tmp_path / "c_%02d.ply"
    for name in ("c_03.ply", "c_77.ply", "c_notes.ply"):
        (tmp_path / name).write_text("old")
    assert export(take, "-o", pattern, "--seconds", 0.05) == 1
    assert "--force" in capsys.readouterr().err
    assert export(take, "-o", pattern, "--force", "--clip-box", "0,1,0,1,8,9") == 1
    assert "No point" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * 3
    assert export(take, "-o", pattern, "--force", "--seconds", 0.05) == 0
    assert names(tmp_path) == ["c_00.ply", "c_01.ply", "c_notes.ply"]
    assert export(take, "-o", pattern, "--frame", 4) == 0
    assert (tmp_path / "c_04.ply").exists()


def test_smoothing_in_time_reaches_a_sequence_and_a_single_frame(tmp_path):
    with Recorder(tmp_path / "a.mcap") as recorder:
        for number, millimeters in enumerate((2000, 2020)):
            recorder.write(FrameSet.from_arrays(np.full((48, 64), millimeters), time=number / 30))
    assert export(tmp_path / "a.mcap", "-o", tmp_path / "c%d.obj", "--smooth-time", 0.5) == 0
    assert export(tmp_path / "a.mcap", "-o", tmp_path / "one.ply", "--smooth-time", 0.5, "--frame", 1) == 0
    for name in ("c1.obj", "one.ply"):
        assert np.allclose(trimesh.load(tmp_path / name).vertices[:, 2], 2.01)


def test_a_recorded_rig_gives_each_sensor_once_in_one_space(take, sets, tmp_path):
    sensors = f"[sensors.a]\nsource = '{take}'\n[sensors.b]\nsource = '{take}'\npose = [0, 0, 4, 180, 0, 0]\n"
    (tmp_path / "rig.toml").write_text(sensors)
    points = sets[0].points().reshape(-1, 3)
    for name in ("a.ply", "a.obj"):
        assert export(tmp_path / "rig.toml", "-o", tmp_path / name, "--space", "camera") == 0
        read = trimesh.load(tmp_path / name, process=False).vertices
        assert np.allclose(read, [*points, *(points * (-1, 1, -1) + (0, 0, 4))], atol=1e-5)


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["a.csv", "--people-only"], "applies to .ply and .obj and .usdc"),
        (["a_%04d.usdc"], "leave the number out"),
        (["a.ply", "--people-only", "--streams", "depth"], "has neither"),
        (["a%d.ply", "--body", "8"], "Choose from"),
        (["a.obj", "--character", "x.glb"], "applies to .glb"),
    ],
)
def test_an_option_that_cannot_work_is_refused(take, tmp_path, capsys, words, phrase):
    assert export(take, "-o", tmp_path / words[0], *words[1:]) == 1
    assert phrase in capsys.readouterr().err
    assert names(tmp_path) == []


def test_obj_numbers_keep_their_signs_and_zeros(tmp_path):
    vertices = np.array([(0, -0.00001, -0.5), (1000.25, -20.00305, 0.1)], np.float32)
    write_obj(tmp_path / "a.obj", Mesh(vertices, np.array([(0, 1, 0)]), np.array([(0, 1, 255)] * 2)), ["a"])
    assert (tmp_path / "a.obj").read_text().splitlines() == [
        "# a",
        "v 0.00000 -0.00001 -0.50000 0.0000 0.0039 1.0000",
        "v 1000.25000 -20.00305 0.10000 0.0000 0.0039 1.0000",
        "f 1 2 1",
    ]


@pytest.mark.parametrize("flags", [["--mesh"], []])
def test_usd_has_each_frame_at_its_time_in_meters_with_linear_colors(take, sets, tmp_path, flags):
    require_module("pxr")
    from pxr import Usd, UsdGeom

    assert export(take, "-o", tmp_path / "é [1].USDC", "--body", 7, *flags) == 0
    stage = Usd.Stage.Open(str((tmp_path / "é [1].USDC").rename(tmp_path / "a.usdc")))
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Y", 1)
    assert json.loads(stage.GetMetadata("customLayerData")["kinectviz"])["space"] == "floor"
    shape = UsdGeom.PointBased(stage.GetDefaultPrim().GetChild("mesh" if flags else "cloud"))
    codes = shape.GetPointsAttr().GetTimeSamples()
    assert codes == [0, 1, 2, 3, 4, 8]
    assert (stage.GetTimeCodesPerSecond(), stage.GetEndTimeCode()) == (30, 8)
    for code, frames in zip(codes, sets, strict=True):
        mesh = frames.filtered(body=7).mesh()
        points, colors = (
            np.array(each.Get(code)).reshape(-1, 3) for each in (shape.GetPointsAttr(), shape.GetDisplayColorAttr())
        )
        assert np.allclose(points, FLOOR.points(mesh.vertices), atol=1e-6)
        assert np.allclose(colors, (mesh.colors / 255) ** 2.2, atol=0.01)
        if flags:
            assert list(UsdGeom.Mesh(shape).GetFaceVertexIndicesAttr().Get(code)) == mesh.faces.ravel().tolist()


def test_usd_is_written_in_memory_that_does_not_grow(tmp_path):
    require_module("pxr")
    require(sys.platform == "linux", "the peak of memory is read as Linux gives it")
    code = """if True:
        import sys, numpy as np
        from pathlib import Path
        from kinectviz.formats.export_record import ExportRecord
        from kinectviz.formats.usd import write_usd
        from kinectviz.model.mesh import NO_FACES, Mesh
        def clouds():
            for number in range(80):
                if number in (20, 79):
                    print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
                points = np.full((100_000, 3), number, np.float32)
                yield number / 30, Mesh(points, NO_FACES, points.astype(np.uint8))
        write_usd(Path(sys.argv[1]), clouds(), 30, 0.01, ExportRecord(*[""] * 13))
    """
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.usdc"], cwd=ROOT)
    early_kb, late_kb = map(int, printed.split())
    assert (tmp_path / "a.usdc").stat().st_size > 150e6
    assert late_kb - early_kb < 30_000


def test_usd_without_its_extra_says_how_to_get_it(take, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pxr.Usd", None)
    assert export(take, "-o", tmp_path / "a.usdc") == 1
    assert "kinectviz[usd]" in capsys.readouterr().err
