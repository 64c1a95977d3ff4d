import numpy as np
import pytest

from kinectviz import KinectVizError, Renderer
from kinectviz.render.camera import fov_at, pose_at
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import read_config, save_config
from tests.render.scenes import BARE, SIZE, center_of, drawn, lit, room


def keyframes(*yaws, **more):
    return RenderSettings(
        keyframes=[{"time": t, "camera": (yaw, 0, 2, 0, 0, 2), **more} for t, yaw in yaws]
    ).keyframes


def yaw_at(path, seconds):
    return pose_at(path, seconds, tuple)[0]


def patch(**more):
    """At 30 pixels right of the middle."""
    depth = np.zeros(SIZE[::-1], int)
    depth[115:125, 185:195] = 2000
    return room(depth, **more)


@pytest.mark.parametrize(
    ("ease", "share"),
    [("linear", 0.25), ("in", 0.0625), ("out", 0.4375), ("in-out", 0.15625), ("smooth", 0.15625), ("hold", 0)],
)
def test_each_easing_goes_its_own_way_and_the_ends_are_held(ease, share):
    path = keyframes((1, 0), (3, 360), ease=ease)
    assert [yaw_at(path, t) for t in (0, 1, 1.5, 3, 9)] == pytest.approx([0, 0, 360 * share, 360, 360])


def test_a_smooth_path_neither_stops_at_a_keyframe_nor_overshoots_one():
    path = keyframes((0, 0), (1, 10), (1.5, 80), (4, 82), (5, 20))
    yaws = np.array([yaw_at(path, t / 100) for t in range(501)])
    assert yaws[[100, 150, 400]] == pytest.approx([10, 80, 82])
    assert (np.diff(yaws[:401]) > 0).all()
    before, after = ((yaw_at(path, 1 + t) - 10) / t for t in (-0.003, 0.003))
    assert before == pytest.approx(after, rel=0.2)


def test_distance_changes_by_ratio_and_the_field_of_view_by_those_that_have_one():
    path = RenderSettings(keyframes="2:0,0,4,0,0,0:linear:60;0:0,0,1,0,0,0:linear:20;5:top").keyframes
    assert (pose_at(path, 1, tuple)[2], fov_at(path, 1), fov_at(path, 4)) == pytest.approx((2, 40, 60))


@pytest.mark.parametrize("fov", [20, 90])
def test_the_field_of_view_is_from_top_to_bottom(fov):
    focal = SIZE[1] / 2 / np.tan(np.radians(fov / 2))
    assert center_of(lit(drawn(patch(), fov=fov, **BARE))) == pytest.approx([159.5 + focal / 8, 119.5], abs=0.8)


def test_the_camera_follows_from_the_first_set_and_is_free_while_time_stands():
    path = "0:sensor:linear:53.13;2:side:linear:30"
    with Renderer(size=SIZE, keyframes=path, **BARE) as renderer:
        renderer.draw(patch(time=100))
        assert (lit(renderer.read()) == lit(drawn(patch(), **BARE))).all()
        renderer.draw(halfway := patch(time=101, index=30))
        assert renderer.camera.yaw == pytest.approx(45)
        assert (renderer.read() == drawn(patch(), camera=renderer.camera.pose, fov=41.565, **BARE)).all()
        renderer.camera.yaw = 7
        renderer.draw(halfway)
        assert renderer.camera.yaw == 7
        renderer.draw(patch(time=102, index=60))
        assert renderer.camera.yaw == pytest.approx(90)


def test_keyframes_and_bones_come_back_from_a_settings_file(tmp_path):
    path, bones = tmp_path / "a.toml", {"leftHand": 'hand "L"'}
    for values in (
        {"keyframes": keyframes((0, 1), (2, 5), fov=40)},
        {"keyframes": keyframes((1, 2)), "bones": bones, "dim": 0.5},
    ):
        save_config(path, values, RenderSettings.declarations())
        assert read_config(path) == values


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        ("1:top;1:side", "two at 1 s"),
        ("1", "needs both"),
        ("1:top:bouncy", "number 1: ease"),
        ([{"time": 1, "camera": "top", "easing": "in"}], "'ease'"),
        ([{"time": -1, "camera": "top"}], "time must be"),
        ([3], "must be a table"),
        ({"time": 1}, "must be a list"),
    ],
)
def test_a_wrong_keyframe_is_named(given, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        RenderSettings(keyframes=given)
