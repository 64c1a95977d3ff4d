"""From `pip install` to the first frame, and what is said when a part is missing."""

import sys
from pathlib import Path

import pytest

import kinectviz
from kinectviz.sources.kinect.bindings import mended
from kinectviz.sources.kinect.device import sensor_is_attached
from tests.live.rig import windows_path
from tests.support import ROOT, assert_one_error

NO_RUNTIME = {"WINEDLLOVERRIDES": "kinect20=d"}
ASK_IF_ATTACHED = "from kinectviz.sources.kinect.device import sensor_is_attached; print(sensor_is_attached())"


@pytest.mark.skipif(sys.platform == "win32", reason="this is what other systems say")
def test_off_windows_the_error_says_what_is_needed_and_what_works():
    with pytest.raises(kinectviz.KinectVizError, match=r"needs Windows.*kinectviz demo"):
        kinectviz.open("kinect")
    assert not sensor_is_attached()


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


def test_a_missing_runtime_is_one_clear_error(windows):
    assert_one_error(windows.kinectviz("info", "kinect", env=NO_RUNTIME), "Kinect20.dll", "Runtime 2.0")
    assert windows.python("-c", ASK_IF_ATTACHED, env=NO_RUNTIME).stdout == "False\n"


@pytest.mark.parametrize(("scenario", "attached"), [("", True), ("clip=1", True), ("absent=1", False)])
def test_an_attached_sensor_is_told_from_none(windows, scenario, attached):
    run = windows.python("-c", ASK_IF_ATTACHED, scenario=scenario)

    assert run.stdout == f"{attached}\n"
    run.assert_clean()
