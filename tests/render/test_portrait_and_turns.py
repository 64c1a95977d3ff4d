from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Body, FrameSet, Renderer
from kinectviz.show.osc_out import OscOut
from kinectviz.viewer.measuring import Measuring, Placement
from tests.render.scenes import BARE, INTRINSICS, SIZE, center_of, difference, drawn, lit

PORTRAIT = (180, 320)
QUARTERS = {"right": -1, "half": 2, "left": 1}


def standing_at(*places, time=0.0, has_depth=True):
    """A set with a person at each x, 2 m away: a white block in the images, 160 of their 240 rows tall."""
    is_person = np.zeros(SIZE[::-1], bool)
    for x in places:
        column = round(160 + 120 * x)
        is_person[40:200, column - 15 : column + 15] = True
    return FrameSet.from_arrays(
        is_person * 2000 if has_depth else None,
        np.dstack([is_person * np.uint8(255)] * 3),
        bodies=[Body(id, np.tile([x, 0, 2], (25, 1))) for id, x in enumerate(places, 1)],
        intrinsics=INTRINSICS,
        mirrored=True,
        time=time,
        index=round(time * 30),
    )


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("view", "has_depth"), [("cloud", True), ("depth", True), ("color", True), (None, False)])
def test_a_portrait_fills_its_height_with_the_image_and_finds_the_person(view, has_depth, mirror):
    chosen = {"view": view} if view else {}
    with Renderer(size=PORTRAIT, mirror=mirror, **chosen, **BARE) as renderer:
        renderer.draw(standing_at(0.7, has_depth=has_depth))
        person = lit(renderer.read(), 100)
        assert renderer._compositor.panes[0].project([0.7, 0, 2]) == pytest.approx((90, 160), abs=0.01)
    assert person.any(axis=1).mean() == pytest.approx(160 / 240, abs=0.01)
    assert center_of(person) == pytest.approx((89.5, 159.5), abs=0.6)


@pytest.mark.parametrize("view", ["cloud", "depth", "color"])
def test_an_effects_mask_lies_on_the_cropped_person(view, gpu_path, tmp_path):
    (effect := tmp_path / "mask.glsl").write_text("vec4 paint(vec2 uv) { return vec4(vec3(mask_at(uv)), 1.0); }")
    frames = standing_at(1.1)  # so near the image's edge that the picture cannot center them
    index = FrameSet.from_arrays(body_index=np.where(frames.depth.millimeters, 0, 255).astype(np.uint8))
    frames = replace(frames, parts={**frames.parts, **index.parts})
    settings = {"size": PORTRAIT, "view": view, "gpu_path": gpu_path, **BARE}
    for picture in (drawn(frames, **settings), drawn(frames, effect=effect, **settings)):
        assert center_of(lit(picture, 100))[0] == pytest.approx(179.5 - 28 * 4 / 3, abs=0.7)


def test_without_crop_a_portrait_shows_the_whole_image():
    person = lit(drawn(standing_at(0.7), size=PORTRAIT, crop=False, view="depth", **BARE))
    assert person.any(axis=1).sum() == 160 * 180 / 320


def test_the_crop_holds_still_for_a_sway_glides_after_a_step_and_ignores_a_far_newcomer():
    with Renderer(size=PORTRAIT, view="depth") as renderer:
        shifts = []
        for at, places in enumerate([(0,), (0.08,), (-0.08,), (0, -1.1), *[(0.6, -1.1)] * 50]):
            renderer.draw(standing_at(*places, time=at / 30))
            shifts.append(renderer._compositor.panes[0].shift * 320)
    assert shifts[:4] == pytest.approx([0] * 4)
    assert 0 <= np.diff(shifts[3:]).min() < np.diff(shifts).max() < 10
    assert shifts[-1] == pytest.approx(0.6 * 160 - 18, abs=1)


@pytest.mark.parametrize("turn", QUARTERS)
@pytest.mark.parametrize("more", [{}, {"flip_x": True}, {"resolution": 0.5, "flip_y": True}])
def test_a_turned_picture_is_the_upright_one_turned(demo_frames, turn, more):
    upright = drawn(demo_frames, size=(320, 180) if turn == "half" else PORTRAIT, **more)
    turned = drawn(demo_frames, size=(320, 180), turn=turn, **more)
    assert difference(turned, np.rot90(upright, QUARTERS[turn])).max() <= 1


@pytest.mark.parametrize("view", ["cloud", "depth"])
def test_the_pinned_corners_are_the_screens_and_the_mouse_goes_through_them(view):
    frames = standing_at(1.1)
    left_half = (0, 0, 0.5, 0, 0.5, 1, 0, 1)
    with Renderer(size=(320, 180), view=view, turn="right", corner_pin=left_half, **BARE) as renderer:
        renderer.draw(frames)
        column, row = center_of(lit(renderer.read(), 100))
        assert (column, row) == pytest.approx((79.5, 179.5 - 28 * 4 / 3), abs=0.7)
        measuring = Measuring(renderer._compositor)
        measuring.placement = Placement((0, 0, 320, 180), (320, 180))
        point = measuring.point_at(frames, (column + 0.5, 179.5 - row))
        assert point == pytest.approx((1.1, 0, 2), abs=0.01)
        in_window = next(measuring.project_to_window(point[None]))[0]
        assert in_window == pytest.approx((column + 0.5, 179.5 - row), abs=1e-3)


def test_osc_places_a_joint_where_the_turned_picture_shows_it():
    frames = standing_at(1.1)
    with Renderer(size=(320, 180), turn="left", flip_x=True, **BARE) as renderer:
        renderer.draw(frames)
        osc = OscOut(None)
        osc.see_picture(renderer._compositor, (320, 180))
        place = osc._on_picture(frames, np.array([[1.1, 0, 2]]))[0]
        assert place * (320, 180) - 0.5 == pytest.approx(center_of(lit(renderer.read(), 100)), abs=0.7)
