"""The built-in named gestures, on made-up people. benchmarks/taught_gestures.py measures them on real ones."""

import numpy as np
import pytest

from tests.tracking.acting import events_in, person, tracked
from tests.tracking.performer import FORWARD, arm, movement, performed

DOWN_LEFT, DOWN_RIGHT = (-0.3, -0.1, 0), (0.3, -0.1, 0)
UP_LEFT, UP_RIGHT = (-0.35, 0.95, 0), (0.35, 0.95, 0)


def named(script, rate=30):
    return [(event.name, event.hand) for event in events_in(tracked(script, rate), "gesture")]


def moving(places, rate=30, **options):
    """`places` has (time, left hand, right hand), between which the hands move evenly."""
    times = [time for time, _, _ in places]
    columns = np.array([(*left, *right) for _, left, right in places]).T
    rows = np.array([np.interp(np.arange(0, times[-1], 1 / rate), times, each) for each in columns]).T
    return [person(left=row[:3], right=row[3:], **options) for row in rows]


def raised_for(seconds, begin=0.0, left=UP_LEFT, right=UP_RIGHT):
    down, up = (DOWN_LEFT, DOWN_RIGHT), (left, right)
    return [(begin, *down), (begin + 0.5, *up), (begin + 0.5 + seconds, *up), (begin + 1 + seconds, *down)]


def waving(strokes, both=False):
    places = [(0, DOWN_LEFT, DOWN_RIGHT)]
    for number in range(strokes + 1):
        x = 0.3 + 0.2 * (number % 2)
        places.append((0.5 + 0.3 * number, (-x, 0.55, -0.2) if both else DOWN_LEFT, (x, 0.55, -0.2)))
    return [*places, (places[-1][0] + 0.5, DOWN_LEFT, DOWN_RIGHT)]


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize("turned", [False, True])
def test_hands_up_fires_once_for_each_time_that_they_are_held_up(rate, turned):
    script = moving(raised_for(4) + raised_for(1, begin=5.5), rate, turned=turned)
    assert named(script, rate) == [("hands up", None)] * 2


@pytest.mark.parametrize(
    "places",
    [raised_for(0.1), raised_for(2, left=DOWN_LEFT), raised_for(2, left=(-0.2, 0.7, -0.6), right=(0.2, 0.7, -0.6))],
    ids=["briefly", "one hand", "forward"],
)
def test_what_is_not_hands_up(places):
    assert named(moving(places)) == []


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize("strokes", [4, 20])
def test_a_wave_fires_once_however_long_it_is(rate, strokes):
    assert named(moving(waving(strokes), rate), rate) == [("wave", "right")]


def test_a_wave_of_both_hands_fires_once():
    assert [name for name, _ in named(moving(waving(8, both=True)))] == ["wave"]


def test_a_second_wave_fires_again():
    once = moving(waving(4))
    assert named(once + [person()] * 30 + once) == [("wave", "right")] * 2


def test_one_stroke_and_a_circle_are_no_waves():
    circle = [
        person(right=(0.3 + 0.2 * np.cos(turn), 0.7 + 0.2 * np.sin(turn), -0.3)) for turn in np.arange(90) / 4
    ]
    assert named(moving(waving(1))) == named(circle) == []


@pytest.mark.parametrize(("rise", "expected"), [(0, []), (2, [("wave", "right")])])
def test_a_hand_waves_only_above_its_elbow(rise, expected):
    swings = [arm("right", FORWARD, (across, rise, -1)) for across in (-1, 1) * 4]
    assert named([body for _, body in performed(movement(swings, step=0.3))]) == expected
