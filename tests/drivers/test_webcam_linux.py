"""Webcams on Linux, through FFmpeg's real v4l2 code. Only the kernel is a stand-in."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from kinectviz import Joint
from kinectviz.formats.readers import open_take
from kinectviz.model.clock import now_ns
from kinectviz.settings.source import SourceOptions
from kinectviz.tracking.pose.files import HASHES
from tests.drivers.bench import Bench
from tests.drivers.webcams import C920, CODEC, INFRARED, PLAIN, RAW_ONLY, UsbWebcam
from tests.sources.fakes import eventually
from tests.support import POSE_MODEL, ROOT, assert_one_error, require
from tests.viewer.conftest import RunningViewer

UNPLUGS = 20


@pytest.fixture
def bench(tmp_path):
    return Bench("webcam", tmp_path)


def job(bench, name, *arguments):
    """Returns what a function of `webcam_jobs.py` gives, and what was printed beside it."""
    command = [sys.executable, "-m", "tests.drivers.webcam_jobs", name, json.dumps(arguments)]
    run = subprocess.run(command, env=bench.environment(), capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout), run.stderr


def listed(bench):
    (make,) = [each for each in json.loads(bench.kinectviz("devices", "--json").stdout) if each["make"] == "webcam"]
    return [(each["source"], each["model"]) for each in make["devices"]], make["problem"]


def test_each_camera_is_listed_once_in_order_and_an_infrared_one_last(bench):
    for number, camera in ((0, INFRARED), (2, PLAIN), (4, CODEC), (10, RAW_ONLY)):
        bench.dev.attach(camera, number, port=number)

    assert listed(bench) == (
        [("webcam", PLAIN.name), ("webcam:1", RAW_ONLY.name), ("webcam:2", INFRARED.name)],
        None,
    )


def test_a_user_outside_the_group_video_is_told_so(bench):
    bench.plug.set("denied")

    assert "usermod -aG video" in listed(bench)[1]


def test_the_mode_is_a_smooth_one_and_its_frames_outlive_the_camera(bench):
    bench.dev.attach(C920)
    bench.dev.attach(RAW_ONLY, 2, port=2)
    cases = [
        ("webcam", {}),
        ("webcam", {"color_size": "1920x1080"}),
        (f"webcam:{C920.name}", {"fps": 15}),
        ("webcam:1", {}),
        ("webcam:1", {"color_size": "1280x720"}),
        ("webcam:1", {"color_size": "1280x720", "fps": 30}),
    ]
    (*seen, refused), printed = job(bench, "each_opened", cases)

    assert [(*each["size"], each["rate"]) for each in seen] == [
        (1280, 720, 30),
        (1920, 1080, 30),
        (1280, 720, 15),
        (640, 480, 30),
        (1280, 720, 10),
    ]
    assert all(each["is_red"] for each in seen)
    assert "from: 320x240 at 30; 640x480 at 15, 30; 1280x720 at 10." in refused["error"]
    assert printed == ""


def test_a_driver_that_lists_no_modes_is_opened_and_held_to_the_one_asked_for(bench):
    (bench.dev.folder / "terse").touch()
    (plain, refused), printed = job(bench, "each_opened", [("webcam", {}), ("webcam", {"color_size": "800x600"})])

    assert plain == {"size": [640, 480], "rate": 30, "is_red": True}
    assert "the nearest is 640x480 at 30 fps" in refused["error"]
    assert printed == ""


@pytest.mark.parametrize("code", ["YUYV", "MJPG"])
@pytest.mark.parametrize(("damaged_at", "warnings"), [(0, 0), (4, 1)], ids=["at the start", "later"])
def test_damaged_frames_are_passed_over_and_only_later_ones_are_told_of(bench, code, damaged_at, warnings):
    bench.dev.pictures = bench.dev.pictures * 40
    bench.dev.pictures[damaged_at : damaged_at + 2] = None, None
    bench.dev.attach(UsbWebcam("Camera", (f"{code} 640x480 30",)))
    seen, printed = job(bench, "opened", "webcam", {})

    assert seen["is_red"]
    assert printed.count("damaged frames") == warnings


def test_a_lack_of_usb_bandwidth_is_not_called_a_full_disk(bench):
    (bench.dev.folder / "crowded").touch()

    assert_one_error(bench.kinectviz("info", "webcam", "--wait", 0.5), "lacks USB bandwidth")


def test_a_stalled_camera_is_let_go_so_that_it_can_be_opened_again(bench):
    assert job(bench, "through_a_stall")[0] == {"is_held": False, "heals": True}


@pytest.mark.parametrize("source", ["webcam", f"webcam:{PLAIN.name}"])
def test_a_twin_does_not_take_the_place_of_the_camera_that_was_unplugged(bench, source):
    bench.dev.attach(PLAIN, 2, port=2)

    assert job(bench, "after_unplugging_a_twin", source)[0] == ["the webcam is disconnected; waiting for it", True]


@pytest.mark.parametrize(("flags", "assumed"), [([], {"lens"}), (["--intrinsics", "500,500,320,240"], set())])
def test_a_take_keeps_that_the_lens_was_assumed_and_whether_it_mirrors(bench, flags, assumed):
    run = bench.kinectviz("record", "webcam", "-o", "take.mcap", "--seconds", 0.2, "--mirrored", *flags)

    assert run.returncode == 0, run.stderr
    with closing(open_take(str(bench.work / "take.mcap"), SourceOptions())) as take:
        assert set(take.provenance.assumed) == assumed
        assert take.calibration_at(0).color.mirrored


def sparks_at_hands_and_head(viewer):
    """The share of glowing pixels round each, and its place across the picture."""

    # Nested, so that it is sent by value. Importing this module would hide the pose model from the viewer.
    def places_and_picture(app):
        if not (app.frames and app.frames.players):
            return None
        joints = app.frames.players[0].positions[[Joint.HAND_LEFT, Joint.HAND_RIGHT, Joint.HEAD]]
        return app.show.compositor.panes[0].project(joints), app.show.compositor.picture_to_keep()

    places, picture = viewer.until(places_and_picture)
    red, green, blue = np.moveaxis(picture[::-1, :, :3].astype(int), -1, 0)
    glows, (rows, columns) = (red > 170) & (green > 90) & (blue < red - 20), np.indices(red.shape)
    return [glows[np.hypot(columns - x, rows - y) < 40].mean() for x, y in places], [x for x, _ in places]


def test_the_readmes_line_gives_sparks_with_and_without_jpeg_and_after_twenty_unplugs(data, display, tmp_path):
    require(find_spec("ai_edge_litert") and find_spec("scipy"), "the pose extra is not installed")
    require(all((POSE_MODEL / name).exists() for name in HASHES), "`kinectviz model fetch` has not been run")
    require(shutil.which("xdotool"), "xdotool is not installed")
    (line,) = [
        each for each in (ROOT / "README.md").read_text("utf-8").splitlines() if each.startswith("kinectviz webcam")
    ]
    # At this brightness nothing in the photo glows.
    photo = (np.asarray(Image.open(data / "pose-photos" / "person.jpg")) * 0.6).astype(np.uint8)

    def has_sparks(viewer):
        (left, right, head), (left_x, right_x, _) = sparks_at_hands_and_head(viewer)
        return min(left, right) > max(0.1, 4 * head) and left_x < right_x  # as in a mirror

    def run(camera):
        (folder := tmp_path / camera.name).mkdir()
        bench = Bench("webcam", folder)
        bench.dev.pictures = [photo]
        bench.dev.attach(camera)
        environment = bench.environment({"KINECTVIZ_CACHE": str(POSE_MODEL.parent)})
        viewer = RunningViewer(line.partition("#")[0].split()[1:], display, folder, environment)
        try:
            eventually(lambda: has_sparks(viewer))
            for number in range(UNPLUGS):
                bench.plug.set("unplugged")
                if number % 10 == 0:  # most are as brief as a loose cable's
                    viewer.until(lambda app: "disconnected" in app.said)
                bench.plug.set("plugged")
                plugged_ns = viewer.ask(lambda app: now_ns())
                viewer.until(lambda app, since=plugged_ns: app.frames.color.arrival_ns > since + 1e8)
            viewer.until(
                lambda app: app.frames.color.arrival_ns > plugged_ns + 2.5e9
            )  # the earlier sparks have died
            eventually(lambda: has_sparks(viewer))
            layout = viewer.ask(lambda app: app.frames.color.pixel_format.name)
            viewer.run("quit")
            viewer.finish()
            return layout, [each for each in viewer.log.read_text().splitlines() if each.startswith("warning")]
        finally:
            viewer.process.kill()
            viewer.process.communicate()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, (C920, RAW_ONLY))) == [("i422", []), ("yuy2", [])]
