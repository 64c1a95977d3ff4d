"""Under Wine: webcams through FFmpeg's real DirectShow code, and what the makers' libraries need of Windows."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from tests.drivers.bench import Bench, compiled
from tests.drivers.kinect2.wine_runner import WINE_PYTHON, windows_path
from tests.drivers.webcams import DevFolder, UsbWebcam

# From the lists that owners have published. Each mode is a format, a size, and a frame's least and most ticks.
C920 = [
    *("YUY2 640 480 333333 2000000", "YUY2 1280 720 1000000 2000000", "YUY2 1920 1080 2000000 2000000"),
    *("MJPG 640 480 333333 2000000", "MJPG 1280 720 333333 2000000", "MJPG 1920 1080 333333 2000000"),
]
CAPTURE_CARD = ["YUY2 1920 1080 2000000 2000000", "YUY2 1280 720 1000000 1000000", "MJPG 1920 1080 166666 1000000"]
CASES = {
    "usual": (C920, {}),
    "large": (C920, {"color_size": "1920x1080"}),
    "slow": (C920, {"fps": 15}),
    "lacking": (C920, {"color_size": "800x600"}),
    "slow by default": (CAPTURE_CARD, {}),
    "listed as 60.0002": (CAPTURE_CARD, {"fps": 60}),
    "listed as 15": (["YUY2 640 480 666667 666667"], {}),
    "listed as 29.9701": (["YUY2 640 480 333666 333666"], {}),
}
NAMES = ["Integrated Camera", 'Caméra "HD" (USB)']


def job(bench, name, *arguments, env=None):
    command = [WINE_PYTHON, "-m", "tests.drivers.windows_jobs", name, json.dumps(arguments)]
    environment = bench.environment(env, dev=windows_path(bench.folder / "dev"))
    run = subprocess.run(
        command,
        cwd=bench.work,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.returncode == 0, run.stderr
    assert "never released" not in run.stderr
    return json.loads(run.stdout)


@pytest.fixture
def bench(tmp_path):
    return Bench("kinect10", tmp_path)


@pytest.fixture(scope="module")
def webcams(tmp_path_factory):
    bench = Bench("kinect10", tmp_path_factory.mktemp("dshow"))
    modes = {"{} {}x{}".format(*mode.split()) for modes, _ in CASES.values() for mode in modes}
    DevFolder(bench.folder / "dev", [np.full((9, 16, 3), (255, 0, 0), np.uint8)]).attach(
        UsbWebcam("", tuple(modes))
    )
    library = windows_path(compiled("dshow.c", "webcam.dll", "-lole32", "-lstrmiids", "-luuid"))
    return job(bench, "webcams", library, NAMES, CASES, env={"STANDIN_MODES": ";".join(C920)})


def test_webcams_are_listed_on_a_pc_without_a_microphone(webcams):
    assert webcams["listed"] == NAMES


@pytest.mark.parametrize(
    ("case", "size", "rate"),
    [
        ("usual", [1280, 720], 30),
        ("large", [1920, 1080], 30),
        ("slow", [1280, 720], 15),
        ("slow by default", [1920, 1080], 30),
        ("listed as 60.0002", [1920, 1080], 60),
        ("listed as 15", [640, 480], 15),
        ("listed as 29.9701", [640, 480], 30),
    ],
)
def test_a_webcam_runs_at_its_full_rate_though_slow_raw_modes_come_first(webcams, case, size, rate):
    assert webcams[case] == {"size": size, "rate": rate, "is_red": True}


def test_each_failure_of_a_webcam_gets_its_own_cause(webcams):
    assert "from: 640x480 at 5, 30; 1280x720 at 5, 10, 30; 1920x1080 at 5, 30." in webcams["lacking"]["error"]
    assert webcams["busy"].startswith("the webcam is in use by another program")
    assert webcams["denied"].startswith("Windows does not let this program use the webcam")
    assert webcams["healed"]


@pytest.mark.parametrize("processor", ["gpu", "cuda"])
def test_the_body_tracker_gets_the_libraries_that_came_with_it(bench, processor):
    """The folder that the program runs in stands for System32: a bare name finds it before the PATH."""
    (sdk := bench.folder / "sdk").mkdir()
    shutil.copy(compiled("k4abt_windows.c", "k4abt.dll"), sdk)
    for name in ("directml.dll", "cudnn64_8.dll"):
        shutil.copy(compiled("k4abt_windows.c", "own.dll", "-DHELPER=2"), sdk / name)
    shutil.copy(compiled("k4abt_windows.c", "system.dll", "-DHELPER=1"), bench.work / "directml.dll")
    (sdk / "dnn_model_2_0_op11.onnx").touch()

    assert job(bench, "tracker_starts", windows_path(sdk / "k4a.dll"), processor) is True


def test_a_kinect_v1_that_memory_integrity_blocks_is_not_said_to_lack_power(bench):
    absent, unpowered, *blocked = job(bench, "kinect1_with_memory_integrity", bench.library)

    assert absent == "None is attached."
    assert "lacks power" in unpowered
    assert ["Memory Integrity is on" in each and "Core isolation" in each for each in blocked] == [True, True]


@pytest.mark.parametrize("newest", ["4.5", "3.3"])
def test_a_window_gets_the_core_profile_that_it_asks_for(bench, newest):
    seen = job(bench, "context_of_a_window", env={"MESA_GL_VERSION_OVERRIDE": newest})

    assert seen == {"is_core": True, "windows": 1}
