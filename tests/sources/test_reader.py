import threading

import pytest

from kinectviz import KinectVizError
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.sources import reader
from kinectviz.sources.opening import pipeline_of
from tests.sources.fakes import ScriptedDevice, eventually, number_of, sensor_frames
from tests.support import Listener


def batches(count):
    return [sensor_frames([n], streams=(Stream.DEPTH, Stream.BODIES)) for n in range(count)]


def reader_threads():
    return [thread for thread in threading.enumerate() if thread.name == "kinectviz-reader"]


def test_an_exception_on_the_thread_reaches_the_loop_after_the_frames_before_it():
    device, seen = ScriptedDevice([*batches(3), ZeroDivisionError("in the driver")]), []
    with pipeline_of(device) as pipeline, pytest.raises(ZeroDivisionError, match="in the driver"):
        seen.extend(number_of(frames.depth) for frames in pipeline.sets())
    assert seen[-1] == 2
    assert device.closed


def test_an_exception_that_nobody_saw_is_raised_on_closing():
    device = ScriptedDevice([ZeroDivisionError()])
    pipeline = pipeline_of(device).start()
    eventually(lambda: device.closed)
    with pytest.raises(ZeroDivisionError):
        pipeline.close()


def test_closing_joins_the_thread():
    device = ScriptedDevice(batches(1), ends=False)
    with pipeline_of(device) as pipeline:
        frames = next(pipeline.sets())
        assert len(reader_threads()) == 1
    assert device.closed
    assert not reader_threads()
    assert frames.parts[Stream.BODIES].arrived - frames.depth.arrived == pytest.approx(0.012)


@pytest.mark.parametrize("call", ["open", "poll"])
def test_a_driver_that_hangs_gives_the_error_of_wait_and_is_left_behind(call, monkeypatch, caplog):
    monkeypatch.setattr(reader, "_CLOSING_SECONDS", 0.1)
    device, sink, mended = ScriptedDevice([], ends=False), Listener(), threading.Event()
    setattr(device, call, lambda: mended.wait(60) and batches(1)[0])
    pipeline = pipeline_of(device, SourceOptions(wait=0.5))
    pipeline.attach(sink)
    with pytest.raises(KinectVizError, match="No frame came from scripted within"):
        pipeline.prepare()
    assert "The driver of scripted does not answer" in caplog.text

    pipeline.attach(sink)
    mended.set()
    eventually(lambda: not reader_threads())
    assert (device.closed, sink.frames) == (True, [])


def test_a_slow_loop_gets_the_newest_set_with_the_skipped_events_while_sinks_get_all():
    device, sink = ScriptedDevice(batches(10)), Listener()
    with pipeline_of(device) as pipeline:
        pipeline.attach(sink)
        pipeline.start()
        eventually(lambda: device.closed)
        (newest,) = pipeline.sets()
    assert (newest.index, pipeline.feed.skipped, len(sink.sets), len(sink.frames)) == (9, 9, 10, 20)
    assert [event.kind for event in newest.events] == ["enter"]


def test_sinks_hear_of_a_silence_once_and_sets_end_it():
    *before, after = batches(4)
    device, sink = ScriptedDevice(before, ends=False), Listener()
    with pipeline_of(device) as pipeline:
        pipeline.attach(sink)
        pipeline.start()
        eventually(lambda: len(sink.sets) == 3 and pipeline.feed.is_silent)
        device.batches, device.ends = [[], [], after], True
        eventually(lambda: device.closed)
    assert (sink.silences, len(sink.sets), pipeline.feed.is_silent) == (1, 4, False)


def test_waiting_for_a_first_frame_gives_up_with_advice():
    device = ScriptedDevice([], ends=False)
    device.silence_advice = "Plug it in."
    with pytest.raises(KinectVizError, match=r"within 0\.1 s.*Plug it in"):
        pipeline_of(device, SourceOptions(wait=0.1)).prepare()
    assert device.closed


def test_a_backlog_is_no_hang_but_the_time_spent_on_one_set_counts(monkeypatch):
    now, stuck = [SECOND], []
    monkeypatch.setattr(reader, "now_ns", lambda: now[0])

    def slow_stage(frames):
        now[0] += 2 * SECOND
        stuck.append(feed.stuck_ns)
        return frames

    backlog = ScriptedDevice([sensor_frames(range(5), streams=(Stream.DEPTH, Stream.BODIES))])
    with pipeline_of(backlog) as pipeline, reader.Reader(pipeline.feed.source, slow_stage) as feed:
        assert feed.start().has_finished(60)
    assert stuck == [2 * SECOND] * 5
