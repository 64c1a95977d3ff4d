"""The viewer on Windows, judged by screenshots."""

import shutil
import signal
import time

import numpy as np
import pytest

from tests.drivers.kinect2 import scene
from tests.drivers.kinect2.screen import WineWindow, until
from tests.support import require

WIDTH, HEIGHT = SIZE = (960, 540)
PLAIN = ("--size", f"{WIDTH}x{HEIGHT}", "--no-panel", "--no-legend", "--no-lighting", "--no-grid")
ONLY_THE_HAND_IS_GRAY = ("--colormap", "gray", "--near", 1.9, "--far", 2.02, "--resolution", 1)
"""At the coarser size that a busy machine would choose, the hand has too few pixels of a pure color."""
HAND_PATH = np.array([scene.right_hand(number) for number in range(20)])


@pytest.fixture
def on_screen(display):
    require(shutil.which("xdotool") and shutil.which("import"), "xdotool or ImageMagick is not installed")
    return {"DISPLAY": display}


def hand_places(view):
    """Where each of the hand's 20 positions lies in the window, and its radius there."""
    if view == "color":
        return (scene.color_pixels(HAND_PATH) + 0.5) / 2 - 0.5, 0.03 * 1081 / 2
    width = WIDTH * 3 // 5 if view == "split" else WIDTH
    scale = min(width / 512, HEIGHT / 424)
    pixels = scene.depth_pixels(HAND_PATH)
    if view in ("cloud", "split"):
        pixels = (257.3, 211.1) + HAND_PATH[:, :2] / 2 * (365.15, -365.15)
    return (pixels - (255.5, 211.5)) * scale + ((width - 1) / 2, (HEIGHT - 1) / 2), 0.03 * 365 * scale


def skeleton_is_on_the_hand(picture, view):
    """The ring of an open hand is centered on the ball, which is red where there is color."""
    places, radius = hand_places(view)
    rows, columns = np.indices(picture.shape[:2])
    distances = np.hypot(columns - places[:, :1, None], rows - places[:, 1:, None])
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    ring = (green > 200) & (green > red + 80) & (green > blue + 80) & (distances < 3 * radius).any(axis=0)
    gray = (red == green) & (green == blue) & (distances < radius).any(axis=0)
    if view == "depth":
        ball = gray & (red > 30) & (red < 225)
    elif view == "infrared":
        ball = gray & (red >= red[gray].max(initial=0) - 2) & (red > 200)
    else:
        ball = (red > 240) & (green < 15) & (blue < 15)
    covered = (ball & (distances < radius)).sum(axis=(1, 2))
    if not ring.any() or covered.max() < 0.15 * np.pi * radius**2:
        return False
    ring_center = [(axis[ring].min() + axis[ring].max()) / 2 for axis in (columns, rows)]
    return bool(np.hypot(*(ring_center - places[covered.argmax()])) < 0.2 * radius)


def test_every_view_has_skeleton_and_color_on_the_moving_hand(windows, on_screen):
    with windows.start("-m", "kinectviz", *PLAIN, *ONLY_THE_HAND_IS_GRAY, env=on_screen) as process:
        window = WineWindow(on_screen["DISPLAY"], SIZE)
        for key, view in enumerate(("cloud", "depth", "color", "infrared", "split"), start=1):
            window.press(str(key))
            until(lambda view=view: skeleton_is_on_the_hand(window.picture(), view), f"the hand in the {view} view")
        assert "simulated" not in window.title
        window.press("q")
        run = windows.finish(process)

    assert run.returncode == 0, run.stderr
    assert "has nothing for" not in run.stderr
    run.assert_clean()


def test_an_unplug_marks_the_picture_as_stale_and_ctrl_c_ends_the_viewer(windows, on_screen):
    with windows.start("-m", "kinectviz", "kinect", *PLAIN, scenario="unplug=4", env=on_screen) as process:
        window = WineWindow(on_screen["DISPLAY"], SIZE)
        until(lambda: "Stale picture: the Kinect is disconnected" in window.title, "the stale mark")
        interrupted = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait(60)
        # Loose, for a loaded machine; benchmarks/live_reader.py holds it to a second.
        assert time.perf_counter() - interrupted < 10
        run = windows.finish(process)

    assert run.returncode == 130
    run.assert_clean()
