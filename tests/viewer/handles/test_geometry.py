"""Drags handles without a window, and checks where things end by numbers."""

import numpy as np
import pytest

import kinectviz
from kinectviz.model.poses import matrix_of
from kinectviz.viewer.handles.boxes import clip_box, tracking_zone
from kinectviz.viewer.handles.corner_pin import corner_pin
from kinectviz.viewer.handles.floor_zones import floor_zones
from kinectviz.viewer.handles.frusta import projector, sensors
from kinectviz.viewer.handles.rectangles import content_layers, regions
from kinectviz.viewer.handles.sight import knobs_of
from kinectviz.viewer.handles.surfaces import surface
from tests.support import ROOT
from tests.viewer.handles.conftest import AREA

ROOM = """
zone = [-0.8, 0.9, -0.7, 0.6, 2, 3.4]
surface = [-0.8, -0.9, 3.6,  0.8, -0.9, 3.6,  0.8, -0.9, 2.4,  -0.8, -0.9, 2.4]
[projector]
pose = [0.3, 0.2, 0, -6, 3, 0]
size = [1920, 1080]
focal = [1100, 1100]
center = [959.5, 600]
[zones.door]
x = [-0.5, 0.6]
z = [2.2, 3.2]
"""
ZONE = (-0.8, 0.9, -0.7, 0.6, 2, 3.4)
LOGO = 'effect = "logo.png"\n[param]\nx = 0.3\ny = 0.3\nsize = 0.25\n'
ASIDE = (35, 25, 6, 0, 0.9, 2)
PIN = (0.1, 0.05, 0.95, 0.15, 0.85, 0.95, 0.02, 0.8)
VIEWS = [
    {"camera": "sensor"},
    {"camera": ASIDE, "mirror": True},
    {"camera": "top", "flip_x": True, "corner_pin": PIN},
    {"camera": "side", "turn": "right", "flip_y": True},
    {"camera": "above"},
    {"camera": "projector", "turn": "half"},
    {"camera": "sensor", "view": "depth", "mirror": True},
    {"camera": "sensor", "view": "color", "turn": "left", "corner_pin": PIN},
    {"camera": ASIDE, "view": "split"},
]
WARPS = [{}, {"mirror": True, "flip_x": True}, {"turn": "right", "flip_y": True}, {"view": "split"}]


def numbers_of(desk):
    return desk.sight.gizmo.corners()


@pytest.mark.parametrize("flags", VIEWS, ids=str)
def test_each_handle_in_the_room_stays_under_the_cursor_and_is_one_step_to_undo(start_desk, flags):
    desk = start_desk(ROOM, tracking_zone, **flags)
    for kind in (tracking_zone, floor_zones, surface):
        desk.kinds = [kind]
        desk.draw()
        before, knobs = numbers_of(desk), desk.knobs()
        assert len(knobs) >= 3
        for knob in knobs:
            shift = np.array([0.13, -0.07])[: len(knob.axes)] @ knob.axes
            end = knob.sight.space.project(knob.point + shift)
            if len(knob.axes) == 1:  # off its line, a handle takes the nearest place on it
                along = (knob.axes @ knob.sight.space.slopes(knob.point + shift))[0]
                end += 9 * along[::-1] * (1, -1) / np.linalg.norm(along)
            desk.press(knob.place)
            desk.move(np.add(knob.place, 20))
            desk.move(end)
            assert desk.dragging.drag.point == pytest.approx(knob.point + shift, abs=5e-4)
            desk.release()
            moves = numbers_of(desk) - before
            is_moved = np.linalg.norm(moves, axis=1) > 1e-6
            assert is_moved.all() == (knob.handle.name == "move")
            assert np.abs(moves[is_moved] - shift).max() < 1.5e-3
            desk.run("undo")
            desk.draw()
            assert numbers_of(desk) == pytest.approx(before)
    assert not desk.show.history.done


