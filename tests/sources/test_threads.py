"""The thread rules of sources, as `Sink`, `Device`, `Recording` and docs/architecture.md state them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from kinectviz.model.frames import Stream
from kinectviz.model.poses import NO_POSE
from kinectviz.sources.live_input import PairedDevice
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.paced_sets import IteratedSets
from kinectviz.sources.rigs.live import LiveRig
from kinectviz.sources.sink import Sink
from tests.sources.fakes import CountingTake, ScriptedDevice, eventually, sensor_frames
from tests.sources.rigs.ticking import Ticking


class ThreadNoter(Sink):
    def __init__(self):
        self.threads, self.numbers, self.closed_on = set(), [], None

    def on_frame(self, frame, calibration):
        self.threads.add(threading.current_thread())

    def on_set(self, frames):
        self.threads.add(threading.current_thread())
        self.numbers.append(frames.index)

    def close(self):
        self.closed_on = threading.current_thread()


def device():
    return ScriptedDevice([sensor_frames([n], streams=(Stream.DEPTH, Stream.BODIES)) for n in range(6)], ends=False)


def rig_of(devices):
    inputs = {name: PairedDevice(each) for name, each in zip("ab", devices, strict=True)}
    return LiveRig("rig", inputs, dict.fromkeys(inputs, NO_POSE), "paired")


@pytest.mark.parametrize(
    "make",
    [
        device,
        lambda: CountingTake(6),
        lambda: IteratedSets(pipeline_of(CountingTake(6)).sets()),
        lambda: rig_of([Ticking(), Ticking()]),
    ],
    ids=["device", "recording", "iterable", "rig"],
)
def test_sinks_run_on_the_feeds_thread_and_close_on_the_callers(make):
    with pipeline_of(make()) as pipeline:
        pipeline.attach(sink := ThreadNoter())
        pipeline.start()
        eventually(lambda: pipeline.feed.take() and sink.numbers)
    assert sink.threads == {pipeline.feed._thread}
    assert sink.closed_on is threading.current_thread()


def test_a_set_that_the_consumer_steps_to_reaches_the_sinks_on_the_playback_thread():
    with pipeline_of(CountingTake(20)) as pipeline:
        pipeline.attach(sink := ThreadNoter())
        pipeline.transport.paused = True
        pipeline.start().feed.take(30)
        for _ in range(4):
            eventually(lambda: pipeline.feed._queue)
            pipeline.transport.step(1)
        eventually(lambda: sink.numbers == [0, 1, 2, 3, 4])
    assert sink.threads == {pipeline.feed._thread}


def test_a_slow_sink_of_a_replay_does_not_block_the_consumer():
    entered, may_return = threading.Event(), threading.Event()
    sink = Sink()
    sink.on_set = lambda _: entered.set() or may_return.wait(60)
    with pipeline_of(CountingTake(20)) as pipeline, ThreadPoolExecutor(1) as consumer:
        pipeline.attach(sink)
        pipeline.start()
        assert entered.wait(60)
        try:
            assert consumer.submit(pipeline.feed.take).result(30).index == 0
        finally:
            may_return.set()


def test_an_error_in_a_replays_sink_is_raised_to_the_consumer():
    sink = Sink()
    sink.on_set = lambda _: 1 / 0
    with pipeline_of(CountingTake(20)) as pipeline:
        pipeline.attach(sink)
        with pytest.raises(ZeroDivisionError):
            pipeline.start().run(60)


def test_each_device_is_opened_polled_and_closed_on_one_thread_of_its_own():
    devices = [Ticking(), Ticking()]
    calls = [set(), set()]
    for each, own in zip(devices, calls, strict=True):
        for name in ("open", "poll", "close"):

            def noted(name=name, method=getattr(each, name), own=own):  # noqa: B008
                own.add((name, threading.current_thread()))
                return method()

            setattr(each, name, noted)
    pipeline_of(rig_of(devices)).prepare().close()
    threads = [{thread for _, thread in own} for own in calls]
    assert all({name for name, _ in own} >= {"open", "close"} for own in calls)
    assert [len(own) for own in threads] == [1, 1]
    assert len({threading.current_thread(), *threads[0], *threads[1]}) == 3


def test_a_recording_is_never_loaded_from_two_threads_at_once():
    take, inside, counts = CountingTake(30), [], []
    load = take.load

    def slow_load(stream, position):
        inside.append(position)
        time.sleep(0.001)
        counts.append(len(inside))
        inside.pop()
        return load(stream, position)

    take.load = slow_load
    with pipeline_of(take).start() as pipeline, ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: len(list(pipeline.sets())), range(3))) == [30] * 3
    assert set(counts) == {1}


def test_a_loop_loads_two_sets_at_once_if_the_recording_allows_it_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr("kinectviz.util.parallel.usable_cores", lambda: 16)
    take, both_inside, loaders = CountingTake(30), threading.Barrier(2, timeout=60), set()
    take.stamps[Stream.COLOR] = take.stamps[Stream.DEPTH]
    load = take.load

    def load_together(stream, position):
        loaders.add(threading.current_thread())
        if stream is Stream.COLOR and position in (10, 11):
            both_inside.wait()
        return load(stream, position)

    take.can_load_in_parallel = lambda: True
    with pipeline_of(take) as pipeline:
        take.load = load_together
        assert [frames.index for frames in islice(pipeline.sets(), 15)] == list(range(15))
        assert len(loaders) == 2
        assert not any(thread.is_alive() for thread in loaders)
