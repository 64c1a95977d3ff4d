"""The folders of iPhone LiDAR apps, EXR depth, and RealSense Viewer's snapshots."""

import json
import shutil
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
from PIL import Image

from kinectviz.cli.main import main
from tests.formats.sample_files import (
    assert_refused,
    number_in,
    read_all,
    times_of,
    warnings_in,
    write_color,
    write_depth,
    write_video,
)
from tests.formats.test_cases import share_of_red

CASES = Path(__file__).parent / "cases"
METERS = np.linspace(0.5, 4, 12 * 16, dtype=np.float32).reshape(12, 16)


def pinhole(frames):
    lens = frames.calibration.depth
    return lens.fx, lens.fy, lens.cx, lens.cy


def copy_of(case, tmp_path):
    return shutil.copytree(CASES / case, tmp_path / "copy")


@pytest.mark.parametrize(
    ("name", "count", "fps", "center"),
    [
        ("stray-scanner/scan", 6, 60, (126.9, 96.23)),
        ("stray-scanner", 6, 60, (126.9, 96.23)),
        ("iphone-folders/arkitscenes", 4, 10, (127, 96)),
        ("iphone-folders/scanner-app", 7, 10, (127.1, 96.17)),
    ],
)
def test_an_iphones_color_times_and_lens(caplog, name, count, fps, center):
    sets = read_all(CASES / name)
    assert times_of(sets) == pytest.approx(np.arange(count) / fps, abs=1e-5)
    assert pinhole(sets[0]) == pytest.approx((192, 192, *center), abs=0.01)
    for frames in (sets[0], sets[-1]):
        assert frames.color.time_ns == frames.time_ns
        assert share_of_red(frames, 1000) > 0.95
        assert share_of_red(frames, 2000) < 0.01
    assert not sets[0].provenance.assumed
    assert not warnings_in(caplog)
    assert times_of(read_all(CASES / name, fps=20))[1] == pytest.approx(0.05, abs=1e-4)
    assert pinhole(read_all(CASES / name, intrinsics=(200, 201, 128, 95))[0]) == (200, 201, 128, 95)


def test_one_depth_image_of_a_scan_has_its_lens():
    assert pinhole(read_all(CASES / "stray-scanner/scan/depth/000002.png")[0])[:2] == (192, 192)


def write_stray(folder, focals):
    """As the app does it: the video's first picture lies before its start, and later versions list each lens."""
    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw, fx, fy, cx, cy, distortion_center_x, distortion_center_y"]
    for number, focal in enumerate(focals):
        write_depth(folder / f"depth/{number:06}.png", 1000 + number, (32, 16))
        rows.append(f"{900 + number**1.1 / 60}, {number:06}, 0, 0, 0, 0, 0, 0, 1, {focal}, {focal}, 63.5, 31.5, , ")
    (folder / "odometry.csv").write_text("\n".join([*rows, "901.5, 00"]))
    write_video(folder / "rgb.mp4", range(len(focals)), times_ms=[17 * at - 17 for at in range(len(focals))])
    return folder


def test_each_picture_of_a_scan_meets_its_own_depth(tmp_path):
    folder = write_stray(tmp_path, [100] * 8)
    (folder / "depth/000003.png").unlink()
    sets = read_all(folder)
    numbers = [int(frames.depth.millimeters[0, 0]) - 1000 for frames in sets]
    assert numbers == [0, 1, 2, 4, 5, 6, 7]
    assert [number_in(frames.color) for frames in sets[1:]] == numbers[1:]
    assert times_of(sets) == pytest.approx(np.array(numbers) ** 1.1 / 60)


def test_a_lens_that_focuses_is_followed_and_exported(tmp_path):
    folder = write_stray(tmp_path / "scan", [100, 100.1, 104, 104.1, 100])
    assert main(["export", str(folder), "-o", str(tmp_path / "out")]) == 0
    for source in (folder, tmp_path / "out"):
        assert [pinhole(frames)[0] for frames in read_all(source)] == [25, 25, 26, 26, 25]


def test_a_scan_whose_video_was_never_finished_keeps_the_rest(tmp_path, caplog):
    folder = copy_of("stray-scanner/scan", tmp_path)
    (folder / "rgb.mp4").write_bytes((folder / "rgb.mp4").read_bytes()[:2000])
    sets = read_all(folder)
    assert (len(sets), sets[0].color, pinhole(sets[0])[0]) == (6, None, 192)
    assert "rgb.mp4" in warnings_in(caplog)


def test_depth_beside_any_color_video_takes_its_times(tmp_path):
    for number in range(4):
        write_depth(tmp_path / f"depth/{number + 1}.png", size=(32, 16))
    write_video(tmp_path / "color.mp4", range(4), times_ms=[0, 50, 100, 200])
    sets = read_all(tmp_path)
    assert [number_in(frames.color) for frames in sets] == [0, 1, 2, 3]
    assert times_of(sets) == pytest.approx([0, 0.05, 0.1, 0.2])
    assert sets[0].provenance.assumed.keys() == {"lens", "depth unit"}


