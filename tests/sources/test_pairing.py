from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinectviz import Tracker
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frames import Stream
from kinectviz.model.stamps import gaps_in
from kinectviz.sources.live_pairing import LivePairing
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.pairing import UNPAIRED, pair_index
from kinectviz.sources.synchronizer import FrameSynchronizer
from tests.sources.fakes import ALL, CALIBRATION, COLOR_OFFSET_NS, CountingTake, number_of, sensor_frames, stamp

LONGEST_HOLD_NS = 302 * MILLISECOND
DEPTH_AND_BODIES = (Stream.DEPTH, Stream.BODIES)


def play(frames, streams=ALL, sync="paired"):
    """Polls every 2 ms on a made-up clock. Returns each set with how long it was held, and the pairing."""
    synchronizer, waiting, sets = (
        FrameSynchronizer(streams, Tracker().track, sync),
        sorted(frames, key=lambda f: -f.arrival_ns),
        [],
    )
    for now in range(0, waiting[0].arrival_ns + LONGEST_HOLD_NS, 2 * MILLISECOND):
        batch = []
        while waiting and waiting[-1].arrival_ns <= now:
            batch.append(waiting.pop())
        sets += [(each, now - each.depth.arrival_ns) for each in synchronizer.advance(batch, CALIBRATION, now)]
    return sets, synchronizer.pairing


def has_own_body(frames):
    return Stream.BODIES in frames.parts and number_of(frames.parts[Stream.BODIES]) == number_of(frames.depth)


def assert_one_player_stays(sets):
    assert [event.kind for frames in sets for event in frames.events] == ["enter"]
    entered = next(number for number, frames in enumerate(sets) if frames.events)
    assert {len(frames.players) for frames in sets[entered:]} == {1}


def with_bodies_in_every(step, count, lag_ms):
    depths = sensor_frames(range(count), streams=[Stream.DEPTH])
    return depths + sensor_frames(range(0, count, step), lag_ms, streams=[Stream.BODIES])


@pytest.mark.parametrize("lag_ms", [40, 120, 250, 295])
def test_every_set_waits_for_its_own_body_and_no_longer(lag_ms):
    sets, pairing = play(sensor_frames(range(90), lag_ms, color_every=2))
    assert [frames.index for frames, _ in sets if has_own_body(frames)] == list(range(90))
    assert all(frames.body_index[0, 0] == frames.index and not frames.unpaired_bodies for frames, _ in sets)
    assert max(held for _, held in sets) <= (lag_ms + 2) * MILLISECOND
    lags = {stream: stats.lag_ns / MILLISECOND for stream, stats in pairing.stats(0).items()}
    assert lags == {"depth": 0, "color": 8, "bodies": lag_ms, "body_index": lag_ms}


@pytest.mark.parametrize(("before_ms", "after_ms"), [(12, 200), (200, 12), (500, 60)])
def test_a_lag_that_changes_is_learned_anew(before_ms, after_ms):
    sets, _ = play(sensor_frames(range(40), before_ms) + sensor_frames(range(40, 120), after_ms))
    assert all(has_own_body(frames) and held <= (after_ms + 2) * MILLISECOND for frames, held in sets[100:])
    assert_one_player_stays([frames for frames, _ in sets])


@pytest.mark.parametrize("lag_ms", [12, 120, 250])
@pytest.mark.parametrize("step", [2, 3])
def test_slow_bodies_all_pair_while_players_stay_and_sets_keep_their_pace(step, lag_ms):
    sets, _ = play(with_bodies_in_every(step, 90, lag_ms), DEPTH_AND_BODIES)
    assert [frames.index for frames, _ in sets if frames.bodies] == list(range(0, 90, step))
    assert_one_player_stays([frames for frames, _ in sets])
    assert np.ptp([held for _, held in sets[15:]]) < stamp(1) / 2