def test_an_outline_lies_on_the_pixels_that_the_picture_has_for_it(start_desk):
    flags = {"cloud": True, "lighting": False, "background": "#0000ff", "flip_x": True, "corner_pin": PIN}
    wall = kinectviz.FrameSet.from_arrays(np.full((240, 320), 3000, np.uint16))
    text = 'clip-box = [-0.5, 0.9, -0.2, 0.6, 2.98, 3.02]\ncolormap = "gray"'
    desk = start_desk(text, clip_box, source=[wall], mirror=True, **flags)
    rows, columns = np.nonzero(desk.show.compositor.finishing.read()[::-1, :, 0] > 3)
    drawn = desk.measuring.placement.to_window(np.column_stack([columns, rows]) + 0.5)
    lines = desk.sight.lines.reshape(-1, 2)
    assert drawn.min(axis=0) == pytest.approx(lines.min(axis=0), abs=5)
    assert drawn.max(axis=0) == pytest.approx(lines.max(axis=0), abs=5)


def test_a_box_around_the_eye_is_cut_to_the_picture_and_can_still_be_grabbed(start_desk):
    for view in ("cloud", "depth", "color"):
        desk = start_desk("zone = [3, -3, -1, 3, -2, 9]", tracking_zone, view=view)
        places = desk.sight.lines.reshape(-1, 2) - AREA[:2]
        assert ((places > -3) & (places < np.add(AREA[2:], 3))).all()
        assert {"move", "bottom", "far face"} <= {knob.handle.name for knob in desk.knobs()}


def test_a_face_stops_short_of_the_opposite_one_and_a_zone_short_of_the_horizon(start_desk):
    desk = start_desk(ROOM, tracking_zone, camera="sensor")
    x, y = desk.knob("top").place
    desk.drag((x, y), (x, y - 400))
    assert desk.show.tracking.zone[2:4] == pytest.approx((-0.7, -0.68), abs=0.002)
    desk.kinds = [floor_zones]
    desk.draw()
    x, y = desk.knob("move").place
    desk.drag((x, y), (x, y + 400))
    near, far = desk.show.mixer.cue_sheet.tables["zones"]["door"].z
    assert 10 < near < 35
    assert far - near == pytest.approx(1, abs=0.002)


def test_knobs_of_two_things_in_one_place_do_not_cover_each_other(start_desk):
    desk = start_desk(f"zone = {list(ZONE)}\nclip-box = {list(ZONE)}", tracking_zone, clip_box, camera=ASIDE)
    knobs = knobs_of(desk.dragging.sights, desk.knob("move").place)
    assert len(knobs) == 14
    assert all(desk.dragging.grip_at(knob.place, knobs) is knob for knob in knobs)


def test_a_click_a_canceled_drag_and_a_drag_on_nothing_change_no_setting(start_desk):
    desk = start_desk(ROOM, tracking_zone, camera=ASIDE)
    desk.run("set", "dim", 0.5)
    place = desk.knob("move").place
    desk.drag(place, np.add(place, 1))
    desk.press(place)
    assert desk.dragging.cancel()
    desk.press(place)
    desk.move(np.add(place, 40))
    assert desk.show.tracking.zone != ZONE
    assert desk.dragging.cancel()
    desk.move(np.add(place, 80))
    desk.release()
    assert (desk.show.tracking.zone, desk.show.camera.pose) == (ZONE, ASIDE)
    assert (desk.show.history.undo_name, desk.show.history.redo_name) == ("change dim", None)
    desk.drag(place, np.add(place, 40), "right")
    desk.drag((310, 50), (350, 50))
    assert desk.show.tracking.zone == ZONE
    assert desk.show.camera.yaw != ASIDE[0]
    assert desk.show.camera.target != ASIDE[3:]


def test_a_zone_is_lit_while_someone_stands_in_it_and_keeps_a_side_without_limits(start_desk):
    desk = start_desk("[zones.all]\nz = [0.5, 6]\n[zones.none]\nx = [3, 4]", floor_zones, camera="top")
    assert [sight.gizmo.is_lit() for sight in desk.dragging.sights] == [True, False]
    floor = desk.show.shown.frames.floor
    assert numbers_of(desk) @ floor[:3] + floor[3] == pytest.approx(np.zeros(4), abs=1e-5)
    place = desk.knob("move").place
    desk.drag(place, np.add(place, 30))
    zone = desk.show.mixer.cue_sheet.tables["zones"]["all"]
    assert zone.x == (-np.inf, np.inf)
    assert zone.z[0] > 0.6


