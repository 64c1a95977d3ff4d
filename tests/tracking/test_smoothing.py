import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from tests.tracking.acting import person, tracked

HAND = Joint.HAND_RIGHT


def hand(sets, field="positions"):
    return np.array([getattr(frames.players[0], field)[HAND] for frames in sets])


def test_a_real_wave_is_steadied_without_lag(data):
    with kinectviz.open(data / "skeleton-csv-labanotation" / "Ges01_wavehand.csv") as source:
        sets = list(source)
    times = np.array([frames.time for frames in sets])
    raw = np.array([frames.bodies[0].positions for frames in sets])
    smooth = np.array([frames.players[0].positions for frames in sets])

    def miss(delay):
        delayed = np.column_stack([np.interp(times - delay, times, axis) for axis in raw[:, HAND].T])
        return np.square(delayed - smooth[:, HAND]).sum()

    assert 0 < min(np.arange(0, 0.1, 0.0005), key=miss) <= 0.020
    for joint in (Joint.SPINE_BASE, Joint.SPINE_MID, Joint.SPINE_SHOULDER):
        before, after = (np.linalg.norm(np.diff(track[:, joint], 2, axis=0)) for track in (raw, smooth))
        assert before / after >= 1.8


@pytest.mark.parametrize("rate", [15, 30, 120])
@pytest.mark.parametrize("smoothing", [True, False])
def test_velocity_is_in_meters_a_second_at_any_rate(rate, smoothing):
    sets = tracked([person(right=(0.8 * n / rate, 0, 0)) for n in range(rate + 1)], rate, smoothing=smoothing)
    assert hand(sets, "velocities")[-1] == pytest.approx((0.8, 0, 0), abs=0.01)
    lag = (0.8 - hand(sets)[-1, 0]) / 0.8
    assert 0.005 < lag < 0.04 if smoothing else abs(lag) < 1e-6


def test_an_inferred_hand_is_not_flung_away_or_back():
    still, guess = person(), person(right=(0.3, 0.6, 0), inferred=[HAND])
    sets = tracked([still, still, *[guess] * 3, *[still] * 30])
    speeds = np.linalg.norm(np.diff(hand(sets), axis=0), axis=1) * 30
    assert speeds[:4].max() < 1.501
    assert max(speeds.max(), np.abs(hand(sets, "velocities")).max()) < 3.001
    assert hand(sets)[-1] == pytest.approx(still.positions[HAND], abs=0.002)


def test_a_hand_that_is_doubted_only_while_it_swings_fast_is_not_held_back():
    places = [(x, 0.4, -0.3) for x in 0.5 * np.cos(np.linspace(0, np.pi, 11))]
    sure = tracked([person(right=place) for place in places])
    doubted = tracked([person(right=place, inferred=[HAND] * (3 <= n <= 8)) for n, place in enumerate(places)])
    assert np.abs(hand(sure, "velocities")).max() > 4
    assert np.array_equal(hand(doubted), hand(sure))
    assert doubted[5].bodies[0].tracking[HAND] < doubted[5].players[0].tracking[HAND]


def test_without_smoothing_positions_are_raw_but_a_guess_is_still_slow():
    guess = person(right=(0.3, 0.6, 0), inferred=[HAND])
    sets = tracked([person(), guess], smoothing=False)
    assert (sets[1].players[0].positions == guess.positions).all()
    assert np.abs(hand(sets, "velocities")).max() <= 1.501


@pytest.mark.parametrize("between", [[], [person(missing=[HAND])]])
def test_a_joint_that_leaps_or_comes_back_starts_at_rest(between):
    sets = tracked([person(), *between, person(right=(0.3, 0.9, 0))])
    assert hand(sets)[-1] == pytest.approx((0.3, 0.9, 2))
    assert not hand(sets, "velocities").any()
    assert np.isnan(hand(sets)[1]).all() == bool(between)


def test_a_players_arrays_cannot_be_written():
    for frames in tracked([person(), person()]):
        assert not frames.players[0].positions.flags.writeable
        assert not frames.players[0].velocities.flags.writeable
