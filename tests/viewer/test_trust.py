"""The viewer shows what a file asks for, and goes on after a yes. Nothing here leaves the test's own folder."""

import itertools
from unittest import mock

import numpy as np
import pytest
from PIL import ImageGrab

import kinectviz
from kinectviz.settings.trust import FOLDER_VARIABLE
from kinectviz.show.connections import Connections
from tests.recording.takes import cli
from tests.sources.fakes import eventually
from tests.viewer.conftest import RunningViewer, in_a_process

YES, NO = "Trust this file", "Not now"
ASKS = "take-name = '../a'\n"


@pytest.fixture
def show(tmp_path, monkeypatch, demo_take):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "trusted"))
    (path := tmp_path / "show.toml").write_text(f"source = '{demo_take}'\n", encoding="utf-8")
    return path


def add(path, text):
    path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")


def say_when_drawn():
    """Has a window print a line once it has been drawn often enough for a dialog to stand still."""
    from kinectviz.viewer.window import Window
    from tests.viewer.probe import after

    flips = itertools.count()
    after(Window, "flip", lambda _: next(flips) == 5 and print("It stands still.", flush=True))


def test_an_edit_asks_and_applies_after_a_yes(start_viewer, show):
    viewer = start_viewer(show)
    add(show, ASKS)
    assert "write takes as '../a'" in viewer.until(lambda app: YES in app.controls and app.said)
    viewer.press("Escape")
    viewer.until(lambda app: YES not in app.controls and "kinectviz trust" in app.said)
    assert (viewer.ask(lambda app: app.show.options.take_name), cli("trust", "--check", show)) == (None, 1)
    add(show, "dim = 0.5\n")
    viewer.click(YES)
    viewer.until(lambda app: app.show.options.take_name == "../a" and app.settings.dim == 0.5)
    assert cli("trust", "--check", show) == 0


def test_a_dropped_file_asks_and_loads_after_a_yes(start_viewer, show, demo_take):
    viewer = start_viewer(demo_take)
    add(show, "dim = 0.5\nkey = 'unused.key'\n")
    viewer.drop(show)
    viewer.click(NO)
    viewer.until(lambda app: YES not in app.controls)
    assert (viewer.ask(lambda app: app.settings.dim), cli("trust", "--check", show)) == (0, 1)
    viewer.drop(show)
    viewer.click(YES)
    viewer.until(lambda app: app.settings.dim == 0.5)


@pytest.mark.parametrize("is_yes", [True, False])
def test_the_viewer_asks_before_it_starts(start_viewer, show, display, tmp_path, is_yes):
    add(show, ASKS)
    viewer = RunningViewer([show], display, tmp_path, {}, before=say_when_drawn)
    try:
        # The buttons stand just above the dialog's light border.
        def button_row():
            window = np.asarray(ImageGrab.grab((0, 0, 720, 400), xdisplay=display))
            return window[200, 10].any() and np.flatnonzero(window[:, 600].min(axis=1) > 45).tolist()

        eventually(lambda: "It stands still." in viewer.log.read_text())
        assert "Answer in the window" in viewer.log.read_text()
        viewer.move(600 if is_yes else 100, eventually(button_row)[-1] - 18)
        viewer.xdotool("click", 1)
        if is_yes:
            viewer.until(lambda app: app.show.options.take_name == "../a" and app.viewer.pictures > 1)
        else:
            viewer.finish(status=1)
        assert cli("trust", "--check", show) == (0 if is_yes else 1)
    finally:
        viewer.process.kill()
        viewer.process.communicate()


def test_a_question_that_nobody_answers_ends_as_a_refusal(show, display):
    add(show, ASKS)
    with pytest.raises(kinectviz.KinectVizError, match="run `kinectviz trust"):
        in_a_process(lambda: kinectviz.view(show, seconds=0.2), DISPLAY=display)


def connect_to_nothing():
    mock.patch.object(Connections, "follow_options").start()


def test_the_panel_shows_a_route_without_its_password_and_keeps_it(start_viewer, demo_take):
    viewer = start_viewer(demo_take, before=connect_to_nothing)
    viewer.run("set", "send", "rtsp://me:hunter2@127.0.0.1/a")
    viewer.show_section("Picture out")
    viewer.type_into("route name", "b")
    viewer.click("Send there")
    assert viewer.until(lambda app: app.show.show_options.send[1:] and app.show.show_options.send) == (
        "rtsp://me:hunter2@127.0.0.1/a",
        "ndi:b",
    )
    said = viewer.ask(lambda app: app.said)
    assert ("127.0.0.1/a" in said, "hunter2" in said) == (True, False)
