"""Drags handles in the real window, with real mouse events."""

import numpy as np
import pytest
from PIL import Image

from kinectviz.viewer.handles.sight import knobs_of

SHOW = """
effect = "logo.png"
zone = [-0.8, 0.9, -0.7, 0.6, 2, 3.4]
cloud = false
grid = false
skeleton = false
[param]
logo = { x = 0.3, y = 0.3, size = 0.2 }
"""
ZONE = (-0.8, 0.9, -0.7, 0.6, 2, 3.4)
GREEN = (102, 224, 140)


@pytest.fixture
def viewer(start_viewer, demo_take, tmp_path):
    Image.new("RGB", (80, 40), "red").save(tmp_path / "logo.png")
    (tmp_path / "a.toml").write_text(SHOW)
    viewer = start_viewer(demo_take, "--size", "900x500", "--config", "a.toml", "--mirror")
    viewer.run("pause")
    return viewer


def shown(app):
    return [sight.gizmo.name for sight in app.overlay.handles.dragging.sights]


def knob(viewer, name):
    """Returns the screen position of the knob with this name, among those that are shown now."""

    def find(app):
        knobs = knobs_of(app.overlay.handles.dragging.sights, app.state.mouse.place)
        height = app.viewer.window.size[1]
        return next(((each.place[0], height - each.place[1]) for each in knobs if each.handle.name == name), None)

    return np.array(viewer.until(find))


def screen_place(viewer, x, y):
    """Returns the screen position of a place in the picture, in fractions from its top left."""
    (left, bottom, width, height), window = viewer.ask(
        lambda app: (app.state.measuring.placement.rect, app.viewer.window.size)
    )
    return np.array([left + x * width, window[1] - bottom - (1 - y) * height])


def hold(viewer, *places):
    """Presses the left button at the first place, and moves through the others without letting go."""
    for number, place in enumerate(places):
        viewer.move(*place)
        if not number:
            viewer.xdotool("mousedown", 1)
        viewer.settle()


def let_go(viewer):
    viewer.xdotool("mouseup", 1)
    viewer.settle(2)


def has_green(picture):
    return bool((np.abs(picture[..., :3].astype(int) - GREEN).max(axis=2) < 8).any())


def test_a_box_shows_with_its_tab_and_a_drag_is_one_step_that_esc_cancels(viewer):
    assert viewer.ask(shown) == []
    viewer.show_section("Tracking")
    start = knob(viewer, "move")
    assert has_green(viewer.screenshot()[150:350, 450:])
    assert not has_green(viewer.ask(lambda app: app.show.compositor.picture_to_keep()))

    hold(viewer, start, start + 20, start + 40)
    assert viewer.ask(lambda app: app.show.tracking.zone) != ZONE
    viewer.press("Escape")
    viewer.move(*start + 60)
    let_go(viewer)
    assert viewer.ask(lambda app: (app.show.tracking.zone, app.show.history.undo_name)) == (ZONE, None)

    hold(viewer, start, start + 20, start - 10, start + 40)
    let_go(viewer)
    assert knob(viewer, "move") == pytest.approx(start + 40, abs=0.5)
    assert viewer.ask(lambda app: (len(app.show.history.done), app.show.camera.as_setting())) == (1, "sensor")
    viewer.press("ctrl+z")
    viewer.until(lambda app: app.show.tracking.zone == ZONE)

    viewer.drag(screen_place(viewer, 0.05, 0.9), screen_place(viewer, 0.2, 0.9))
    viewer.until(lambda app: app.show.camera.yaw and app.show.tracking.zone == ZONE)
    viewer.press("F2")
    viewer.until(lambda app: shown(app) == ["logo", "tracking zone"])
    viewer.press("Tab")
    viewer.until(lambda app: shown(app) == [])
    assert not has_green(viewer.screenshot())


def test_a_logo_and_the_corner_pin_follow_the_mouse_and_a_keyed_place_gets_a_keyframe(viewer):
    viewer.show_section("Layers")
    viewer.drag(screen_place(viewer, 0.3, 0.3), screen_place(viewer, 0.505, 0.7))
    viewer.until(lambda app: app.settings.param["logo.x"] == 0.5)
    viewer.move(*screen_place(viewer, 0.1, 0.1))
    red, green = np.moveaxis(viewer.screenshot()[..., :2], 2, 0)
    rows, columns = np.nonzero((red > 240) & (green < 50))
    assert (np.median(columns), np.median(rows)) == pytest.approx(screen_place(viewer, 0.5, 0.7), abs=2)

    viewer.run("set-keyframe", "param.logo.x", 0.5)
    viewer.drag(screen_place(viewer, 0.5, 0.7), screen_place(viewer, 0.75, 0.7))
    viewer.until(lambda app: abs(app.show.cues.animate["param.logo.x"][0]["value"] - 0.75) < 0.005)

    viewer.run("set", "corner_pin", (0.1, 0.1, 0.9, 0.1, 0.9, 0.9, 0.1, 0.9))
    viewer.settle(2)
    viewer.drag(screen_place(viewer, 0.1, 0.1), screen_place(viewer, 0.2, 0.25))
    moved = viewer.until(lambda app: app.settings.corner_pin[0] != 0.1 and app.settings.corner_pin[:2])
    assert moved == pytest.approx((0.2, 0.25), abs=0.005)
