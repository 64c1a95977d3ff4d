"""What is particular to each make: its options, its odd pixels, and what it lacks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kinectviz import Joint
from tests.drivers.bench import Bench

INFRARED = {"streams": "depth,color,infrared"}
CASES = {
    "kinect10": {
        "near and seated": ("kinect1", {"near_mode": True, "seated": True, "tilt": -12, "streams": "depth,bodies"}),
        "small": ("kinect1:SECOND", {"depth_size": "320x240", "color_size": "1280x960"}, {"second": 1}),
        "infrared": ("kinect1", INFRARED),
        "xbox": ("kinect1", {"near_mode": True}, {"xbox": 1}),
        "tracker busy": ("kinect", {"streams": "depth,bodies"}, {"tracker_busy": 1}),
    },
    "freenect": {
        "infrared": ("kinect1:1", INFRARED | {"tilt": 9}, {"second": 1}),
        "no motor": ("kinect", {"tilt": 9, "streams": "depth", "seated": True}, {"no_motor": 1}),
        "no such mode": ("kinect1", {"fps": 60}),
    },
    "freenect2-0.2.0": {
        "no display": ("kinect2", {"streams": "depth"}),
        "gl without a display": ("kinect2", {"depth_decoder": "gl"}),
        "not built": ("kinect2", {"depth_decoder": "cuda"}),
        "no usb memory": ("kinect2", {"wait": 0.1, "depth_decoder": "cpu"}, {"no_usb_memory": 1}),
    },
    "freenect2-0.2.1": {
        "infrared": ("kinect2:002222222222", INFRARED, {"second": 1}),
        "bad decoder": ("kinect2", {"wait": 0.5, "streams": "depth"}, {"bad_decoder": 1}),
    },
    "k4a": {
        "wide": ("azure:002222222222", {"depth_size": "1024x1024", "streams": "depth,infrared"}, {"second": 1}),
        "no such mode": ("azure", {"depth_size": "1024x1024", "fps": 30}),
        "no gpu": ("azure", {}, {"no_gpu": 1}),
        "on the cpu": ("kinect", {"body_processor": "cpu"}, {"no_gpu": 1}),
        "no opengl": ("azure", {"wait": 0.1}, {"no_opengl": 1}),
        "no usb memory": ("azure", {"wait": 0.1}, {"no_usb_memory": 1}),
    },
    "k4a-alone": {"plain": ("azure", {}), "only bodies": ("azure", {"streams": "bodies"})},
    "openni": {
        "infrared": ("openni", INFRARED | {"depth_size": "320x240", "intrinsics": "300,301,161,121"}),
        "no color": ("openni", {}, {"no_color": 1, "unmirrored": 1}),
    },
    "realsense": {
        "infrared": ("realsense", INFRARED),
        "small": ("realsense", {"depth_size": "424x240"}),
        "no such mode": ("realsense", {"depth_size": "100x100"}),
    },
    "webcam": {"no such mode": ("webcam", {"color_size": "800x600"})},
}
"""By stand-in, and all in one process: SOURCE, settings, and the stand-in's own options."""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    def run(standin, folder):
        return Bench(standin, folder).probe("look_at_each", CASES[standin])

    with ThreadPoolExecutor(3) as pool:
        runs = {standin: pool.submit(run, standin, tmp_path_factory.mktemp(standin)) for standin in CASES}

        def case(standin, name):
            results, process = runs[standin].result()
            assert "misused" not in process.stderr
            assert "never released" not in process.stderr
            return results[name] | {"printed": process.stdout}

        yield case


@pytest.mark.parametrize("standin", ["kinect10", "freenect", "freenect2-0.2.1", "openni", "realsense"])
def test_infrared_lies_on_the_depth_and_replaces_color_where_it_must(standin, seen):
    case = seen(standin, "infrared")
    infrared, is_board = case["frames"]["infrared"].intensity, case["frames"]["depth"].millimeters < 1100
    replaces = standin in ("kinect10", "freenect", "openni")

    assert ((infrared > infrared.mean()) == is_board).mean() > 0.98
    assert ("color" not in case["frames"]) == ("gives infrared in its place" in case["said"]) == replaces


@pytest.mark.parametrize(
    ("standin", "name", "serial"),
    [
        ("kinect10", "small", "SECOND"),
        ("freenect", "infrared", "SECOND"),
        ("freenect2-0.2.1", "infrared", "002222222222"),
        ("k4a", "wide", "002222222222"),
    ],
)
def test_a_second_camera_is_opened_by_its_number_or_serial(standin, name, serial, seen):
    assert seen(standin, name)["details"]["serial"] == serial


@pytest.mark.parametrize(
    ("standin", "name", "size"),
    [
        ("kinect10", "small", (320, 240)),
        ("k4a", "wide", (1024, 1024)),
        ("openni", "infrared", (320, 240)),
        ("realsense", "small", (424, 240)),
    ],
)
def test_another_mode_comes_with_its_own_lens(standin, name, size, seen):
    case = seen(standin, name)
    lens, color = case["calibration"].depth, case["frames"].get("color")

    assert case["frames"]["depth"].size == (lens.width, lens.height) == size
    assert color is None or color.width == case["calibration"].color.width


