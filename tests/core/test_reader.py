import threading

import pytest

from kinectviz import KinectVizError, Tracker
from kinectviz.model.frames import Stream
from kinectviz.pipeline.live_source import LiveSource
from tests.core.fakes import ScriptedDevice, eventually, number_of, sensor_frames


def batches(count):
    return [sensor_frames([n], streams=(Stream.DEPTH, Stream.BODIES)) for n in range(count)]


def reader_threads():
    return [thread for thread in threading.enumerate() if thread.name == "kinectviz-reader"]


def test_an_exception_on_the_thread_reaches_the_loop_after_the_frames_before_it():
    device, seen = ScriptedDevice([*batches(3), ZeroDivisionError("in the driver")]), []
    with LiveSource(device, Tracker()) as source, pytest.raises(ZeroDivisionError, match="in the driver"):
        seen.extend(number_of(frames.depth) for frames in source)
    assert seen[-1] == 2
    assert device.closed


def test_an_exception_that_nobody_saw_is_raised_on_closing():
    device = ScriptedDevice([ZeroDivisionError()])
    source = LiveSource(device, Tracker())
    source.feed().start()
    eventually(lambda: device.closed)
    with pytest.raises(ZeroDivisionError):
        source.close()


def test_closing_joins_the_thread():
    device = ScriptedDevice(batches(1), ends=False)
    with LiveSource(device, Tracker()) as source:
        frames = next(iter(source))
        assert len(reader_threads()) == 1
    assert device.closed
    assert not reader_threads()
    assert frames.parts[Stream.BODIES].arrived - frames.depth.arrived == pytest.approx(0.012)


def test_a_slow_loop_gets_the_newest_set_with_the_skipped_events_while_listeners_get_all():
    device, raw, sets = ScriptedDevice(batches(10)), [], []
    with LiveSource(device, Tracker()) as source:
        reader = source.feed()
        reader.assembly.frame_listeners, reader.set_listeners = (
            (lambda frame, _: raw.append(frame),),
            (sets.append,),
        )
        reader.start()
        eventually(lambda: device.closed)
        (newest,) = source
    assert (newest.index, reader.skipped, len(sets), len(raw)) == (9, 9, 10, 20)
    assert [event.kind for event in newest.events] == ["enter"]


def test_waiting_for_a_first_frame_gives_up_with_advice():
    device = ScriptedDevice([], ends=False)
    device.silence_advice = "Plug it in."
    with LiveSource(device, Tracker()) as source, pytest.raises(KinectVizError, match=r"within 0\.1 s.*Plug it in"):
        source.feed().start().wait_for_first_set(0.1)
