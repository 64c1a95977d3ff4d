import numpy as np
import pytest

import kinectviz
from kinectviz import Calibration, FrameSet, Renderer
from tests.render.scenes import BARE, SIZE, drawn, room


def cleaned(*sets, **settings):
    with Renderer(size=SIZE, **settings) as renderer:
        for frames in sets:
            renderer.draw(frames)
        return renderer._compositor.cleaned_depth(sets[-1]).astype(int)


def noisy_step(seed=0):
    truth = np.where(np.arange(320) < 160, 1500, 2500) + np.zeros((240, 1), int)
    return truth, truth + np.rint(np.random.default_rng(seed).normal(0, 4, truth.shape)).astype(int)


def in_mid_air(depth):
    """Pixels more than 5 cm from both of their neighbors in a row or a column, and between them."""
    depth, found = depth.astype(int), np.zeros(depth.shape, bool)
    for axis in (0, 1):
        before, after = np.roll(depth, 1, axis), np.roll(depth, -1, axis)
        low, high = np.minimum(before, after), np.maximum(before, after)
        found |= (low > 0) & (depth > low + 50) & (depth < high - 50) & (depth < 2500)
    return found


@pytest.mark.parametrize("number", [0, 1])
def test_flying_pixels_go_and_nine_tenths_of_a_real_frame_stay(data, number):
    with kinectviz.open(data / "kinect2-chessboard") as source:
        frames = source[number]
    before, after = frames.depth.millimeters.copy(), cleaned(frames, remove_flying=True)
    streaks = in_mid_air(before)
    assert streaks.sum() > 50
    assert (after[streaks] > 0).mean() < 0.03
    assert (after > 0).sum() >= 0.9 * (before > 0).sum()
    assert (after == before)[after > 0].all()
    assert (frames.depth.millimeters == before).all()


def test_flying_pixels_go_and_the_edge_itself_stays():
    _, depth = noisy_step()
    depth[:, 160] = np.random.default_rng(1).integers(1600, 2400, 240)
    assert (cleaned(room(depth), remove_flying=True) > 0).tolist() == [
        [column != 160 for column in range(320)]
    ] * 240


def test_surface_smoothing_halves_noise_and_keeps_the_edge():
    truth, depth = noisy_step()
    error = cleaned(room(depth), smooth_surface=True) - truth
    assert error.std() < 2
    assert np.abs(error).max() < 20


def test_smoothing_in_time_steadies_what_is_still_and_lets_motion_through():
    sets = [room(noisy_step(n)[1], time=n / 30) for n in range(20)]
    truth = noisy_step()[0]
    assert (cleaned(*sets, smooth_time=0.8) - truth).std() < 2.2
    assert (cleaned(*sets, room(1000, time=20 / 30), smooth_time=0.8) == 1000).all()


def test_small_holes_are_filled_but_not_large_ones_nor_those_on_an_edge():
    depth, _ = noisy_step()
    depth[20:23, 20:23] = depth[100:120, 40:60] = depth[:, 159:161] = 0
    filled = cleaned(room(depth), fill_holes=True)
    depth[20:23, 20:23] = 1500
    assert (filled == depth).all()


def test_the_clip_box_keeps_exactly_the_points_inside():
    frames = room(noisy_step()[1])
    x, y, z = np.moveaxis(frames.points(), 2, 0)
    inside = (x > -0.5001) & (x < 0.3001) & (y > 0.1001) & (z < 2)
    assert ((cleaned(frames, clip_box=(0.3001, -0.5001, 0.1001, 9, 0, 2)) > 0) == inside).all()


@pytest.mark.parametrize("baseline", [0.1, -0.1])
def test_foreground_color_does_not_bleed_onto_what_it_hides(baseline):
    depth, pose, lens = np.full((240, 320), 4000), np.eye(4), room().calibration.depth
    depth[:, 140:180], pose[0, 3] = 1000, baseline
    shift = round(240 * baseline)
    color = np.full((240, 320, 3), (0, 0, 255))
    color[:, 140 + shift : 180 + shift] = (255, 0, 0)
    frames = FrameSet.from_arrays(depth, color, calibration=Calibration(lens, lens, pose))
    bled, clean = (drawn(frames, remove_bleed=removed, **BARE)[120] for removed in (False, True))
    assert (bled[:, 0] == 255).sum() == 40 + 18
    assert np.flatnonzero(clean[:, 0] == 255).tolist() == list(range(140, 180))
    assert (clean[:, 2] == 255).sum() >= (bled[:, 2] == 255).sum() - 5