@pytest.mark.parametrize(
    ("standin", "name", "phrase"),
    [
        ("freenect", "no such mode", "at 60 fps. With --"),
        ("k4a", "no such mode", "640x576 at 5, 15, 30; 1024x1024 at 5, 15."),
        ("realsense", "no such mode", "--depth-size and --fps, choose from: 424x240 at 30; 848x480 at 30."),
        ("webcam", "no such mode", "--color-size and --fps, choose from: 640x480 at 15, 30."),
        ("kinect10", "xbox", "Leave out --near-mode"),
        ("k4a", "no opengl", "error code: 204). Depth is computed with OpenGL 4.4"),
        ("k4a", "no usb memory", "usbfs_memory_mb"),
        ("freenect2-0.2.0", "no usb memory", "usbfs_memory_mb"),
        ("freenect2-0.2.0", "gl without a display", "finds none. Use --depth-decoder cpu."),
        ("freenect2-0.2.0", "not built", "without the cuda decoder. Use --depth-decoder gl or cpu"),
        ("k4a-alone", "only bodies", "Install Microsoft's Azure Kinect Body Tracking SDK"),
    ],
)
def test_what_cannot_be_is_one_error_with_its_remedy(standin, name, phrase, seen):
    case = seen(standin, name)

    assert phrase in case["error"]
    assert case["said"] == ""


@pytest.mark.parametrize(
    ("standin", "name", "streams", "phrase"),
    [
        ("k4a-alone", "plain", {"depth", "color"}, "gives no bodies: k4abt cannot be loaded. Install"),
        ("k4a", "no gpu", {"depth", "color"}, "try --body-processor cpu"),
        ("k4a", "no gpu", {"depth", "color"}, "K4ABT_ENABLE_LOG_TO_STDOUT=1"),
        ("freenect2-0.2.0", "no display", {"depth"}, "decodes depth on the CPU"),
        ("kinect10", "tracker busy", {"depth"}, "tracker is busy with another sensor"),
        ("openni", "no color", {"depth"}, "gives no color"),
        ("freenect", "no motor", {"depth"}, "cannot be tilted"),
        ("freenect", "no motor", {"depth"}, "kinect has no use for --seated"),
    ],
)
def test_it_goes_on_without_what_it_lacks_and_says_so_once(standin, name, streams, phrase, seen):
    case = seen(standin, name)

    assert set(case["frames"]) == streams
    assert case["said"].count(phrase) == 1


def test_a_kinect_v2_without_a_display_takes_a_gpu_decoder_that_needs_none_and_names_one_that_fails(seen):
    assert seen("freenect2-0.2.1", "infrared")["details"]["depth_decoder"] == "cl"
    assert "its cl decoder fails on" in seen("freenect2-0.2.1", "bad decoder")["said"]


@pytest.mark.parametrize(("no_opengl", "decoder"), [(0, "gl"), (1, "cl")])
def test_a_kinect_v2_takes_opengl_only_where_the_display_really_has_it(no_opengl, decoder, tmp_path):
    bench = Bench("freenect2-0.2.1", tmp_path)
    seen, _ = bench.probe("look", "kinect2", {"streams": "depth"}, env={"DISPLAY": ":0"}, no_opengl=no_opengl)

    assert seen["details"]["depth_decoder"] == decoder


def test_a_kinect_v1_sees_near_and_tracks_someone_seated(seen):
    case = seen("kinect10", "near and seated")
    (body,) = case["frames"]["bodies"].bodies

    assert case["frames"]["depth"].millimeters[0, :3].tolist() == [500, 2000, 7000]
    assert np.isnan(body.positions[[Joint.SPINE_BASE, Joint.KNEE_LEFT]]).all()
    assert body.positions[Joint.HEAD] == pytest.approx((0, 0.5, 1.8))
    assert case["frames"]["bodies"].floor == pytest.approx((0, 1, 0, 1.05))
    assert case["players"] == 1


def test_the_motor_is_turned_once(seen):
    assert seen("kinect10", "small")["printed"] == "tilted to -12\n"
    assert seen("freenect", "infrared")["printed"] == "tilted to 9\n"


def test_readings_that_are_none_are_zero_and_far_ones_are_kept(seen):
    assert seen("freenect", "infrared")["frames"]["depth"].millimeters[0, :2].tolist() == [0, 0]
    assert seen("freenect2-0.2.1", "infrared")["frames"]["depth"].millimeters[0, :3].tolist() == [0, 0, 7000]


def test_bodies_come_from_the_processor_that_was_asked_for(seen):
    assert seen("k4a", "on the cpu")["players"] == 1


def test_openni_is_asked_whether_it_mirrors_and_intrinsics_override_it(seen):
    given, plain = (seen("openni", name)["calibration"].depth for name in ("infrared", "no color"))

    assert (given.mirrored, given.fx, given.cy, plain.mirrored) == (True, 300, 121, False)
