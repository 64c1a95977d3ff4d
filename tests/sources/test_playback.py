import threading
from itertools import groupby

import numpy as np
import pytest

from kinectviz import KinectVizError, Source, Tracker
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.playback import Playback
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.util.pacing import PlaybackClock
from tests.sources.fakes import CountingTake, eventually, number_of, stamp
from tests.support import Listener


class Player:
    """A playback on a clock that the test moves."""

    def __init__(self, length, damaged=()):
        self.now = 0
        self.playback = Playback(
            RecordingIndex(CountingTake(length, damaged)), lambda: Tracker().track, lambda: self.now
        )
        self.playback.sinks = (Listener(),)

    @property
    def heard(self):
        return [frames.index for frames in self.playback.sinks[0].sets]

    def __enter__(self):
        self.shown = eventually(self.playback.start().take).index
        return self

    def __exit__(self, *_):
        self.playback.close()

    def at(self, now_ns):
        """The set on screen at this time, the decoder having been left to get ahead."""
        eventually(lambda: len(self.playback._queue) >= 6)
        self.now = now_ns
        if frames := self.playback.take():
            assert number_of(frames.depth) == frames.index
            self.shown = frames.index
        return self.shown

    def next_shown(self):
        return eventually(self.playback.take).index


def test_it_loops_for_many_laps_without_drift():
    with Player(7) as player:
        assert [player.at(stamp(n)) for n in range(700)] == [n % 7 for n in range(700)]
    assert player.heard == [n % 7 for n in range(700)]


def test_the_clock_is_exact_after_days_and_through_changes_of_speed():
    clock = PlaybackClock()
    clock.run(1.0, 0)
    clock.run(0.1, 3 * 86_400 * SECOND)
    assert clock.position(4 * 86_400 * SECOND) == 3 * 86_400 * SECOND + 8_640 * SECOND


@pytest.mark.parametrize("speed", [0.1, 0.5, 4, 8])
def test_speed_scales_the_pace(speed):
    with Player(200) as player:
        player.playback.speed = speed
        for n in range(1, 60):
            player.at(round(stamp(n) / speed))
        assert player.shown - 59 in (0, 1, 2)  # the screen's lead is worth two frames at eight times the speed
        with pytest.raises(KinectVizError, match=r"from 0\.1 to 8"):
            player.playback.speed = 9


@pytest.mark.parametrize("phase_ms", [0, 4, 8, 8.7, 12, 16])
@pytest.mark.parametrize("refresh_rate", [60, 59.94])
def test_on_a_jittery_60_hz_display_30_fps_holds_for_two_refreshes(phase_ms, refresh_rate):
    jitter = np.random.default_rng(1).uniform(-1, 1, 1200)
    with Player(2000) as player:
        times = (np.arange(1, 1201) * 1000 / refresh_rate + phase_ms + jitter) * MILLISECOND
        holds = [len(list(run)) for _, run in groupby(player.at(int(time)) for time in times)]
    # At 59.94 Hz, the take gains a refresh every 17 s.
    assert sum(hold != 2 for hold in holds[8:-1]) <= (0 if refresh_rate == 60 else 2)


def test_pause_step_and_seek():
    with Player(30) as player:
        playback = player.playback
        playback.paused = True
        assert player.at(10 * SECOND) == 0
        for move, expected in [(1, 1), (1, 2), (-1, 1), (-5, 0)]:
            playback.step(move)
            assert player.next_shown() == expected
        playback.seek(20)
        assert player.next_shown() == 20
        playback.paused = False
        assert player.at(10 * SECOND + stamp(3)) == 23


def test_a_loop_range_is_kept_to_even_after_a_seek_past_it():
    with Player(30) as player:
        player.playback.loop_range = range(10, 14)
        player.shown = player.next_shown()
        assert [player.at(stamp(n)) for n in range(9)] == [10, 11, 12, 13, 10, 11, 12, 13, 10]
        player.playback.seek(25)
        assert player.next_shown() == 25
        assert player.at(player.now + stamp(1)) == 10


def test_when_it_falls_behind_listeners_still_get_every_set():
    with Player(300) as player:
        player.now = stamp(200)
        eventually(lambda: (frames := player.playback.take()) and frames.index == 200)
    assert player.heard == list(range(201))


def test_a_damaged_frame_is_passed_over_with_one_warning(caplog):
    with Player(5, damaged={2}) as player:
        assert [player.at(stamp(n)) for n in range(10)] == [0, 1, 1, 3, 4] * 2
        for expected in (3, 1):
            player.playback.step(-1)
            assert player.next_shown() == expected
    assert [record.getMessage() for record in caplog.records] == ["Skipped a frame: frame 2 is damaged"]


def test_a_take_with_no_good_frame_is_an_error():
    with pipeline_of(CountingTake(3, damaged={0, 1, 2})) as pipeline:
        with pytest.raises(KinectVizError, match="frame 0 is damaged"):
            list(pipeline.sets())
        with pytest.raises(KinectVizError, match="is damaged"):
            pipeline.feed.start().take(30)


def test_a_file_gives_every_set_in_any_order_and_leaves_no_thread():
    take, threads = CountingTake(40, damaged={5}), set(threading.enumerate())
    with Source(pipeline_of(take)) as source:
        assert [frames.index for frames in source] == [n for n in range(40) if n != 5]
        assert [number_of(source[n].depth) for n in (39, 0, -2)] == [39, 0, 38]
        assert [frames.index for frames in source.clip(0.5, 0.1)] == [15, 16, 17]
        assert source[35].players[0].velocities[0, 0] == pytest.approx(0.03, abs=0.005)
        with pytest.raises(IndexError, match="frames 0 to 39"):
            source[40]
        next(iter(source))
    assert take.closed
    assert set(threading.enumerate()) <= threads
    with pytest.raises(KinectVizError, match="is closed"):
        source[0]


@pytest.mark.parametrize(
    "key", [slice(10, 20), slice(-5, None), slice(None, None, 7), slice(30, 3, -4), slice(38, 99), slice(9, 2)]
)
def test_a_slice_holds_what_a_lists_would(key):
    expected = list(range(40))[key]
    with Source(pipeline_of(CountingTake(40))) as source:
        with source[key] as part:
            assert [number_of(frames.depth) for frames in part] == expected
            assert len(part) == len(expected)
            assert [frames.index for frames in part[1::2]] == expected[1::2]
        assert source[0].index == 0  # the slice closed nothing


def test_a_clip_of_a_slice_counts_from_the_slices_start():
    with Source(pipeline_of(CountingTake(90))) as source:
        assert [frames.index for frames in source[30:50].clip(0.5, 5)] == [45, 46, 47, 48, 49]
        assert source[30:50][-1].index == 49
        with pytest.raises(IndexError, match="frames 0 to 19"):
            source[30:50][20]


@pytest.mark.parametrize(
    ("ask", "phrase"),
    [
        (lambda source: source.clip(-1, float("nan")), "seconds must be a number"),
        (lambda source: source.clip("1"), "start must be a number"),
        (lambda source: source.clip(float("inf")), "past the end"),
        (lambda source: source[1.5], "whole numbers"),
        (lambda source: source["a":], "whole numbers"),
        (lambda source: source[::0], "whole numbers"),
    ],
)
def test_a_wrong_argument_is_named(ask, phrase):
    with Source(pipeline_of(CountingTake(9))) as source, pytest.raises(KinectVizError, match=phrase):
        ask(source)
