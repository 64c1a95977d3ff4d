"""A sensor whose frames say which instant they are from. Run as a program, it serves them.

python -m tests.sources.rigs.ticking ADDRESS KEY_FILE CLOCK_OFFSET_SECONDS
"""

import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kinectviz import Body
from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frames import BodyFrame, ColorFrame, DepthFrame, Stream
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.network.keys import read_key
from kinectviz.network.links import Address
from kinectviz.network.serving import Serving
from kinectviz.sources.opening import pipeline_of


def depth_of(number):
    image = np.random.default_rng(number).integers(500, 4000, (48, 64), np.uint16)
    image[0, 0] = number
    return image


class Ticking(Device):
    """A body's id is the true time of its arrival, and its X the frame's number in millimeters."""

    streams = frozenset({Stream.DEPTH, Stream.BODIES, Stream.COLOR})
    calibration = usual_calibration((64, 48))
    status = DeviceStatus(True, "ticking")

    def __init__(self, clock_offset_ns=0, first_stamp_ns=0):
        super().__init__("ticking")
        self.is_unplugged = False
        self._offset_ns, self._first_stamp_ns, self._began_ns, self._number = (
            clock_offset_ns,
            first_stamp_ns,
            now_ns(),
            -1,
        )

    def poll(self):
        number = (now_ns() - self._began_ns) * 30 // SECOND
        if number == self._number or self.is_unplugged:
            return []
        self._number, times = number, (self._first_stamp_ns + number * SECOND // 30, now_ns())
        body = Body(times[1] - self._offset_ns, np.tile([number / 1000, 0, 2], (25, 1)))
        color = ColorFrame(*times, 64, 48, PIXEL_FORMATS["gray"], (np.full((48, 64), number % 256, np.uint8),))
        return [DepthFrame(*times, depth_of(number)), BodyFrame(*times, (body,)), color]


def is_sound(frames):
    """Whether its depth is exact, and its body of the same instant."""
    number = int(frames.depth.millimeters[0, 0])
    has_own_body = all(round(body.positions[0, 0] * 1000) == number for body in frames.bodies)
    return has_own_body and np.array_equal(frames.depth.millimeters, depth_of(number))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as own:
        return own.getsockname()[1]


@contextmanager
def serving(address, key=None, device=None):
    with pipeline_of(device or Ticking()) as pipeline:
        server = Serving(pipeline, Address.parse(str(address)), key and read_key(Path(key))).server
        pipeline.start()
        yield server


if __name__ == "__main__":
    with serving(*sys.argv[1:3], Ticking(int(sys.argv[3]) * SECOND)):
        sys.stdin.read()