def test_arkit_scenes_as_it_is_downloaded(tmp_path):
    """It has further cameras, and a lens file's name may be a millisecond off."""
    folder = shutil.copytree(CASES / "iphone-folders/arkitscenes", tmp_path / "40000001_frames")
    write_depth(folder / "highres_depth/40000001_305.100.png", size=(1920, 1440))
    write_color(folder / "ultrawide/40000001_305.133.png", size=(640, 480))
    for path in (folder / "lowres_wide_intrinsics").iterdir():
        path.rename(path.with_name(path.name.replace("00.pin", "01.pin")))
    sets = read_all(tmp_path)
    assert (len(sets), pinhole(sets[0])) == (4, (192, 192, 127, 96))
    assert share_of_red(sets[0], 1000) > 0.95


def test_a_damaged_file_of_one_frame_costs_nothing(tmp_path, caplog):
    folder = copy_of("iphone-folders/scanner-app", tmp_path)
    (folder / "frame_00000.json").write_text('{"intrinsics": [720, 0')
    (folder / "frame_00003.json").unlink()
    sets = read_all(folder)
    assert times_of(sets) == pytest.approx(np.arange(7) / 10, abs=1e-6)
    assert pinhole(sets[0])[0] == 192
    assert "frame_00000.json" in warnings_in(caplog)


def write_exr(path, channels, **header):
    path.parent.mkdir(exist_ok=True)
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION} | header, dict(channels)).write(str(path))
    return path


def test_a_folder_of_exr_depth(caplog):
    sets = read_all(CASES / "exr-depth-folder/seq")
    assert [frames.depth.size for frames in sets] == [(80, 60)] * 2
    assert set(np.unique(sets[1].depth.millimeters)) - {0} == {1000, 2000}
    assert share_of_red(sets[1], 1000) > 0.9
    assert not warnings_in(caplog)


@pytest.mark.parametrize(
    "channels",
    [
        {"R": METERS},
        {"V": METERS},
        dict.fromkeys("RGB", METERS.astype(np.float16)),
        {"R": METERS, "G": 0 * METERS, "B": 0 * METERS, "A": 0 * METERS + 1},
        {"R": METERS / 9, "G": METERS / 7, "B": METERS / 5, "Z": METERS},
        {"ViewLayer.Combined.R": METERS / 9, "ViewLayer.Depth.Z": METERS},
        {"Y": np.rint(1000 * METERS).astype(np.uint32)},
    ],
    ids=lambda channels: "-".join(channels),
)
def test_the_channel_that_holds_depth(tmp_path, channels):
    path = write_exr(tmp_path / "a.exr", channels, compression=OpenEXR.PIZ_COMPRESSION)
    np.testing.assert_allclose(read_all(path)[0].depth.millimeters, 1000 * METERS, atol=1.5)


def test_a_rendered_sky_and_a_cropped_window(tmp_path):
    mostly_sky = np.where(METERS < 1, METERS, np.float32(1e10))
    windows = {
        name: (np.array(first, np.int32), np.array(last, np.int32))
        for name, first, last in (("dataWindow", (3, 2), (18, 13)), ("displayWindow", (0, 0), (19, 19)))
    }
    depth = read_all(write_exr(tmp_path / "a.exr", {"Z": mostly_sky}, **windows))[0].depth.millimeters
    assert depth.shape == (20, 20)
    np.testing.assert_allclose(depth[2:14, 3:19], np.where(METERS < 1, 1000 * METERS, 0), atol=0.6)


def test_exr_files_that_hold_no_depth(tmp_path):
    assert_refused(write_exr(tmp_path / "a.exr", {"R": METERS, "G": METERS / 2, "B": METERS / 3}), "color EXR")
    whole = write_exr(tmp_path / "b.exr", {"Z": METERS}).read_bytes()
    (tmp_path / "b.exr").write_bytes(whole[:-50])
    assert_refused(tmp_path / "b.exr", "damaged")
    at = whole.index(b"dataWindow") + 29
    (tmp_path / "b.exr").write_bytes(whole[:at] + (50_000).to_bytes(4, "little") + whole[at + 4 :])
    assert_refused(tmp_path / "b.exr", "8192")


@pytest.mark.parametrize(
    ("more", "times"), [({}, [0, 1 / 60, 2 / 60]), ({"frameTimestamps": [0, 1, 3]}, [0, 1, 3])]
)
def test_record3ds_exr_and_jpg_sequence(tmp_path, more, times):
    for number in range(3):
        write_exr(tmp_path / f"depth/{number}.exr", {"R": np.ascontiguousarray(METERS.T)})
        write_color(tmp_path / f"rgb/{number}.jpg", size=(48, 64))
    stated = {"K": [60, 0, 0, 0, 60, 0, 23.5, 31.5, 1], "w": 48, "h": 64, "dw": 12, "dh": 16, "fps": 60}
    (tmp_path / "metadata.json").write_text(json.dumps(stated | more))
    sets = read_all(tmp_path)
    assert times_of(sets) == pytest.approx(times)
    assert (pinhole(sets[2]), sets[2].calibration.color.fx) == ((15, 15, 5.5, 7.5), 60)
    assert sets[2].depth.millimeters[0, 0] == 500
    assert not sets[2].provenance.assumed


