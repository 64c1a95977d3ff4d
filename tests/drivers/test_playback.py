"""The makers' real libraries, playing real pictures through the live drivers."""

import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import numpy as np
import pytest

import kinectviz
from kinectviz.drivers.registry import device_for
from kinectviz.settings.source import SourceOptions
from tests.drivers.bench import FAKENECT, OPENNI, Bench
from tests.support import assert_one_error, require, require_module, run_cli

REAL_BAG = "realsense-bag/single_depth_color_640x480.bag"


def median(frames):
    millimeters = frames.depth.millimeters
    return np.median(millimeters[millimeters > 0])


def recorded(folder, *arguments, env=None):
    """Nothing but our own lines is printed, and nothing but the take is written."""
    result = run_cli("record", *arguments, "-o", "take.mcap", "--skeletons", "none", cwd=folder, env=env)
    assert result.returncode == 0, result.stderr
    assert [line[:5] for line in result.stdout.splitlines()] == ["Wrote"]
    assert {line[:5] for line in result.stderr.splitlines()} == {"note:"}
    assert [path.name for path in folder.iterdir()] == ["take.mcap"]
    with kinectviz.open(folder / "take.mcap") as take:
        return list(take)


@pytest.fixture
def fakenect():
    require(FAKENECT.exists(), "libfreenect0.5 is not installed")
    return "kinect1", "--driver-library", FAKENECT


@pytest.fixture
def oni(data):
    require(OPENNI.exists(), "libopenni2-0 is not installed")
    return data / "oni-derived/desk.oni"


def test_a_fakenect_dump_runs_forward_across_the_wrap_of_its_ticks(fakenect, data, tmp_path):
    sets = recorded(tmp_path, *fakenect, env={"FAKENECT_PATH": str(data / "fakenect-derived/dump")})

    assert median(sets[0]) == 922
    assert np.diff([frames.time for frames in sets]) == pytest.approx([2002155 / 60e6] * 3, abs=1e-7)
    assert all(frames.color is not None for frames in sets)


def test_fakenect_without_a_dump_is_an_error_and_not_the_end_of_the_process(fakenect, tmp_path):
    assert_one_error(run_cli("info", *fakenect, env={"FAKENECT_PATH": str(tmp_path)}), "FAKENECT_PATH", "INDEX.txt")


def test_an_oni_file_is_played_once_and_whole(oni, tmp_path):
    sets = recorded(tmp_path, f"openni:{oni}")

    assert (len(sets), median(sets[0])) == (20, 922)
    assert all(frames.color is not None for frames in sets)
    assert sets[0].calibration.depth.fx == pytest.approx(320 / np.tan(1.108 / 2), rel=1e-3)
    assert not sets[0].calibration.depth.mirrored


def test_an_oni_file_opens_by_its_path_and_from_a_settings_file(oni, tmp_path):
    shutil.copy(oni, tmp_path / "a desk.oni")
    (tmp_path / "show.toml").write_text('source = "openni:a desk.oni"', encoding="utf-8")

    for source in (tmp_path / "a desk.oni", tmp_path / "show.toml"):
        with kinectviz.open(source, streams=["depth"]) as played:
            assert 900 < median(next(iter(played))) < 1000


def test_the_real_realsense_bag_has_its_own_lenses_and_pose(data, tmp_path):
    require_module("pyrealsense2")
    first = recorded(tmp_path, f"realsense:{data / REAL_BAG}")[0]
    depth, color = first.calibration.depth, first.calibration.color

    assert median(first) == 1478
    assert (depth.fx, depth.cx, depth.cy) == pytest.approx((390.431, 331.388, 242.187), abs=1e-3)
    assert (color.fx, color.fy, color.cx, color.cy) == pytest.approx((613.204, 613.419, 319.939, 239.183), abs=1e-3)
    assert first.calibration.color_from_depth[:3, 3] == pytest.approx((-0.014311, -0.000602, 0.000611), abs=1e-6)


def test_a_realsense_recording_counts_in_its_own_depth_unit(data, tmp_path):
    require_module("pyrealsense2")
    sets = recorded(tmp_path, f"realsense:{data / 'realsense-db3-generated/flat.db3'}")

    assert [median(frames) for frames in sets] == pytest.approx(np.arange(4001, 4011) / 4, abs=0.5)


def test_what_comes_before_a_realsense_bags_last_stream_is_left_out_with_a_note(data):
    require_module("pyrealsense2")
    result = run_cli("info", f"realsense:{data / REAL_BAG}")

    assert "begins when its color does, without the 1 earlier of its frames" in result.stderr


def read_to_the_end(camera):
    frames = []
    while not camera.ended:
        frames += camera.poll()
        time.sleep(0.01)
    return frames


