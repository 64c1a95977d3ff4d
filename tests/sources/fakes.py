"""Small frames, takes and devices that say which instant they are from."""

import time

import numpy as np

from kinectviz import Body, KinectVizError
from kinectviz.drivers.device import Device
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frames import BodyFrame, BodyIndexFrame, ColorFrame, DepthFrame, Stream
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.usual_calibration import usual_calibration

CALIBRATION = usual_calibration((4, 2))
COLOR_OFFSET_NS = 6_250_000
ALL = (Stream.DEPTH, Stream.BODIES, Stream.COLOR, Stream.BODY_INDEX)


def stamp(number):
    return number * SECOND // 30


def frame(stream, number, time_ns, arrival_ns):
    if stream is Stream.DEPTH:
        return DepthFrame(time_ns, arrival_ns, np.full((2, 4), number, np.uint16))
    if stream is Stream.BODIES:
        return BodyFrame(time_ns, arrival_ns, (Body(7, np.tile([number / 1000, 0, 2], (25, 1))),))
    if stream is Stream.BODY_INDEX:
        return BodyIndexFrame(time_ns, arrival_ns, np.full((2, 4), number % 256, np.uint8))
    return ColorFrame(time_ns, arrival_ns, 4, 2, PIXEL_FORMATS["gray"], (np.full((2, 4), number % 256, np.uint8),))


def number_of(part):
    if isinstance(part, BodyFrame):
        return round(float(part.bodies[0].positions[0, 0]) * 1000)
    return int((part.millimeters if isinstance(part, DepthFrame) else part.planes[0])[0, 0])


def sensor_frames(numbers, body_lag_ms=12, color_every=1, streams=ALL, clock=stamp):
    """As a Kinect v2 gives them, in order of arrival."""
    lags = {Stream.DEPTH: 0, Stream.COLOR: 8, Stream.BODIES: body_lag_ms, Stream.BODY_INDEX: body_lag_ms}
    frames = [
        frame(
            stream, n, clock(n) + COLOR_OFFSET_NS * (stream is Stream.COLOR), stamp(n) + lags[stream] * MILLISECOND
        )
        for n in numbers
        for stream in streams
        if stream is not Stream.COLOR or n % color_every == 0
    ]
    return sorted(frames, key=lambda each: each.arrival_ns)


class CountingTake(Recording):
    def __init__(self, length, damaged=()):
        super().__init__("counting")
        self.calibration, self.damaged, self.closed = CALIBRATION, damaged, False
        self.stamps = dict.fromkeys((Stream.DEPTH, Stream.BODIES), np.array([stamp(n) for n in range(length)]))

    def load(self, stream, position):
        if stream is Stream.DEPTH and position in self.damaged:
            raise KinectVizError(f"frame {position} is damaged")
        time_ns = int(self.stamps[stream][position])
        return frame(stream, position, time_ns, time_ns)

    def close(self):
        self.closed = True


class ScriptedDevice(Device):
    """Gives one batch of frames at each poll, and raises those that are exceptions."""

    def __init__(self, batches, streams=(Stream.DEPTH, Stream.BODIES), ends=True):
        super().__init__("scripted")
        self.streams, self.calibration = frozenset(streams), CALIBRATION
        self.batches, self.ends, self.closed = list(batches), ends, False

    def poll(self):
        if not self.batches:
            self.ended = self.ends
            return []
        batch = self.batches.pop(0)
        if isinstance(batch, Exception):
            raise batch
        return batch

    def close(self):
        self.closed = True


def eventually(condition, seconds=60):
    """The first true value of the condition."""
    give_up = time.perf_counter() + seconds
    while not (value := condition()):
        assert time.perf_counter() < give_up, "it never happened"
        time.sleep(0.002)
    return value
