"""In the window: a hand drives an effect, and the panel lists what is attached."""

import shutil

import numpy as np
import pytest

from tests.drivers.bench import Bench
from tests.support import require
from tests.viewer.conftest import RunningViewer

ONLY_SPARKS = {"effect": "sparks", "size": "320x240", "particles": 4096} | dict.fromkeys(
    ("panel", "cloud", "skeleton", "grid", "legend"), False
)


@pytest.mark.parametrize("standin", ["kinect10", "k4a"])
def test_a_hand_drives_sparks(standin, display, tmp_path):
    bench = Bench(standin, tmp_path)
    (light, hands), _ = bench.probe("light_and_hands", bench.source, ONLY_SPARKS, env={"DISPLAY": display})
    rows, columns = np.indices(light.shape)
    light = light[::-1]  # the places count from the bottom
    at_left, at_right, at_head = (light[np.hypot(columns - x, rows - y) < 25].sum() for x, y in hands)

    assert min(at_left, at_right) > max(10 * at_head, 5000)


def test_the_panel_lists_the_cameras_and_opens_the_one_that_is_pressed(display, tmp_path):
    require(shutil.which("xdotool"), "xdotool is not installed")
    bench = Bench("freenect2-0.2.1", tmp_path)
    (installed := tmp_path / "lib").mkdir()
    (installed / "libfreenect2.so.0.2").symlink_to(bench.library)
    environment = bench.environment({"LD_LIBRARY_PATH": str(installed)}, second=1)
    viewer = RunningViewer(
        ["--size", "640x900", "--skeletons", "none", "--no-cloud"], display, tmp_path, environment
    )
    try:
        viewer.until(lambda app: app.show.pipeline.name == "kinect2" and app.frames is not None)
        viewer.click("Source", "Kinect v2 (002222222222)")
        viewer.until(lambda app: app.show.pipeline.details["serial"] == "002222222222")
        bench.plug.set("unplugged")
        viewer.click("Source", "Look for cameras again")
        viewer.until(lambda app: "No camera is attached" in app.said)
    finally:
        viewer.process.kill()
        viewer.process.communicate()