def test_a_realsense_bag_keeps_every_stream_when_its_sensors_open_slowly(data, monkeypatch):
    require_module("pyrealsense2")
    from pyrealsense2 import sensor

    at_once = sensor.open
    monkeypatch.setattr(sensor, "open", lambda *arguments: (time.sleep(0.3), at_once(*arguments)))
    with closing(device_for(f"realsense:{data / REAL_BAG}", SourceOptions())) as camera:
        camera.open()

        assert [frame.stream for frame in read_to_the_end(camera)] == ["color", "depth"]


@pytest.fixture
def neglected(tmp_path):
    """A playing recording of 200 frames, which nobody has read for longer than every queue lasts."""
    require_module("pyrealsense2")
    import pyrealsense2 as rs

    device, lens, stream = rs.software_device(), rs.intrinsics(), rs.video_stream()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 64, 48, 60, 60, 32, 24
    stream.type, stream.fmt, stream.uid, stream.intrinsics = rs.stream.depth, rs.format.z16, 1, lens
    stream.width, stream.height, stream.fps, stream.bpp = 64, 48, 200, 2
    sensor = device.add_sensor("Stereo Module")
    sensor.add_read_only_option(rs.option.depth_units, 0.001)
    profile = sensor.add_video_stream(stream, True)
    recorder = rs.recorder(str(path := tmp_path / "long.db3"), device)
    sensor.open(profile)
    sensor.start(queue=rs.frame_queue(1))
    for number in range(200):
        frame = rs.software_video_frame()
        frame.pixels, frame.stride, frame.bpp = np.full((48, 64), 1000 + number, np.uint16), 128, 2
        frame.timestamp, frame.frame_number, frame.depth_units = 1000 + 5 * number, number, 0.001
        frame.domain, frame.profile = rs.timestamp_domain.hardware_clock, profile.as_video_stream_profile()
        sensor.on_video_frame(frame)
        time.sleep(0.003)
    sensor.stop(), sensor.close()
    del recorder

    camera = device_for(f"realsense:{path}", SourceOptions())
    camera.open()
    time.sleep(1.5)
    yield camera
    camera.close()


def test_a_realsense_recording_waits_for_a_slow_reader(neglected, tmp_path):
    played = [frame.millimeters[0, 0] for frame in read_to_the_end(neglected)]

    with kinectviz.open(tmp_path / "long.db3", fps=30) as stored:
        assert played == [frames.depth.millimeters[0, 0] for frames in stored]
    assert len(played) > 100


def test_a_realsense_recording_that_waits_for_its_reader_can_be_closed(neglected):
    drivers = [each for each in threading.enumerate() if each.name == "kinectviz-driver"]
    neglected.close()

    assert drivers
    assert not any(each.is_alive() for each in drivers)


def test_an_orbbec_bag_is_played_once_and_whole(data, tmp_path):
    require_module("pyorbbecsdk")
    sets = recorded(tmp_path, f"orbbec:{data / 'orbbec-bag-derived/desk.bag'}")

    assert (len(sets), median(sets[0])) == (4, 922)
    assert sets[0].calibration.depth.fx == pytest.approx(517.3)


def streams_of_orbbec_plays(bag, plays):
    counts = Counter()
    for _ in range(plays):
        with closing(device_for(f"orbbec:{bag}", SourceOptions())) as camera:
            camera.open()
            counts.update(frame.stream for frame in read_to_the_end(camera))
    return counts


def test_an_orbbec_bag_keeps_the_first_frame_of_every_stream(data):
    """Its streams start one after the other, so a loss would show only in some of the plays."""
    require_module("pyorbbecsdk")
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # the SDK's threads would outlive the test
        counts = apart.submit(streams_of_orbbec_plays, data / "orbbec-bag-derived/desk.bag", 20).result(120)

    assert counts == {"depth": 80, "color": 80}


def test_a_real_azure_capture_reads_as_its_file_does(data, tmp_path):
    recording = data / "azure-mkv/recording.mkv"
    seen, _ = Bench("k4a-alone", tmp_path).probe(
        "look", "azure", {"streams": "depth,color,infrared"}, mkv=recording
    )
    with kinectviz.open(recording) as take:
        stored = take[0]

    assert np.array_equal(seen["frames"]["depth"].millimeters, stored.depth.millimeters)
    assert np.array_equal(seen["frames"]["infrared"].intensity, stored.infrared)
    assert np.array_equal(seen["frames"]["color"].rgb(), stored.color.rgb())


@pytest.mark.parametrize(
    ("make", "name", "length"),
    [
        ("openni", "oni-derived/desk.oni", 40),
        ("realsense", REAL_BAG, 500_000),
        ("orbbec", "orbbec-bag-derived/desk.bag", 500_000),
    ],
)
def test_a_recording_that_is_cut_short_is_one_error(make, name, length, oni, data, tmp_path):
    require_module("pyrealsense2"), require_module("pyorbbecsdk")
    (cut := tmp_path / f"cut{name[-4:]}").write_bytes((data / name).read_bytes()[:length])

    result = run_cli("info", f"{make}:{cut}")
    assert_one_error(result, f"Cannot play {cut}")
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
