import pytest

from kinectviz.drivers.watchdog import Watchdog
from kinectviz.model.clock import to_ns


def restart_times(seconds, sensor):
    """`sensor(now, opened)` says whether it is available, and whether it sends."""
    watchdog, restarts = Watchdog("Kinect", 0), []
    for tick in range(seconds * 10):
        now = tick / 10
        available, sends = sensor(now, restarts[-1] if restarts else 0)
        if sends:
            watchdog.heard(to_ns(now))
        elif not watchdog.is_flowing(to_ns(now)):
            watchdog.silent(available, to_ns(now))
            if watchdog.wants_restart(to_ns(now)):
                watchdog.restarted(to_ns(now))
                restarts.append(now)
    return restarts


@pytest.mark.parametrize("stall", [1.2, 2, 3, 10, 100])
def test_a_stall_is_restarted_once_and_in_time(stall):
    def sensor(now, opened):
        return now >= opened + 1, now >= opened + 1 and not opened <= stall <= now

    (restart,) = restart_times(200, sensor)
    assert restart + 1 < stall + 5


def test_the_slowest_known_start_is_left_alone():
    assert restart_times(60, lambda now, _: (now >= 1, 3 <= now < 3.2 or now >= 5.7)) == []


def test_a_sensor_slower_than_expected_is_not_restarted_for_ever():
    def sensor(now, opened):
        return now >= opened + 1, 1 <= now - opened < 1.1 or now - opened > 7

    assert 0 < max(restart_times(120, sensor)) < 30


def test_a_sensor_that_is_plugged_in_again_gets_time_to_start():
    assert restart_times(60, lambda now, _: (not 20 <= now < 30, not 20 <= now < 33)) == []


def test_a_sensor_that_comes_back_mute_is_restarted():
    (restart,) = restart_times(60, lambda now, opened: (not 20 <= now < 30, now < 20 or opened > 30))
    assert 30 < restart < 34


def test_a_long_absence_is_retried_in_case_the_service_restarted():
    assert restart_times(130, lambda *_: (False, False)) == pytest.approx([15, 30, 45, 105, 120], abs=1)


@pytest.mark.parametrize(("shows_after", "sends_after"), [(40, 41), (1, 25)])
def test_a_sensor_that_is_far_slower_to_start_is_given_the_time_in_the_end(shows_after, sends_after):
    restarts = restart_times(900, lambda now, opened: (now - opened > shows_after, now - opened > sends_after))
    assert max(restarts) < 300


def test_stalls_far_apart_are_each_mended_as_quickly():
    def sensor(now, opened):
        return now >= opened + 1, now >= opened + 1 and now // 30 == opened // 30

    assert [restart % 30 for restart in restart_times(200, sensor)] == pytest.approx([2] * 6, abs=0.2)
