import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.cli.main import main
from tests.formats.sample_files import (
    assert_refused,
    cells,
    header,
    notes_of,
    read_all,
    times_of,
    walk,
    write_color,
    write_depth,
    write_table,
)
from tests.support import assert_one_error, run_cli


def depths(sets):
    return [int(frames.depth.millimeters[0, 0]) for frames in sets]


def shades(sets):
    return [frames.color and int(frames.color.rgb()[0, 0, 0]) for frames in sets]


@pytest.mark.parametrize(
    ("depth", "color"),
    [
        ("depth/{}.png", "color/{}.png"),
        ("Depth/frame {}.PNG", "RGB/frame {}.png"),
        ("depth_images/d{:04}.png", "image/c{}.png"),
        ("{}_depth.png", "{}_color.png"),
        ("kinect2_depth_{}.png", "kinect2_rgb_{}.png"),
        ("rgbd-{}-Depth.png", "rgbd-{}-Colour.png"),
    ],
)
def test_frames_are_found_in_natural_order_among_strays(tmp_path, depth, color):
    folder = tmp_path / "Aufnahme ü 日本"
    for number in (10, 2, 1, 100):
        write_depth(folder / depth.format(number), number)
        write_color(folder / color.format(number), number)
    home = (folder / depth.format(1)).parent
    for stray in ("Thumbs.db", "._1.png", "notes.txt"):
        (home / stray).write_text("stray")
    write_color(home / "preview.png")
    write_color(home / "1_depth_colored.png")
    sets = read_all(folder)
    assert depths(sets) == shades(sets) == [1, 2, 10, 100]
    assert times_of(sets) == pytest.approx(np.arange(4) / 30)


def test_unequal_counts_pair_by_number(tmp_path):
    for number in range(2, 14):
        write_depth(tmp_path / f"depth/{number}.png", number)
    for number in (0, 1, 2, 3, 5, 6):
        write_color(tmp_path / f"color/{number}.png", number)
    found = dict(zip(depths(sets := read_all(tmp_path)), shades(sets), strict=True))
    assert [found[number] for number in (2, 3, 5, 6, 13)] == [2, 3, 5, 6, None]


def test_names_that_are_times_give_the_times(tmp_path):
    for step in range(3):
        write_depth(tmp_path / f"depth/1305031102.{step}60407.png")
        write_color(tmp_path / f"rgb/1305031102.{step}75304.png", step)
    sets = read_all(tmp_path)
    assert (sets[1].time_ns, shades(sets)) == (1305031102_160407000, [0, 1, 2])


def test_lists_name_any_folder_and_may_list_missing_images(tmp_path, caplog):
    folder = tmp_path / "take"
    for name, value in (("far away/a 1.png", 5000), ("far away/b.png", 10000), ("depth/c.png", 15000)):
        write_depth(folder / name, value)
    write_depth(tmp_path / "outside.png")
    lines = [
        "# depth",
        "2.0\tfar away\\b.png",
        "1,5 far away/a 1.png",
        "2.1 gone.png",
        "2.2 C:/old/c.png",
        "3 ../outside.png",
    ]
    (folder / "depth.txt").write_text("\r\n".join(lines), encoding="utf-16")
    sets = read_all(folder)
    assert [frames.time for frames in sets] == [1.5, 2.0, 2.2]
    assert depths(sets) == [1000, 2000, 3000]
    assert "2 missing image(s)" in caplog.text
    assert depths(read_all(folder, depth_scale=1000)) == [5000, 10000, 15000]


def test_options_override_what_is_assumed(tmp_path):
    for number in range(2):
        write_depth(tmp_path / f"{number}.png", 30000)
    assert "--intrinsics" in notes_of(tmp_path, depth_scale=10000)
    sets = read_all(tmp_path, fps=10, depth_scale=10000, intrinsics=(10, 20, 3, 2))
    assert sets[1].time == 0.1
    assert sets[0].points()[0, 0] == pytest.approx((0.9, 0.3, 3))


