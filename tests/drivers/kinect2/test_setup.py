"""From `pip install` to the first frame, and what is said when a part is missing."""

import sys
from pathlib import Path

import pytest

import kinectviz
from kinectviz.drivers.kinect2.bindings import mended
from kinectviz.drivers.registry import first_attached
from tests.drivers.kinect2.wine_runner import NO_RUNTIME, windows_path
from tests.support import ROOT, assert_one_error


@pytest.mark.skipif(sys.platform == "win32", reason="this is what other systems say")
def test_off_windows_the_error_says_what_is_needed_and_what_works():
    with pytest.raises(kinectviz.KinectVizError, match=r"needs Windows, or libfreenect2.*kinectviz demo"):
        kinectviz.open("kinect")
    assert first_attached() is None


def test_a_hand_edited_pykinect2_is_named_with_the_remedy():
    with pytest.raises(kinectviz.KinectVizError, match=r"PyKinectV2\.py has been edited.*--force-reinstall"):
        mended("import comtypes\n", Path("PyKinectV2.py"))


def test_a_plain_install_reads_the_kinect(windows):
    script = (
        "import sys, kinectviz\n"
        "with kinectviz.open('kinect', wait=60) as source:\n"
        "    frames = next(frames for frames in source if frames.bodies)\n"
        "print(kinectviz.__file__, frames.depth.size, [name for name in sys.modules if 'PyKinect' in name])"
    )
    target = windows.folder / "packages"
    only_the_install = {"PYTHONPATH": windows_path(target)}
    run = windows.python("--target", target, "--install", ROOT, "-S", "-c", script, env=only_the_install)

    assert run.stdout.endswith("packages\\kinectviz\\__init__.py (512, 424) []\n"), run.stderr
    run.assert_clean()


def ask_then_run(windows, *command, **how):
    """Prints which sensor is attached, then runs a command: one start of Wine for both."""
    script = (
        "import sys; from kinectviz.cli.main import main\n"
        "from kinectviz.drivers.registry import first_attached\n"
        "print(first_attached()); sys.exit(main(sys.argv[1:]))"
    )
    return windows.python("-c", script, *command, **how)


def test_a_missing_runtime_is_one_clear_error(windows):
    run = ask_then_run(windows, "info", "kinect", env=NO_RUNTIME)

    assert run.stdout == "None\n"
    assert_one_error(run, "Kinect20.dll", "Runtime 2.0")


@pytest.mark.parametrize(
    ("scenario", "cause"), [("absent=1", "no Kinect found"), ("nonsense=1", "GetDefaultKinectSensor failed")]
)
def test_no_first_frame_is_one_clear_error(windows, scenario, cause):
    run = ask_then_run(windows, "record", "-o", "take.mcap", "--wait", 1, scenario=scenario)

    assert run.stdout == "None\n"
    assert_one_error(run, "within 1 s", cause, "kinectviz doctor")
    assert run.report["alive"] == {}
    assert not (windows.folder / "take.mcap").exists()


def test_a_clip_counts_as_a_sensor_and_the_look_leaves_it_usable(windows):
    run = ask_then_run(windows, "info", "kinect", "--wait", 60, scenario="clip=1")

    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith("kinect\n")
    assert "512x424" in run.stdout
    run.assert_clean()
