"""The streams agree with each other and with the calibration."""

import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from tests.drivers.demo.landmarks import ONE_METER_ENDS


@pytest.fixture(scope="module")
def source():
    with kinectviz.open("demo", streams="depth,color,bodies,body_index,infrared") as opened:
        yield opened


def at(image, pixels):
    columns, rows = np.rint(pixels).astype(int).T
    return image[rows, columns]


def test_the_streams_are_a_kinect_v2s(source):
    frames = source[0]
    assert frames.depth.millimeters.shape == frames.body_index.shape == frames.infrared.shape == (424, 512)
    assert (frames.color.width, frames.color.height, frames.color.pixel_format.name) == (1920, 1080, "yuy2")
    assert frames.color.time - frames.depth.time == pytest.approx(0.00625)
    assert frames.color.arrived - frames.depth.arrived == pytest.approx(0.008)


@pytest.mark.parametrize("number", [0, 100, 215, 310, 470])
def test_joints_lie_just_inside_their_own_body(source, number):
    frames = source[number]
    for body in frames.bodies:
        pixels = frames.calibration.project_to_depth(body.positions)
        assert (at(frames.body_index, pixels) == body.index).mean() >= 0.85
        trunk = [Joint.SPINE_BASE, Joint.SPINE_MID, Joint.HEAD, Joint.KNEE_LEFT, Joint.KNEE_RIGHT]
        inside = body.positions[trunk, 2] - at(frames.depth.millimeters, pixels[trunk]) / 1000
        assert 0.04 < np.median(inside) < 0.14


def test_color_is_in_register_with_depth_and_body_index(source):
    frames = source[0]
    red, green, _ = np.moveaxis(frames.point_colors().astype(int), -1, 0)
    heights = frames.points() @ frames.floor[:3] + frames.floor[3]
    sweater = (frames.body_index == 0) & (heights > 1.0) & (heights < 1.4)
    assert sweater.sum() > 2000
    assert (red > 1.7 * green)[sweater].mean() > 0.96


def test_the_floor_plane_is_the_floor_and_the_sensor_is_tilted(source):
    frames = source[0]
    heights = frames.points()[380:, 150:350] @ frames.floor[:3] + frames.floor[3]
    assert np.nanmax(np.abs(heights)) < 0.015
    assert 1 < np.degrees(np.arccos(frames.floor[1])) < 8


def test_the_known_meter_measures_a_meter_in_the_cloud(source):
    frames = source[0]
    ends = at(frames.points(), frames.calibration.project_to_depth(ONE_METER_ENDS))
    assert np.linalg.norm(np.diff(ONE_METER_ENDS, axis=0)) == pytest.approx(1)
    assert ends == pytest.approx(ONE_METER_ENDS, abs=0.015)


def test_depth_has_noise_holes_and_flying_pixels(source):
    one, other = (source[number].depth.millimeters.astype(int) for number in (0, 1))
    wall = np.s_[90:110, 100:200]
    assert 1 < (one - other)[wall].std() < 8
    assert 0.01 < (one == 0).mean() < 0.1
    chest = one[150:200, 200:400]
    assert 0 < ((chest > 2900) & (chest < 4000)).sum() < 50


def test_color_has_no_noise(source):
    one, other = (source[number].color.planes[0] for number in (0, 1))
    assert (one != other).mean() < 0.08


def test_infrared_is_brighter_on_what_is_near(source):
    frames = source[0]
    assert np.median(frames.infrared[frames.body_index == 0]) > 2 * np.median(frames.infrared[90:110, 100:200])


def test_a_guest_on_the_edge_of_the_picture_is_drawn_there_alone(source):
    empty = source[0].color.planes[0]
    for number in range(60, 130, 5):
        frames = source[number]
        assert (frames.color.planes[0][:, -400:] == empty[:, -400:]).all()
        assert set(np.unique(frames.body_index)) == {255, *(body.index for body in frames.bodies)}
