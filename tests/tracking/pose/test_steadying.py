"""The pose model's filters, on made-up movements whose truth is known."""

import numpy as np
import pytest

from kinectviz import Body, Joint, Tracking
from kinectviz.model.bodies import PARENTS
from kinectviz.model.clock import SECOND

RATES = [15, 30, 60]


@pytest.fixture(params=["file", "live"])
def steadied(model, request):
    """Returns a function from times and paths along X to the steadied bodies of someone who moves so."""
    import kinectviz
    from kinectviz.tracking.pose.steadying import LiveFilter, Measurement, in_hindsight

    with kinectviz.open("demo", streams="bodies") as source:
        pose = source[0].bodies[0].positions.astype(np.float64)
    pose -= (pose[Joint.HEAD, 0], 0, 0)
    lengths = np.linalg.norm(pose - pose[list(PARENTS)], axis=1)

    def run(times, path, trust=1.0):
        trusts = np.broadcast_to(trust, len(times))
        made = [
            Measurement(round(time * SECOND), Body(1, pose + np.array([x, 0, 0])), np.full(25, sure), lengths, True)
            for time, x, sure in zip(times, path, trusts, strict=True)
        ]
        if request.param == "live":
            return list(map(LiveFilter().steadied, made))
        return [in_hindsight(each, made[max(0, number - 8) : number + 9]) for number, each in enumerate(made)]

    return run


def heads(bodies):
    return np.array([body.positions[Joint.HEAD, 0] for body in bodies])


@pytest.mark.parametrize("rate", RATES)
def test_a_fast_wave_keeps_its_size_and_its_time(steadied, rate):
    times = np.arange(2 * rate) / rate
    path = 0.15 * np.sin(2 * np.pi * 2 * times)
    ours, true = heads(steadied(times, path))[rate // 2 :], path[rate // 2 :]
    assert np.ptp(ours) == pytest.approx(np.ptp(true), rel=0.1)
    assert np.abs(ours - true).mean() < np.abs(np.diff(true)).mean()


def test_a_slow_steady_movement_lags_by_less_than_a_frame(steadied):
    times = np.arange(45) / 30
    assert np.abs(heads(steadied(times, 0.4 * times)) - 0.4 * times)[20:].max() < 0.4 / 30


def test_trembling_is_calmed(steadied):
    noise = np.random.default_rng(0).normal(0, 0.007, 60)
    assert np.diff(heads(steadied(np.arange(60) / 30, noise))[5:], 2).std() < np.diff(noise, 2).std() / 3


def test_a_doubtful_leap_is_damped_and_not_called_tracked(steadied):
    is_leap = np.arange(20) == 10
    body = steadied(np.arange(20) / 30, 0.5 * is_leap, trust=1.0 - is_leap)[10]
    assert body.positions[Joint.HEAD, 0] < 0.25
    assert body.tracking[Joint.HEAD] == Tracking.INFERRED


@pytest.mark.parametrize("times", [[0, 0, 0, 0], [3, 2, 1, 0], [0, 1, 2, 3]])
def test_nothing_is_carried_over_a_gap_or_a_clock_that_stands_or_restarts(steadied, times):
    assert heads(steadied(times, [0, 1, 0, 1])) == pytest.approx([0, 1, 0, 1], abs=1e-4)