@pytest.mark.parametrize(
    "matrix", [[20, 0, 0, 0, 22, 0, 7.5, 5.5, 1], [[20, 0, 7.5], [0, 22, 5.5], [0, 0, 1]]], ids=["columns", "rows"]
)
def test_intrinsics_are_scaled_to_the_depth_images(tmp_path, matrix):
    write_depth(tmp_path / "depth/0.png")
    stored = {"width": 16, "height": 12, "intrinsic_matrix": matrix, "mirrored": True}
    (tmp_path / "intrinsic.json").write_text(json.dumps(stored))
    lens = read_all(tmp_path)[0].calibration.depth
    assert (lens.fx, lens.fy, lens.cx, lens.cy, lens.mirrored) == (10, 11, 3.5, 2.5, True)


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("intrinsic.json", '{"intrinsic_matrix": [1, 2]}', "9 number"),
        ("intrinsic.json", '{"intrinsic_matrix": [0, 0, 0, 0, 0, 0, 0, 0, 1]}', "focal"),
        ("intrinsic.json", '{"width": 9, "height": 2, "intrinsic_matrix": [5, 0, 0, 0, 5, 0, 1, 1, 1]}', "9x2"),
        ("intrinsic.json", "{", "line 1"),
        ("calib_ir.yaml", "cameraMatrix: [", "not valid YAML"),
        ("calib_pose.yaml", "rotation: [1,0,0,0,1,0,0,0,1]\ntranslation: [52,0,0]", "meters"),
        ("kinectviz.json", '{"version": 2}', "version 1"),
        ("kinectviz.json", '{"version": 1, "stamps_ns": {"depth": []}}', "0 stamps for 1 images"),
    ],
)
def test_a_bad_side_file_is_named(tmp_path, name, text, phrase):
    write_depth(tmp_path / "depth/0.png", size=(512, 424))
    (tmp_path / name).write_text(text)
    assert_refused(tmp_path, name, phrase)


def test_joints_stay_with_their_image_when_one_is_deleted(tmp_path):
    for number in (0, 1, 3, 4, 5):
        write_depth(tmp_path / f"depth/{number:05}.png", 1000 + number)
    rows = [[5 + number / 10, number, 7, *cells(walk()[number])] for number in (1, 2, 3, 5)]
    write_table(tmp_path / "joints.csv", [["time_s", "frame", "body_id", *header()], *rows])
    sets = read_all(tmp_path)
    assert [frames.time for frames in sets] == pytest.approx([5, 5.1, 5.3, 5.4, 5.5])
    assert [len(frames.bodies) for frames in sets] == [0, 1, 1, 0, 1]
    np.testing.assert_allclose(sets[2].bodies[0].positions, walk()[3], atol=1e-6)


def test_an_exported_folder_reads_back_whole(tmp_path):
    assert not main(["export", "demo", "--start", "3", "--seconds", "0.1", "-o", str(tmp_path / "out")])
    with kinectviz.open("demo") as demo, kinectviz.open(tmp_path / "out") as folder:
        assert folder.simulated
        for ours, theirs in zip(folder, demo.clip(3, 0.1), strict=True):
            assert (ours.time_ns, ours.color.time_ns) == (theirs.time_ns, theirs.color.time_ns)
            np.testing.assert_array_equal(ours.points(), theirs.points())
            np.testing.assert_array_equal(ours.color_pixels(), theirs.color_pixels())
            np.testing.assert_array_equal(ours.body_index, theirs.body_index)
            np.testing.assert_allclose(ours.floor, theirs.floor, atol=1e-6)
            assert theirs.bodies
            for one, other in zip(ours.bodies, theirs.bodies, strict=True):
                for name, value in vars(other).items():
                    assert getattr(one, name) == (value if np.ndim(value) == 0 else pytest.approx(value, abs=1e-6))


def _claiming_size(path, width, height):
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


SPOILERS = {
    "8-bit": lambda path: Image.new("L", (8, 6)).save(path),
    "damaged": lambda path: path.write_bytes(path.read_bytes()[:-24] + b"\1" * 24),
    "not a PNG": lambda path: path.write_bytes(b""),
    "8192": lambda path: _claiming_size(path, 60000, 60000),
}


@pytest.mark.parametrize("phrase", SPOILERS)
def test_a_folder_of_bad_depth_gets_one_message(tmp_path, phrase):
    write_depth(tmp_path / "depth/0.png")
    SPOILERS[phrase](tmp_path / "depth/0.png")
    assert_refused(tmp_path, "0.png", phrase)


@pytest.mark.parametrize("phrase", [*SPOILERS, "4x4"])
@pytest.mark.parametrize("bad", [0, 2])
def test_a_bad_frame_among_good_ones_is_skipped_with_a_warning(tmp_path, caplog, phrase, bad):
    for number in range(4):
        write_depth(tmp_path / f"depth/{number}.png", number + 1)
    SPOILERS.get(phrase, lambda path: write_depth(path, size=(4, 4)))(tmp_path / f"depth/{bad}.png")
    assert depths(read_all(tmp_path)) == [number + 1 for number in range(4) if number != bad]
    assert f"{bad}.png" in caplog.text
    assert phrase in caplog.text


def test_bad_color_leaves_the_depth(tmp_path, caplog):
    write_depth(tmp_path / "0_depth.png")
    (tmp_path / "0_color.jpg").write_bytes(b"\xff\xd8\xff")
    assert shades(read_all(tmp_path)) == [None]
    assert "0_color.jpg" in caplog.text


def test_an_empty_folder_and_a_missing_path_get_one_message(tmp_path):
    assert_one_error(run_cli("info", tmp_path), "holds no frames", "depth/")
    assert_refused(tmp_path / "gone", "does not exist")