def test_a_found_surface_becomes_a_given_one_and_seen_from_above_only_on_release(start_desk):
    desk = start_desk("", surface, camera="above")
    found, knob = numbers_of(desk), desk.knob("top left corner")
    desk.press(knob.place)
    desk.move(np.add(knob.place, (50, -30)))
    assert desk.show.tracking.surface is None
    desk.release()
    given = np.reshape(desk.show.tracking.surface, (4, 3))
    assert given[1:] == pytest.approx(found[1:], abs=1e-4)
    assert knob.sight.space.project(given[0]) - knob.sight.space.project(found[0]) == pytest.approx(
        (50, -30), abs=0.1
    )


@pytest.mark.parametrize("kind", [projector, sensors])
def test_each_lever_of_a_frustum_changes_one_angle_and_points_at_the_cursor(start_desk, kind):
    source = str(ROOT / "examples/rig.toml") if kind is sensors else None
    desk = start_desk(ROOM, lambda show: list(kind(show))[-1:], source=source, camera=(20, 50, 9, 0, 0.9, 2))
    for name, angle in (("turn", 3), ("tilt", 4), ("roll", 5)):
        before, knob = desk.sight.gizmo.pose, desk.knob(name)
        aimed_at = knob.point + 0.2 * knob.axes[-1]
        desk.drag(knob.place, knob.sight.space.project(aimed_at))
        pose = desk.sight.gizmo.pose
        assert np.flatnonzero(np.subtract(pose, before)).tolist() == [angle]
        lever, wanted = desk.knob(name).point - pose[:3], aimed_at - pose[:3]
        assert lever / np.linalg.norm(lever) == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-3)
    end = np.add(desk.knob("move").place, (25, 12))
    desk.drag(desk.knob("move").place, end)
    stored = desk.show.pipeline.provenance.sensors["back"] if source else desk.show.settings.projector["pose"]
    assert desk.sight.space.project(matrix_of(stored)[:3, 3]) == pytest.approx(end, abs=0.2)
    assert len(desk.show.history.done) == 4


@pytest.mark.parametrize("flags", [*WARPS, {"corner_pin": PIN, "turn": "half"}], ids=str)
def test_a_layer_is_outlined_where_it_is_drawn_and_its_corner_follows_the_cursor(start_desk, flags):
    desk = start_desk(LOGO, content_layers, **flags)
    desk.run("set-parameters", {"logo.fit": "stretch"})
    desk.draw()
    for name in ("bottom right corner", "top left corner"):
        end = np.add(desk.knob(name).place, (23, -14))
        desk.drag(desk.knob(name).place, end)
        assert desk.knob(name).place == pytest.approx(end, abs=0.15)
    corners = desk.sight.space.project(numbers_of(desk))
    held = corners[0] * 0.7 + corners[2] * 0.3
    desk.drag(held, held + 33)
    corners = desk.sight.space.project(numbers_of(desk))
    assert corners[0] * 0.7 + corners[2] * 0.3 == pytest.approx(held + 33, abs=0.5)
    if "view" not in flags:  # the depth image beside the cloud has red of its own
        assert desk.red_box() == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=4)


@pytest.mark.parametrize("align", ["left", "center", "right"])
@pytest.mark.parametrize("words", ["HHHH", "HH HH HH HH HH HH"])
def test_text_grows_about_its_opposite_corner_and_keeps_its_lines(start_desk, align, words):
    text = (
        f'effect = "text"\n[param]\nwords = "{words}"\nalign = "{align}"\nwidth = 0.4\ny = 0.4\ncolor = "#ff0000"'
    )
    desk = start_desk(text, content_layers)
    fixed, start = (np.array(desk.knob(name).place) for name in ("top left corner", "bottom right corner"))
    end = fixed + (start - fixed) * 1.25
    desk.drag(start, end)
    assert desk.show.settings.param["text.size"] == pytest.approx(0.1, abs=0.003)
    assert desk.knob("top left corner").place == pytest.approx(fixed, abs=8)  # letters fall on whole pixels
    assert desk.knob("bottom right corner").place == pytest.approx(end, abs=8)
    assert desk.red_box()[::2] == pytest.approx((fixed[0], end[0]), abs=12)