@pytest.mark.parametrize(("step", "offset_ns"), [(2, 0), (3, 0), (3, stamp(1) // 2 + MILLISECOND)])
def test_slow_bodies_in_a_take_do_not_flicker(step, offset_ns):
    take = CountingTake(60)
    take.stamps[Stream.BODIES] = take.stamps[Stream.BODIES][::step] + offset_ns
    with pipeline_of(take) as pipeline:
        assert_one_player_stays(list(pipeline.sets()))
        assert all(pipeline.set_at(number).players for number in (47, 32, 16))


@pytest.mark.parametrize(("sync", "lag_ms", "warnings"), [("newest", 50, 0), ("paired", 500, 1)])
def test_bodies_that_are_not_awaited_join_no_set_but_all_reach_the_players(sync, lag_ms, warnings, caplog):
    frames = [each for each in sensor_frames(range(120), lag_ms) if each.arrival_ns <= stamp(100)]
    sets, pairing = play(frames, sync=sync)
    assert not any(frames.bodies for frames, _ in sets)
    assert max(held for frames, held in sets[-20:-1]) <= 10 * MILLISECOND
    unpaired = [number_of(each) for frames, _ in sets for each in frames.unpaired_bodies]
    assert unpaired == [number_of(each) for each in frames if each.stream is Stream.BODIES]
    assert_one_player_stays([frames for frames, _ in sets])
    assert pairing.stats(0)[Stream.BODIES].lag_ns == lag_ms * MILLISECOND
    assert caplog.text.count("bodies join no depth frame: they come 500 ms late") == warnings


def test_bodies_stamped_far_ahead_still_give_players_and_a_warning(caplog):
    bodies = sensor_frames(range(90), streams=[Stream.BODIES], clock=lambda n: stamp(n) + 20 * SECOND)
    sets, _ = play(sensor_frames(range(90), streams=[Stream.DEPTH]) + bodies, DEPTH_AND_BODIES)
    assert_one_player_stays([frames for frames, _ in sets])
    assert caplog.text.count("stamps match none") == 1


@pytest.mark.parametrize("declared", [[Stream.DEPTH], DEPTH_AND_BODIES])
def test_a_stream_that_appears_late_is_paired(declared):
    bodies = sensor_frames(range(30, 90), 120, streams=[Stream.BODIES])
    sets, _ = play(sensor_frames(range(90), streams=[Stream.DEPTH]) + bodies, declared)
    assert len(sets) == 90
    assert all(has_own_body(frames) for frames, _ in sets[35:])


@pytest.mark.parametrize(
    ("sync", "lag_ms", "is_shown"), [("paired", 60, True), ("paired", 200, False), ("newest", 200, True)]
)
def test_late_color_is_not_awaited_and_is_told_of_if_it_cannot_be_shown(sync, lag_ms, is_shown, caplog):
    frames = [
        replace(each, arrival_ns=each.arrival_ns + (lag_ms - 8) * MILLISECOND * (each.stream is Stream.COLOR))
        for each in sensor_frames(range(60))
    ]
    sets, _ = play(frames, sync=sync)
    assert all(bool(frames.color) == is_shown and held <= 14 * MILLISECOND for frames, held in sets[15:])
    assert caplog.text.count("color join no depth frame: they come 200 ms late") == (not is_shown)


def test_late_bodies_and_slow_color_leave_depth_at_full_rate():
    sets, pairing = play(sensor_frames(range(90), body_lag_ms=20, color_every=2))
    assert [number_of(frames.depth) for frames, _ in sets] == list(range(90))
    assert all(has_own_body(frames) and frames.body_index[0, 0] == frames.index for frames, _ in sets)
    assert [number_of(frames.color) for frames, _ in sets] == [n - n % 2 for n in range(90)]
    assert max(held for _, held in sets[8:]) <= 22 * MILLISECOND
    stats = pairing.stats(stamp(90))
    assert stats[Stream.DEPTH].rate == pytest.approx(30, abs=0.1)
    assert stats[Stream.COLOR].rate == pytest.approx(15, abs=0.1)
    assert stats[Stream.COLOR].skew_ns == pytest.approx(COLOR_OFFSET_NS - stamp(1), abs=10)
    assert stats[Stream.DEPTH].dropped == 0


def test_it_does_not_wait_for_color_that_the_cadence_rules_out():
    streams = (Stream.DEPTH, Stream.COLOR)
    sets, _ = play(sensor_frames(range(40), color_every=2, streams=streams), streams)
    assert max(held for frames, held in sets[10:] if frames.index % 2) <= 2 * MILLISECOND


@pytest.mark.parametrize("silent_from", [0, 20])
def test_a_dead_stream_soon_holds_nothing_back(silent_from):
    frames = sensor_frames(range(60), streams=[Stream.DEPTH]) + sensor_frames(
        range(silent_from), streams=[Stream.BODIES]
    )
    sets, _ = play(frames, (Stream.DEPTH, Stream.BODIES))
    assert [len(frames.bodies) for frames, _ in sets] == [1] * silent_from + [0] * (60 - silent_from)
    assert max(held for _, held in sets) <= LONGEST_HOLD_NS
    assert max(held for _, held in sets[-20:]) <= 2 * MILLISECOND


def test_a_missing_depth_frame_is_not_awaited_and_counts_once_if_it_comes_after_all():
    frames = sensor_frames(range(20), streams=[Stream.DEPTH])
    frames[10] = replace(frames[10], arrival_ns=frames[11].arrival_ns + 5 * MILLISECOND)
    sets, pairing = play(frames, [Stream.DEPTH])
    assert [number_of(frames.depth) for frames, _ in sets] == [*range(10), *range(11, 20)]
    assert max(held for _, held in sets) <= 2 * MILLISECOND
    assert pairing.stats(0)[Stream.DEPTH].dropped == 1


def test_gaps_in_the_stamps_count_as_drops():
    _, pairing = play(sensor_frames(n for n in range(60) if n not in (20, 40, 41, 42)))
    assert [stats.dropped for stats in pairing.stats(0).values()] == [4] * 4
    assert gaps_in(np.array([stamp(n) for n in (0, 1, 2, 4, 5, 9, 10)])) == [(2, 1), (4, 3)]


@settings(max_examples=60)
@given(
    st.integers(5, 50), st.sampled_from([-5000, -60, -1, 5, 86_400]), st.integers(0, 25), st.sampled_from([1, 2])
)
def test_a_clock_that_jumps_either_way_loses_no_frame_and_no_pair(at, jump_seconds, body_lag_ms, color_every):
    def clock(n):
        return 10_000 * SECOND + stamp(n) + (jump_seconds * SECOND if n >= at else 0)

    sets, pairing = play(sensor_frames(range(60), body_lag_ms, color_every, clock=clock))
    assert [number_of(frames.depth) for frames, _ in sets] == list(range(60))
    assert all(has_own_body(frames) for frames, _ in sets)
    assert all(0 < later.time - earlier.time < 0.05 for (earlier, _), (later, _) in pairwise(sets))
    assert pairing.stats(0)[Stream.DEPTH].dropped == 0


@pytest.mark.parametrize("stream", DEPTH_AND_BODIES)
@pytest.mark.parametrize("error_seconds", [-60, 60])
def test_one_wild_stamp_does_not_part_the_streams_for_good(stream, error_seconds):
    frames = [
        replace(each, time_ns=each.time_ns + error_seconds * SECOND, arrival_ns=each.arrival_ns + 25 * MILLISECOND)
        if each.stream is stream and number_of(each) == 20
        else each
        for each in sensor_frames(range(40))
    ]
    sets, _ = play(frames)
    assert all(has_own_body(each) for each, _ in sets[-15:])


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.floats(0, 0.4), st.integers(0, 80), st.sampled_from([1, 2]))
def test_whatever_is_lost_or_reordered_sets_are_in_order_on_time_and_never_wrong(
    seed, loss, jitter_ms, color_every
):
    random = np.random.default_rng(seed)
    frames = [
        replace(each, arrival_ns=each.arrival_ns + int(random.uniform(0, jitter_ms) * MILLISECOND))
        for each in sensor_frames(range(50), color_every=color_every)
        if random.random() >= loss or each.time_ns == 0
    ]
    sets, _ = play(frames)
    assert all(earlier.time_ns < later.time_ns for (earlier, _), (later, _) in pairwise(sets))
    for each, held in sets:
        assert held <= LONGEST_HOLD_NS
        assert has_own_body(each) or not each.bodies
        assert each.color is None or abs(each.color.time - each.time) <= 0.1
    if jitter_ms < 30:
        assert len(sets) == sum(each.stream is Stream.DEPTH for each in frames)


@settings(max_examples=40)
@given(st.integers(0, 25), st.sampled_from([1, 2]), st.sets(st.integers(10, 39), max_size=4))
def test_live_pairs_are_the_index_pairs_when_nothing_is_late(body_lag_ms, color_every, lost_depth):
    frames = [
        each
        for each in sensor_frames(range(40), body_lag_ms, color_every)
        if each.stream is not Stream.DEPTH or number_of(each) not in lost_depth
    ]
    stamps = {stream: np.array([each.time_ns for each in frames if each.stream is stream]) for stream in ALL}
    pairs = pair_index(stamps)
    sets, _ = play(frames)
    for stream in ALL:
        assert [each.parts[stream].time_ns for each, _ in sets] == stamps[stream][pairs[stream]].tolist()


@given(
    st.sets(st.integers(0, 3000), min_size=1, max_size=40), st.sets(st.integers(0, 3000), min_size=1, max_size=40)
)
def test_the_index_pairs_color_as_a_search_of_every_frame_would(depth_ms, color_ms):
    depth, color = (np.array(sorted(times)) * MILLISECOND for times in (depth_ms, color_ms))
    nearest = [int(np.abs(color - time).argmin()) for time in depth]
    expected = [
        n if abs(color[n] - time) <= 100 * MILLISECOND else UNPAIRED for n, time in zip(nearest, depth, strict=True)
    ]
    assert pair_index({Stream.DEPTH: depth, Stream.COLOR: color})[Stream.COLOR].tolist() == expected


def test_bodies_anchor_a_source_without_depth():
    assert LivePairing([Stream.COLOR, Stream.BODIES]).anchor is Stream.BODIES
