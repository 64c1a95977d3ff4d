from itertools import islice

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError, Tracker
from kinectviz.drivers.demo.recording import DemoRecording
from kinectviz.drivers.simulation import SimulatedDevice
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.synchronizer import FrameSynchronizer
from tests.support import Listener


def demo_device(streams, clock):
    return SimulatedDevice(DemoRecording(SourceOptions(), "demo"), streams, clock)


def contents(frames):
    images = (frames.depth.millimeters, frames.color.planes[0], frames.body_index)
    bodies = [(body.id, body.positions.tobytes()) for body in frames.bodies]
    return frames.index, frames.time_ns, [hash(image.tobytes()) for image in images], bodies


def test_every_way_in_gives_the_same_frames():
    with kinectviz.open("demo") as source:
        looped = [contents(frames) for frames in islice(source, 6)]
        assert [contents(source[number]) for number in (5, 2)] == [looped[5], looped[2]]
        assert [contents(frames) for frames in source.clip(0.1, 0.1)] == looped[3:]
        assert [contents(frames) for frames in source[:6]] == looped

        now = 0
        device, live = demo_device(source.streams, lambda: now), []
        assembly = FrameSynchronizer(source.streams, Tracker().track)
        for now in range(0, 195 * MILLISECOND, MILLISECOND):
            live += assembly.advance(device.poll(), device.calibration, now)
        assert [contents(frames) for frames in live] == looped


def test_a_seed_changes_the_performance():
    one, other = (kinectviz.open("demo", seed=seed, streams="bodies")[500].bodies[0] for seed in (0, 1))
    assert np.abs(one.positions - other.positions).max() > 0.1


def test_it_is_simulated_endless_and_gives_ten_seconds_where_an_end_is_needed():
    with kinectviz.open("demo", streams="bodies") as source:
        assert source.simulated
        with pytest.raises(TypeError, match="no end"):
            len(source)
        assert len(list(source.clip())) == len(source[:300]) == 300
        assert source[30 * 86_400 * 100].players


@pytest.mark.parametrize("streams", [None, "color", "infrared", "bodies,body_index"])
def test_it_makes_the_streams_asked_for(streams):
    expected = set((streams or "depth,color,bodies,body_index").split(","))
    with kinectviz.open("demo", streams=streams) as source:
        assert set(source[1].parts) == expected


@pytest.mark.parametrize(
    "ask", [lambda demo: demo[-1], lambda demo: demo.clip(-1), lambda demo: demo.clip(float("nan"))]
)
def test_nonsense_is_refused(ask):
    with pytest.raises(KinectVizError):
        ask(kinectviz.open("demo"))


def test_frames_are_handed_over_with_the_sensors_delays_and_skipped_when_late():
    now = 0
    device = demo_device(frozenset({Stream.DEPTH, Stream.COLOR, Stream.BODIES}), lambda: now)
    arrivals = {}
    for now in range(0, 20 * MILLISECOND, MILLISECOND):  # noqa: B007 - the device's clock reads it
        arrivals |= {frame.stream: frame.arrival_ns // MILLISECOND for frame in device.poll()}
    assert arrivals == {Stream.DEPTH: 0, Stream.COLOR: 8, Stream.BODIES: 12}

    now = 5 * SECOND + 20 * MILLISECOND
    device.poll()  # the shot that was made before the stall
    assert [(frame.time, frame.arrival_ns) for frame in device.poll()] == [(5, now), (5, now), (5.00625, now)]


def test_the_feed_runs_in_real_time():
    with open_pipeline("demo", SourceOptions(streams="bodies")) as pipeline:
        pipeline.attach(listener := Listener())
        feed, heard = pipeline.feed, listener.sets
        began_ns = now_ns()
        feed.start()
        while len(heard) < 10:
            assert feed.take(30) is not None
    assert heard[9].parts[Stream.BODIES].arrival_ns - began_ns >= heard[9].time_ns >= 0.3 * SECOND


def test_a_hiccup_leaves_no_gap():
    now = 0
    device, frames = demo_device(frozenset({Stream.BODIES}), lambda: now), []
    for now in (0, 12 * MILLISECOND, *[115 * MILLISECOND] * 5):  # noqa: B007 - the device's clock reads it
        frames += device.poll()
    assert [round(frame.time * 30) for frame in frames] == [0, 1, 2, 3]
