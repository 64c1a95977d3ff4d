"""A recording's pace, on a clock that only sleeping and stalling move."""

from types import SimpleNamespace

import numpy as np
import pytest

from kinectviz.drivers import driver
from kinectviz.model.clock import MILLISECOND, to_ns
from kinectviz.model.frames import DepthFrame, InfraredFrame
from kinectviz.util import pacing

PIXELS = np.zeros((2, 2), np.uint16)


@pytest.fixture
def arrivals(monkeypatch):
    clock = SimpleNamespace(ns=0)
    clock.sleep = lambda seconds: setattr(clock, "ns", clock.ns + to_ns(seconds))
    monkeypatch.setattr(driver, "now_ns", lambda: clock.ns)
    monkeypatch.setattr(pacing, "time", clock)

    def read(steps):
        for kind, milliseconds in steps:
            if kind == "stall":
                clock.sleep(milliseconds / 1000)
            else:
                yield kind(milliseconds * MILLISECOND, 0, PIXELS)

    return lambda *steps: [each.arrival_ns // MILLISECOND for each in driver.at_recorded_pace(read(steps)) if each]


def depth(*stamps):
    return [(DepthFrame, stamp) for stamp in stamps]


def test_frames_keep_the_steps_of_their_stamps(arrivals):
    assert arrivals(*depth(5000, 5033, 5200)) == [0, 33, 200]


def test_a_short_delay_is_made_up(arrivals):
    assert arrivals(*depth(0), ("stall", 40), *depth(30, 60)) == [0, 40, 60]


def test_a_stall_delays_the_rest(arrivals):
    assert arrivals(*depth(0), ("stall", 500), *depth(30, 60, 90)) == [0, 500, 510, 540]


def test_a_jump_of_the_stamps_waits_two_seconds_at_most(arrivals):
    assert arrivals(*depth(0, 3_600_000, 10, 40)) == [0, 2000, 2000, 2030]


def test_streams_on_different_clocks_play_together(arrivals):
    steps = [each for stamp in (0, 30, 60) for each in ((DepthFrame, stamp), (InfraredFrame, 9_000_000 + stamp))]

    assert arrivals(*steps) == [0, 0, 30, 30, 60, 60]