def test_each_image_of_a_bop_scene_has_its_own_lens_and_unit(tmp_path):
    for number in (3, 7):
        write_depth(tmp_path / f"depth/{number:06}.png", 7000, (64, 48))
    stated = {at: {"cam_K": [50 + at, 0, 31, 0, 50, 23, 0, 0, 1], "depth_scale": at / 10} for at in (3, 7)}
    (tmp_path / "scene_camera.json").write_text(json.dumps(stated))
    found = [(pinhole(frames)[0], frames.depth.millimeters[0, 0]) for frames in read_all(tmp_path)]
    assert found == [(53, 2100), (57, 4900)]


@pytest.mark.parametrize("name", ["snap", "snap/a_Depth.raw"])
def test_a_realsense_snapshot(caplog, name):
    (frames,) = read_all(CASES / "realsense-viewer-snapshot" / name)
    assert frames.depth.size == (160, 120)
    assert set(np.unique(frames.depth.millimeters)) - {0} == {1000, 2000}
    assert (pinhole(frames), frames.color) == ((150, 150, 80.5, 60.5), None)
    assert not warnings_in(caplog)


def write_snapshot(stem, pixels, layout, time_ms=400, focal=15):
    height, width = pixels.shape[:2]
    pixels.tofile(f"{stem}.raw")
    Path(f"{stem}_metadata.csv").write_text(
        f"Frame Info: \nFormat,{layout}\nTimestamp (ms),{time_ms:.2f}\n"
        f"Resolution x,{width}\nResolution y,{height}\n\nIntrinsic:,\nFx,{focal:f}\nFy,{focal:f}\n"
        f"PPx,{width / 2:f}\nPPy,{height / 2:f}\nDistorsion,Brown Conrady\n",
        newline="\r\n",
    )


def test_snapshots_with_color_and_infrared(tmp_path, caplog):
    for name, level, time_ms in (("near", 1, 9500), ("wall", 2, 7000)):
        write_snapshot(tmp_path / f"{name}_Depth", np.full((12, 16), 1000 * level, "<u2"), "Z16", time_ms)
        write_snapshot(tmp_path / f"{name}_Infrared", np.full((12, 16), level, np.uint8), "Y8", time_ms + 900)
        write_color(tmp_path / f"{name}_Color.png", 50 * level, (32, 24))
    sets = read_all(tmp_path)
    found = [(each.depth.millimeters[0, 0], each.infrared[0, 0], each.color.rgb()[0, 0, 0]) for each in sets]
    assert found == [(2000, 514, 100), (1000, 257, 50)]
    assert times_of(sets) == pytest.approx([0, 2.5])
    assert "color lens" in sets[0].provenance.assumed
    assert "beside its points" in warnings_in(caplog)
    write_snapshot(tmp_path / "near_Color", np.zeros((24, 32, 3), np.uint8), "RGB8", focal=44)
    (frames,) = read_all(tmp_path / "near_Depth.raw")
    assert (frames.depth.millimeters[0, 0], frames.calibration.color.fx) == (1000, 44)


def test_a_snapshot_of_color_alone(tmp_path):
    write_snapshot(tmp_path / "a_Color", np.full((24, 32, 3), (10, 20, 30), np.uint8), "BGR8", focal=44)
    (frames,) = read_all(tmp_path / "a_Color.raw")
    assert (frames.color.rgb()[0, 0].tolist(), frames.calibration.color.fx) == ([30, 20, 10], 44)


def test_raw_depth_without_its_metadata(tmp_path):
    depth = np.rint(1000 * METERS).astype("<u2")
    for name in ("a_Depth.raw", "dump.bin"):
        depth.tofile(tmp_path / name)
    assert_refused(tmp_path / "a_Depth.raw", "--frame-size")
    for name, options in (("a_Depth.raw", {}), ("dump.bin", {"pixel_format": "gray16"})):
        (frames,) = read_all(tmp_path / name, frame_size=(16, 12), **options)
        np.testing.assert_array_equal(frames.depth.millimeters, depth)
    Image.new("RGB", (16, 12)).save(tmp_path / "a_Depth.png")
    np.testing.assert_array_equal(read_all(tmp_path)[0].depth.millimeters, depth)


def test_a_snapshot_that_is_cut_short(tmp_path):
    folder = copy_of("realsense-viewer-snapshot/snap", tmp_path)
    (folder / "a_Depth.raw").write_bytes(bytes(100))
    assert_refused(folder, "160x120 Z16 takes 38400")
