from itertools import pairwise

import numpy as np
import pytest

from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.render.dynamic_resolution import DynamicResolution
from kinectviz.show.effect_clock import EffectClock

PERIOD = SECOND // 30
WINDOW = 1280 * 720


def shown_at(hertz, arrivals, seconds=4, speed=1.0):
    """For each refresh, the newest set's time and the effects'."""
    clock, rows, newest = EffectClock(), [], None
    for now in range(0, seconds * SECOND, SECOND // hertz):
        if (number := max(n for n, at in arrivals.items() if at <= now)) != newest:
            clock.take(number * PERIOD, now)
            newest = number
        rows.append((number * PERIOD, clock.time_ns(now, PERIOD, speed, between_sets=True)))
    return np.array(rows).T


@pytest.mark.parametrize(("hertz", "speed"), [(60, 1), (75, 1), (144, 1), (60, 0.5)])
def test_effects_move_evenly_though_sets_come_unevenly_and_some_are_lost(hertz, speed):
    chance = np.random.default_rng(0)
    arrivals = {n: n * PERIOD / speed + chance.uniform(-6, 0) * MILLISECOND for n in range(130) if n % 20 != 19}
    sets, effects = shown_at(hertz, arrivals, speed=speed)
    assert np.abs(np.diff(effects) * hertz / SECOND / speed - 1).max() < 0.35
    assert 0 < np.median(sets - effects) < PERIOD


def test_effects_neither_go_back_nor_stop_for_good_when_a_source_stalls():
    _, effects = shown_at(60, {n: n * PERIOD for n in range(120) if not 30 <= n < 75})
    assert np.diff(effects).min() >= 0
    assert effects[140] - effects[80] == pytest.approx(SECOND, rel=0.1)
    assert effects[-1] == pytest.approx(4 * SECOND - PERIOD, abs=PERIOD)


def test_a_paused_take_holds_its_effects_and_a_seek_moves_them_at_once():
    clock = EffectClock()
    for now, time in enumerate([SECOND, SECOND + PERIOD, 9 * SECOND, SECOND]):
        clock.take(time, 10 * now * SECOND)
        assert [clock.time_ns((10 * now + wait) * SECOND, PERIOD, 0, True) for wait in (0, 5)] == [time, time]


def paced(seconds_for, pictures=600):
    pace, sizes = DynamicResolution(), []
    for _ in range(pictures):
        sizes.append(pace.pixels(WINDOW, has_effect=True))
        pace.took(seconds_for(sizes[-1]))
    return sizes


@pytest.mark.parametrize(
    ("whole_seconds", "settles_at"), [(0.01, WINDOW), (0.055, 768 * 432), (0.17, 480 * 270), (5, 480 * 270)]
)
def test_the_size_settles_where_thirty_pictures_a_second_fit(whole_seconds, settles_at):
    sizes = paced(lambda pixels: whole_seconds * pixels / WINDOW)
    assert set(sizes[200:]) == {settles_at}


def test_a_stray_slow_picture_changes_nothing():
    stalls = iter([0.5, *[0.025] * 9] * 60)
    assert all(one == other for one, other in pairwise(paced(lambda _: next(stalls))))
