"""Sequences of clouds and meshes, read back with trimesh and with USD's own library."""

import errno
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import kinectviz
from kinectviz import Body, Calibration, FrameSet, Recorder
from kinectviz.cli.main import main
from kinectviz.formats.obj import write_obj
from kinectviz.model.floor import FloorSpace
from kinectviz.model.lens import Lens
from kinectviz.model.mesh import Mesh
from tests.recording.takes import write_take
from tests.sources.rigs.rigs import write_rig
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


def test_smoothing_passes_over_damage_before_the_chosen_frame(tmp_path):
    (tmp_path / "depth").mkdir()
    for number, millimeters in enumerate((2000, 2000, 2020)):
        Image.fromarray(np.full((48, 64), millimeters, np.uint16)).save(tmp_path / "depth" / f"{number}.png")
    damaged = tmp_path / "depth" / "1.png"
    damaged.write_bytes(damaged.read_bytes()[:60])
    assert export(tmp_path / "depth", "-o", tmp_path / "one.ply", "--smooth-time", 0.5, "--frame", 2) == 0
    assert np.allclose(trimesh.load(tmp_path / "one.ply").vertices[:, 2], 2.01)


def test_a_frame_without_depth_is_not_replaced_by_an_earlier_one(sets, tmp_path, capsys):
    write_take(tmp_path / "a.mcap", sets[:1])
    write_take(tmp_path / "b.mcap", [FrameSet.from_arrays(bodies=[], time=number / 30) for number in range(9)])
    rig = write_rig(tmp_path / "rig.toml", a="b.mcap", b={"source": "a.mcap", "pose": [0] * 6})
    assert export(rig, "-o", tmp_path / "one.ply", "--smooth-time", 0.5, "--frame", 8) == 1
    assert "no depth" in capsys.readouterr().err


def test_a_folder_with_a_frames_name_is_never_replaced(take, tmp_path, capsys):
    (kept := tmp_path / "c1.ply" / "notes.txt").parent.mkdir()
    kept.touch()
    assert export(take, "-o", tmp_path / "c%d.ply", "--force") == 1
    assert "is a folder" in capsys.readouterr().err
    assert kept.exists()


def test_a_name_that_is_too_long_is_refused(take, tmp_path, capsys):
    assert export(take, "-o", tmp_path / ("n" * 300 + ".ply")) == 1
    assert "Cannot write" in capsys.readouterr().err


@pytest.mark.parametrize(("flags", "is_told"), [([], True), (["--seconds", 0.1], True), (["--frame", 0], False)])
def test_one_file_of_many_frames_says_how_to_get_them_all(take, tmp_path, capsys, flags, is_told):
    assert export(take, "-o", tmp_path / "c.ply", *flags) == 0
    assert ("c_%04d.ply" in capsys.readouterr().err) == is_told


def test_a_set_without_bodies_keeps_its_floor_or_is_given_one(tmp_path):
    bare = FrameSet.from_arrays(np.full((48, 64), 2000), calibration=Calibration(LENS, LENS))
    with kinectviz.open(write_take(tmp_path / "a.mcap", [bare]), floor=(1.2, -10)) as source:
        kinectviz.export(source[0], tmp_path / "kept.obj")
    kinectviz.export(bare, tmp_path / "given.obj", floor=(1.2, -10))
    for name in ("kept.obj", "given.obj"):
        read = trimesh.load(tmp_path / name, process=False).vertices
        assert np.allclose(read, FLOOR.points(bare.points().reshape(-1, 3)), atol=1e-4)


def test_a_slice_of_the_demo_is_a_sequence(tmp_path):
    with kinectviz.open("demo", streams="depth") as demo:
        kinectviz.export(demo[5:7], tmp_path / "c%d.ply")
        points = demo[6].points()[demo[6].depth.millimeters > 0]
    assert names(tmp_path) == ["c0.ply", "c1.ply"]
    assert np.array_equal(trimesh.load(tmp_path / "c1.ply", process=False).vertices, points)


IN_MILLIMETERS = np.array([[1, 0, 0, 52], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
TRANSPOSED = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0.052, 0, 0, 1]])


@pytest.mark.parametrize("pose", [IN_MILLIMETERS, TRANSPOSED, np.diag([-1, 1, 1, 1]), np.zeros((4, 4))])
def test_a_pose_that_no_two_cameras_have_is_refused(pose):
    with pytest.raises(kinectviz.KinectVizError, match="translation in meters"):
        FrameSet.from_arrays(np.full((48, 64), 2000), calibration=Calibration(LENS, LENS, pose))


def test_a_full_disk_is_reported_by_the_name_that_the_file_would_have_had(take, tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    assert export(take, "-o", tmp_path / "c%d.ply") == 1
    assert f"Cannot write {tmp_path / 'c0.ply'}: No space left" in capsys.readouterr().err
    assert names(tmp_path) == []
