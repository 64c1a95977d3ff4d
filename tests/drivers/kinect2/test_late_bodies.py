"""Late and slow bodies from the stand-in. A loaded machine may lose frames, so only those that came count."""

import pytest

from kinectviz import Joint
from kinectviz.model.clock import MILLISECOND
from tests.drivers.kinect2 import scene

STREAMS = ["depth", "bodies", "body_index"]


def assert_paired_with_one_steady_player(seen):
    paired = [each for each in seen.sets if each.bodies]
    for each in paired:
        hand = each.bodies.bodies[0].positions[Joint.HAND_RIGHT]
        assert (each.bodies.time, hand) == (each.time, pytest.approx(scene.right_hand(each.number), abs=1e-5))
    in_time = [each for each in seen.sets if seen.body_arrivals.get(each.time, float("inf")) < each.arrived + 0.3]
    assert len(paired) >= 0.95 * len(in_time) > 10
    # Players rightly leave if the machine stalls for longer than this.
    recent = [each for each in seen.sets if any(0 <= each.time - other.time < 0.5 for other in paired)]
    assert {each.players for each in recent} == {1}


@pytest.mark.parametrize("lag_ms", [40, 120, 250])
def test_late_bodies_join_their_own_depth_frames(windows, lag_ms):
    _, seen = windows.watch(f"body_lag={lag_ms}", 60, streams=STREAMS)

    assert_paired_with_one_steady_player(seen)
    assert seen.stats["bodies"].lag_ns / MILLISECOND == pytest.approx(lag_ms, abs=25)


def test_players_stay_between_slow_bodies(windows):
    _, seen = windows.watch("body_fps=10,body_lag=60", 90, streams=STREAMS)

    assert_paired_with_one_steady_player(seen)
    assert {each.number % 3 for each in seen.sets if each.bodies} == {0}
