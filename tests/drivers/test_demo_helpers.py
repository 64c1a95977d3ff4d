import time

import numpy as np
import pytest

from kinectviz.drivers.demo.beam import show_picture
from kinectviz.drivers.demo.recording import DemoRecording
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions


def arrays_of(frame):
    if frame.stream is Stream.BODIES:
        return [array for body in frame.bodies for array in (body.positions, body.tracking)]
    return [*getattr(frame, "planes", ()), *(each for each in vars(frame).values() if isinstance(each, np.ndarray))]


def assert_same(frame, expected):
    assert frame.time_ns == expected.time_ns
    assert arrays_of(expected)
    for array, other in zip(arrays_of(frame), arrays_of(expected), strict=True):
        assert np.array_equal(array, other)
        assert array.flags.writeable == other.flags.writeable


@pytest.mark.slow
def test_helper_processes_render_the_same_frames_and_their_loss_does_no_harm(monkeypatch):
    monkeypatch.setattr("kinectviz.drivers.demo.recording._LEAST_THREADS_FOR_HELPERS", 1)
    demo = DemoRecording(SourceOptions(seed=7, demo_scene="hands"), "demo")
    expected = {stream: demo.load(stream, 50) for stream in demo.stamps}
    with demo.expecting_loads(sets=300, threads=1):
        helpers, deadline = demo._helpers, time.perf_counter() + 60
        while helpers.frame(Stream.BODIES, 0) is None:
            assert time.perf_counter() < deadline
            time.sleep(0.02)
        for stream, frame in expected.items():
            assert_same(helpers.frame(stream, 50), frame)
        show_picture(np.full((4, 4, 3), 255, np.uint8))
        try:
            assert not np.array_equal(demo.load(Stream.COLOR, 60).planes, helpers.frame(Stream.COLOR, 60).planes)
        finally:
            show_picture(None)
        ((child, _),) = helpers._children
        child.kill()
        assert_same(demo.load(Stream.DEPTH, 50), expected[Stream.DEPTH])
    assert child.returncode is not None
