from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Body, FrameSet, HandState, Joint, Tracking
from kinectviz.model.frames import Stream
from kinectviz.model.usual_calibration import V2_COLOR
from kinectviz.render.colormaps import PERSON_COLORS
from tests.render.scenes import BARE, center_of, difference, drawn, lit, lone_hand, pixel_of, room

# The first, middle and last entries of the published tables.
PUBLISHED = {
    "turbo": [(48, 18, 59), (164, 252, 60), (122, 4, 3)],
    "viridis": [(68, 1, 84), (33, 145, 140), (253, 231, 37)],
    "gray": [(24, 24, 24), (140, 140, 140), (255, 255, 255)],
}


@pytest.mark.parametrize("colormap", PUBLISHED)
def test_depth_is_drawn_pixel_for_pixel_in_its_colormap_and_no_reading_is_black(colormap):
    kinds = np.random.default_rng(0).integers(0, 6, (240, 320))
    depth = np.array([0, 400, 1000, 2004, 3000, 60_000])[kinds]
    near, middle, far = PUBLISHED[colormap]
    expected = np.array([(0, 0, 0), near, near, middle, far, far])[kinds]
    assert difference(drawn(room(depth), view="depth", colormap=colormap, near=1, far=3), expected).max() <= 1


def test_an_image_is_fitted_without_stretching():
    picture = drawn(room(), view="depth", size=(400, 150), background="000040", legend=False)
    assert np.flatnonzero((picture[75] != (0, 0, 64)).any(axis=1)).tolist() == list(range(100, 300))


def test_the_legend_shows_the_whole_colormap_and_follows_the_range():
    frames = room(0)
    pictures = [drawn(frames, view="depth", size=(640, 480), near=1, far=far) for far in (3, 9)]
    for color in PUBLISHED["turbo"]:
        assert difference(pictures[0], np.array(color)).min() <= 6
    assert difference(*pictures).any()
    assert not pictures[0][100:].any()
    assert not drawn(frames, view="depth", size=(640, 480), legend=False).any()


def test_a_scene_outside_the_default_range_gets_a_range_of_its_own():
    close = room(np.linspace(200, 350, 320).astype(int))
    assert len(np.unique(drawn(close, view="depth")[100], axis=0)) > 100
    assert len(np.unique(drawn(close, view="depth", near=0.5, far=4)[100], axis=0)) == 1


def test_split_shows_each_stream_in_its_own_pane():
    frames = room(2000, np.full((240, 320, 3), (10, 20, 250)), infrared=np.full((240, 320), 900))
    picture = drawn(frames, view="split", size=(500, 450), near=2, **BARE)
    assert [tuple(picture[row, 400]) for row in (75, 225, 375)] == [(48, 18, 59), (10, 20, 250), (255, 255, 255)]
    assert tuple(picture[225, 150]) == (10, 20, 250)


@pytest.mark.parametrize("view", ["cloud", "depth", "color", "infrared"])
def test_joints_are_in_register_in_every_view(demo_frames, view):
    x, y, z = point = (-0.9, 0.5, 1.6)
    positions = np.full((25, 3), np.nan)
    positions[Joint.HEAD] = point
    alone = FrameSet.from_arrays(bodies=[positions])
    frames = replace(
        demo_frames, parts={**demo_frames.parts, Stream.BODIES: alone.parts[Stream.BODIES]}, players=alone.players
    )
    q = (x * x + y * y) / (z * z)
    bend = 1 if view == "cloud" else 1 + 0.0923 * q - 0.2668 * q**2 + 0.0902 * q**3
    size, expected = (512, 424), (255.5 + 365.15 * bend * x / z, 211.1 - 365.15 * bend * y / z)
    if view == "color":
        size, expected = (1920, 1080), (959.5 + V2_COLOR.fx * (x + 0.052) / z, 539.5 - V2_COLOR.fy * y / z)
    picture = drawn(frames, view=view, size=size, dim=1)
    assert center_of(picture[..., 2]) == pytest.approx(expected, abs=0.2)


