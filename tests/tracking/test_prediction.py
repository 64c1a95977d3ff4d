from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Joint, Renderer, Tracker
from kinectviz.model.blobs import Blob
from kinectviz.model.hands import Hand

DELAY = 0.1
POSE = np.random.default_rng(0).uniform(-0.4, 0.4, (25, 3)) + np.array([0, 0, 2.5])


def tracked(shifts, **options):
    """The sets of a body that is shifted sideways by these meters, 30 times a second."""
    tracker = Tracker(**options)
    bodies = [Body(1, POSE + np.array([shift, 0, 0])) for shift in shifts]
    return [tracker.track(FrameSet.from_arrays(bodies=[body], time=at / 30)) for at, body in enumerate(bodies)]


def shifts_of(sets):
    return np.array([frames.players[0].positions[0, 0] - POSE[0, 0] for frames in sets])


def test_a_steady_movement_is_shown_where_it_will_be():
    sets = tracked(np.arange(30) / 30, predict=DELAY)
    assert shifts_of(sets)[-1] == pytest.approx(29 / 30 + DELAY, abs=0.002)
    assert sets[-1].bodies[0].positions[0, 0] - POSE[0, 0] == pytest.approx(29 / 30)
    with Renderer(size=(64, 48)) as renderer:
        renderer.draw(sets[-1])
        assert np.array_equal(renderer._compositor.people[0].positions, sets[-1].players[0].positions)


@pytest.mark.parametrize("shifts", [np.random.default_rng(1).normal(0, 0.01, 300), [0] * 9 + [0.25] + [0] * 9])
def test_noise_and_a_leap_are_not_flung(shifts):
    assert np.abs(shifts_of(tracked(shifts, predict=DELAY))).max() <= np.abs(shifts).max()


def test_hands_and_blobs_are_moved_ahead_too():
    tracker = Tracker(predict=DELAY)
    for at in range(30):
        step = np.array([at / 30, 0, 0], np.float32)
        hand = Hand(1, POSE[:21].astype(np.float32) + step, "left", 0.0)
        blob = Blob(1, step + 2, step[:2], 1.7, 0.2, np.array([1, 0]))
        frames = FrameSet.from_arrays(bodies=[], time=at / 30)
        frames = tracker.track(replace(frames, found_hands=(hand,), found_blobs=(blob,)))
    assert frames.found_hands[0].points - hand.points == pytest.approx(np.tile([DELAY, 0, 0], (21, 1)), abs=0.002)
    assert frames.found_blobs[0].top - blob.top == pytest.approx((DELAY, 0, 0), abs=0.002)
    assert frames.found_blobs[0].floor_position - blob.floor_position == pytest.approx((DELAY, 0), abs=0.002)


def test_a_real_wave_is_nearer_to_its_future_and_analysis_gets_what_was_measured(data):
    errors, measured = [], []
    for predict in (0, DELAY):
        with kinectviz.open(data / "skeleton-csv-labanotation/Ges01_wavehand.csv", predict=predict) as source:
            sets = [frames for frames in source if frames.players]
            staged = source._pipeline.excerpt().instants(staged=True)
            measured.append([player.positions for frames in staged for player in frames.players])
        times = np.array([frames.time for frames in sets])
        raw = np.array([frames.bodies[0].positions[Joint.HAND_RIGHT] for frames in sets])
        later = np.transpose([np.interp(times + DELAY, times, axis) for axis in raw.T])
        shown = np.array([frames.players[0].positions[Joint.HAND_RIGHT] for frames in sets])
        errors.append(np.linalg.norm(shown - later, axis=1).mean())
    assert errors[1] < 0.7 * errors[0]
    assert np.array_equal(*measured)
