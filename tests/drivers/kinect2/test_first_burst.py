import numpy as np

from kinectviz.drivers.supervisor import FRAMES_HELD
from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS
from kinectviz.model.frames import BodyFrame, DepthFrame, Stream
from kinectviz.sources.live_pairing import LivePairing


def test_the_frames_held_for_the_calibration_all_get_their_late_bodies():
    times = [number * NOMINAL_PERIOD_NS for number in range(FRAMES_HELD + 1)]
    depths = [DepthFrame(time, time, np.zeros((1, 1), np.uint16)) for time in times]
    bodies = [BodyFrame(time, time + 20 * MILLISECOND, ()) for time in times]
    pairing, sets = LivePairing({Stream.DEPTH, Stream.BODIES}), []

    for batch in (depths[:-1] + bodies[:-1], depths[-1:], bodies[-1:]):
        for frame in batch:
            pairing.push(frame)
        sets += pairing.pop(batch[-1].arrival_ns)

    assert [parts.get(Stream.BODIES) for parts in sets] == bodies