def arm(elbow=Tracking.TRACKED, lacks_elbow=False):
    positions, tracking = np.full((25, 3), np.nan), np.full(25, Tracking.TRACKED)
    positions[[Joint.SHOULDER_RIGHT, Joint.WRIST_RIGHT]] = (-0.8, 0, 2), (0.8, 0.1, 2)
    positions[Joint.ELBOW_RIGHT], tracking[Joint.ELBOW_RIGHT] = np.nan if lacks_elbow else (0, -0.6, 2), elbow
    return drawn(room(0, bodies=[Body(1, positions, tracking=tracking)]), size=(1280, 960)).max(axis=2)


def brightest_near(picture, point):
    column, row = np.rint(pixel_of(point) * 4 + 1.5).astype(int)
    return picture[row - 1 : row + 2, column - 1 : column + 2].max()


def test_bones_are_thick_smooth_dimmed_when_inferred_and_absent_when_untracked():
    upper_arm, shortcut = (-0.4, -0.3, 2), (0, 0.05, 2)
    tracked = arm()
    assert brightest_near(tracked, upper_arm) == 255
    across = tracked[:, 448]
    assert (across == 255).sum() >= 4
    assert ((across > 0) & (across < 255)).any()
    assert 60 < brightest_near(arm(Tracking.INFERRED), upper_arm) < 160
    untracked = arm(Tracking.NOT_TRACKED)
    assert brightest_near(untracked, upper_arm) == brightest_near(untracked, shortcut) == 0
    assert brightest_near(arm(lacks_elbow=True), shortcut) == 255


def test_six_people_have_six_colors():
    bodies = [lone_hand((x, 0.6, 2), id=number) for number, x in enumerate(np.linspace(-1, 1, 6))]
    picture = drawn(room(0, bodies=bodies), size=(1280, 960))
    for color in PERSON_COLORS:
        assert (difference(picture, np.rint(np.multiply(color, 255))) <= 1).sum() > 500


@pytest.mark.parametrize(("state", "channel"), [(HandState.CLOSED, 0), (HandState.OPEN, 1), (HandState.LASSO, 2)])
def test_hand_states_have_their_colors(state, channel):
    pictures = [
        drawn(room(0, bodies=[lone_hand((0, 0.5, 2), each)]), size=(1280, 960))
        for each in (state, HandState.UNKNOWN)
    ]
    assert pictures[0][difference(*pictures) > 100].mean(axis=0).argmax() == channel


@pytest.mark.parametrize("view", ["cloud", "depth"])
def test_the_avatar_covers_the_joints_and_stays_on_the_person(demo_frames, view):
    settings = {"view": view, "size": (512, 424), "dim": 1, "skeleton": False}
    covered = lit(drawn(demo_frames, avatar=True, **settings))
    joints = [Joint.HEAD, Joint.ELBOW_LEFT, Joint.ELBOW_RIGHT, Joint.HAND_RIGHT, Joint.KNEE_LEFT, Joint.SPINE_MID]
    columns, rows = (
        np.rint(demo_frames.calibration.project_to_depth(demo_frames.players[0].positions[joints])).astype(int).T
    )
    assert covered[rows, columns].all()
    assert (demo_frames.body_index[covered] != 255).mean() > 0.75


def test_flips_turn_the_finished_picture(demo_frames):
    plain = drawn(demo_frames)
    assert difference(drawn(demo_frames, flip_x=True), plain[:, ::-1]).max() <= 1
    assert difference(drawn(demo_frames, flip_y=True), plain[::-1]).max() <= 1


def test_corner_pin_puts_the_corners_and_the_middle_where_a_projection_would():
    color = np.full((240, 320, 3), (0, 0, 255))
    color[116:124, 156:164], color[:12, :16] = (255, 0, 0), (0, 255, 0)
    picture = drawn(room(color=color), view="color", corner_pin=(0.25, 0.1, 0.75, 0.1, 1, 0.9, 0, 0.9))
    assert lit(picture, 127).mean() == pytest.approx(0.6, abs=0.005)
    # The diagonals of that trapezoid cross a third of the way down it.
    assert center_of(picture[..., 0]) == pytest.approx((159.5, 240 * (0.1 + 0.8 / 3) - 0.5), abs=0.5)
    assert center_of(picture[..., 1]) == pytest.approx((83, 26), abs=2)