def test_a_layer_snaps_to_the_center_and_the_edges_and_keeps_its_shape(start_desk):
    desk = start_desk(LOGO, content_layers)
    desk.drag(desk.window_place(0.3, 0.3), desk.window_place(0.504, 0.117))
    assert (desk.show.settings.param["logo.x"], desk.show.settings.param["logo.y"]) == (0.5, 0.1111)
    assert "logo.size" not in desk.show.settings.param
    corner = desk.knob("bottom right corner").place
    desk.drag(corner, np.add(corner, (296, -148)))
    left, bottom, right, top = desk.red_box()
    assert (bottom, top) == (AREA[1] + AREA[3] / 2, AREA[1] + AREA[3])
    assert right - left == pytest.approx(2 * (top - bottom), abs=3)


def test_a_corner_that_is_dragged_back_to_its_start_leaves_the_size_as_it_was(start_desk):
    desk = start_desk(LOGO, content_layers)
    corner = desk.knob("bottom right corner").place
    desk.press(corner)
    desk.move(np.add(corner, (40, -20)))
    desk.move(corner)
    desk.release()
    assert desk.show.settings.param["logo.size"] == (0.25, 0.25)


def test_a_backdrop_leaves_the_camera_to_a_drag_and_moves_by_its_knob(start_desk):
    desk = start_desk('effect = "logo.png"', content_layers)
    desk.drag(desk.window_place(0.3, 0.3), desk.window_place(0.4, 0.3))
    assert (desk.show.settings.param, desk.show.camera.yaw != 0) == ({}, True)
    desk.drag(desk.window_place(0.5, 0.5), desk.window_place(0.6, 0.5))
    assert desk.show.settings.param == {"logo.x": 0.6, "logo.y": 0.5}


@pytest.mark.parametrize("flags", WARPS, ids=str)
@pytest.mark.parametrize("size", ["0.3", "[0.2, 0.3]"])
def test_a_region_is_outlined_where_its_button_is_drawn(start_desk, flags, size):
    text = f'[regions.go]\nplace = [0.3, 0.3]\nsize = {size}\ncolor = "#ff0000"\nseconds = 0\n'
    desk = start_desk(text + '[triggers.a]\non = "dwell go"\ncount = "n"', regions, **flags)
    knob = desk.knobs()[0]
    end = knob.sight.space.project(knob.point + 4 * knob.axes.sum(axis=0))
    desk.drag(knob.place, end)
    assert desk.knobs()[0].place == pytest.approx(end, abs=0.2)
    middle = desk.sight.lines.mean(axis=(0, 1))
    desk.drag(middle, middle + 20)
    assert desk.sight.lines.mean(axis=(0, 1)) == pytest.approx(middle + 20, abs=0.2)
    places = desk.sight.lines.reshape(-1, 2)
    if "view" not in flags:
        assert desk.red_box() == pytest.approx([*places.min(axis=0), *places.max(axis=0)], abs=4)


def test_a_region_slides_along_the_edge_of_the_picture(start_desk):
    desk = start_desk("[regions.go]\nplace = [0.3, 0.3]", regions)
    desk.drag(desk.window_place(0.3, 0.3), desk.window_place(-0.2, 0.7))
    assert desk.show.mixer.cue_sheet.tables["regions"]["go"].place == pytest.approx((0, 0.7), abs=1e-3)


def test_the_corner_pin_stays_convex(start_desk):
    desk = start_desk("corner-pin = [0, 0, 1, 0, 1, 1, 0, 1]", corner_pin, turn="right")
    desk.drag(desk.window_place(1, 0), desk.window_place(0.9, 0.1))
    assert desk.show.settings.corner_pin == (0, 0, 0.9, 0.1, 1, 1, 0, 1)
    desk.drag(desk.window_place(0.9, 0.1), desk.window_place(0.1, 0.9))
    x, y = desk.show.settings.corner_pin[2:4]
    assert 0 < x - y < 0.01
