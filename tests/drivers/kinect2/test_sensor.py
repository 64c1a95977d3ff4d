"""What all drivers share, with a scripted camera and clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from kinectviz import KinectVizError
from kinectviz.drivers.driver import DeviceInfo, Driver
from kinectviz.drivers.faults import DriverError
from kinectviz.drivers.supervisor import Supervisor
from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.frames import BodyFrame, DepthFrame, Stream
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.settings.source import SourceOptions

CALIBRATION = usual_calibration()


def depth(time_ns, arrival_ns):
    return DepthFrame(time_ns, arrival_ns, np.ones((1, 1), np.uint16))


def bodies(time_ns, arrival_ns):
    return BodyFrame(time_ns, arrival_ns + 10 * MILLISECOND, ())


class ScriptedDriver(Driver):
    title = "Camera"
    possible_streams = frozenset({Stream.DEPTH, Stream.BODIES, Stream.INFRARED})

    @classmethod
    def discover(cls, options):
        return [DeviceInfo(0, "Camera")]

    def frames(self, device):
        yield None


class Camera(Supervisor):
    """`script(now)` gives the frames of each poll, in place of the capture thread."""

    def __init__(self, options=None, source="camera", script=None):
        self.now, self.script, self.connections = 0, script, 0
        super().__init__(ScriptedDriver(options or SourceOptions(), source), lambda: self.now)

    def connect(self):
        self.connections += 1
        state = {"calibration": CALIBRATION, "stalled_ns": 0, "is_running": True, "is_over": False}
        return SimpleNamespace(read=lambda: self.script(self.now), close=list, **state)

    def run(self, seconds):
        """The stamps handed on, by stream."""
        stamps = {stream: [] for stream in self.streams}
        for _ in range(seconds * 30):
            self.now += NOMINAL_PERIOD_NS
            for frame in self.poll():
                stamps[frame.stream].append(frame.time_ns)
        return stamps


def test_asking_only_for_streams_that_it_lacks_names_those_it_has():
    with pytest.raises(KinectVizError, match="It has: depth, bodies, infrared"):
        Camera(SourceOptions(streams=("color",)))


@pytest.mark.parametrize(
    "script",
    [
        lambda now: [depth(0, now), bodies(0, now)],
        lambda now: [depth(now, now), bodies(0, now)],
        lambda now: [depth(now, now), bodies(now + 500 * SECOND, now)],
        lambda now: [depth(0, now), bodies(now + 500 * SECOND, now)],
    ],
    ids=["all stuck", "bodies stuck", "bodies on another clock", "depth stuck"],
)
def test_useless_stamps_are_replaced_and_told_of(script, caplog):
    stamps = Camera(script=script).run(4)

    assert set(np.diff(stamps["depth"][-60:])) == {NOMINAL_PERIOD_NS}
    assert stamps["bodies"][-60:] == stamps["depth"][-60:]
    assert caplog.text.count("no usable times for bodies") == 1


def test_late_bodies_keep_their_own_stamps_across_a_restart_of_the_clock(caplog):
    def clock(now):
        return now + 500 * SECOND * (now < 2 * SECOND)

    lag = 18 * NOMINAL_PERIOD_NS
    stamps = Camera(script=lambda now: [depth(clock(now), now), bodies(clock(now - lag), now)]).run(5)

    assert stamps["bodies"][-60:] == stamps["depth"][-78:-18]
    assert caplog.text == ""


def test_a_missing_anchor_is_named_with_the_streams_that_do_come():
    camera = Camera(script=lambda now: [bodies(now, now)])
    camera.run(8)

    assert camera.status.message == "the Camera sends no depth; to go without, use --streams bodies"
    assert camera.connections == 2


def test_the_status_names_the_call_that_keeps_frames_away(caplog):
    def script(now):
        if now < 2 * SECOND:
            raise DriverError("Copy failed")
        return [depth(now, now)] * (now < 3 * SECOND)

    camera = Camera(script=script)
    camera.run(1)
    assert camera.status.message == "the Camera is connected, but sends no frames; Copy failed"
    camera.run(3)
    assert camera.status.message == "the Camera is connected, but sends no frames"
    assert caplog.text.count("Copy failed") == 1
