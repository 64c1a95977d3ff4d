import json

import numpy as np
import pytest
import trimesh

import kinectviz
from kinectviz import FrameSet
from kinectviz.model.frames import Stream
from tests.recording.takes import cli, contents, make_set, read_all, write_take


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "take.mcap", (make_set(n, 7 + n / 30) for n in range(12)))


def test_another_reader_gets_the_cloud_and_its_colors(take, tmp_path):
    assert cli("export", take, "-o", tmp_path / "a.PLY", "--start", 0.1, "--frame", 2) == 0
    cloud, frames = trimesh.load(tmp_path / "a.PLY", process=False), read_all(take)[5]
    valid = frames.depth.millimeters > 0
    assert np.array_equal(cloud.vertices, frames.points()[valid])
    assert np.array_equal(cloud.colors[:, :3], frames.point_colors()[valid])


def test_a_cloud_in_floor_space_has_heights(tmp_path):
    frames = FrameSet.from_arrays(np.full((8, 8), 2500), floor=(0, 0, -1, 3))
    take = write_take(tmp_path / "a.mcap", [frames])
    assert cli("export", take, "-o", tmp_path / "a.ply", "--space", "floor") == 0
    assert trimesh.load(tmp_path / "a.ply").vertices[:, 1] == pytest.approx(0.5)


def test_the_demo_exports_its_first_ten_seconds_or_what_is_asked(tmp_path):
    assert cli("export", "demo", "-o", tmp_path / "a.csv") == 0
    assert (tmp_path / "a.csv").read_text().splitlines()[-1].split(",")[1] == "299"
    assert cli("export", "demo", "-o", tmp_path / "a.ply", "--frame", 400, "--streams", "depth") == 0
    with kinectviz.open("demo", streams=["depth"]) as demo:
        points = demo[400].points()
    assert np.array_equal(trimesh.load(tmp_path / "a.ply", process=False).vertices, points[points[..., 2] > 0])


def assert_same_sets(folder, source):
    for read, was in zip(read_all(folder), read_all(source), strict=True):
        assert read.time_ns == was.time_ns
        assert set(read.parts) == set(was.parts)
        for stream, frame in was.parts.items():
            assert contents(read.parts[stream]) == contents(frame)
            assert stream is Stream.BODIES or read.parts[stream].time_ns == frame.time_ns
    assert np.array_equal(read.points(), was.points(), equal_nan=True)
    assert np.array_equal(read.color_pixels(), was.color_pixels(), equal_nan=True)


def test_a_folder_opens_again_as_the_same_source(take, tmp_path):
    assert cli("export", take, "-o", tmp_path / "out" / "2026.12") == 0
    assert_same_sets(tmp_path / "out" / "2026.12", take)


def test_a_folder_keeps_sets_that_lack_color_or_people(tmp_path):
    sets = [make_set(0, 0, color=None, bodies=[], floor=None), make_set(1, 1), make_set(2, 2, color=None)]
    take = write_take(tmp_path / "a.mcap", sets)
    assert cli("export", take, "-o", tmp_path / "out") == 0
    assert_same_sets(tmp_path / "out", take)


@pytest.mark.parametrize("name", ["tum-fr1-rpy", "utd-wave", "kinect2-chessboard", "azure-mkv/recording.mkv"])
def test_real_data_opens_again_from_a_folder(data, tmp_path, name):
    assert cli("export", data / name, "-o", tmp_path / "out") == 0
    assert_same_sets(tmp_path / "out", data / name)


def test_intrinsics_are_in_open3ds_order(tmp_path):
    frames = FrameSet.from_arrays(np.ones((4, 6), int), intrinsics=(10, 11, 2, 3), mirrored=True)
    assert cli("export", write_take(tmp_path / "a.mcap", [frames]), "-o", tmp_path / "out") == 0
    assert json.loads((tmp_path / "out" / "intrinsic.json").read_text()) == {
        "width": 6,
        "height": 4,
        "intrinsic_matrix": [10, 0, 0, 0, 11, 0, 2, 3, 1],
        "mirrored": True,
    }


def test_force_replaces_an_earlier_export_and_nothing_else(take, tmp_path):
    folder = tmp_path / "out"
    assert cli("export", take, "-o", folder) == 0
    (folder / "notes.md").write_text("mine")
    assert cli("export", take, "-o", folder, "--seconds", 0.1) == 1
    assert len(read_all(folder)) == 12
    assert cli("export", take, "-o", folder, "--seconds", 0.1, "--streams", "depth", "--force") == 0
    assert len(read_all(folder)) == 3
    names = {path.name for path in folder.iterdir()}
    assert names == {"depth", "export.json", "intrinsic.json", "kinectviz.json", "notes.md"}
    assert cli("export", folder, "-o", folder, "--force") == 1


@pytest.mark.parametrize(
    ("output", "flags", "phrase"),
    [
        ("a.fbx", [], "ends in .csv, .bvh, .ply"),
        ("take.mcap", ["--force"], "kinectviz record"),
        ("a.csv", ["--frame", 0], "--frame applies to .ply"),
        ("a.ply", ["--smooth"], "--smooth applies"),
        ("a.bvh", ["--space", "camera"], "floor space"),
        ("out", ["--space", "floor"], "camera space"),
        ("a.ply", ["--frame", 12], "0 to 11"),
        ("a.bvh", ["--body", 2], f"Choose from: 1 or {2**63 + 5}"),
        ("a.csv", ["--streams", "depth"], "has no bodies"),
        ("a.ply", ["--streams", "color"], "has no depth"),
        ("out", ["--streams", "bodies"], "no images"),
        ("a.ply", ["--streams", "depth", "--space", "floor"], "no floor plane"),
        ("take.mcap/a.csv", [], "Cannot write"),
    ],
)
def test_what_cannot_be_exported_is_explained_and_leaves_nothing(take, tmp_path, capsys, output, flags, phrase):
    assert cli("export", take, "-o", tmp_path / output, *flags) == 1
    assert phrase in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [take]
