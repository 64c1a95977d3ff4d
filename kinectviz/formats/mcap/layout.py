"""The channel numbers, topics and index layout that a take's writer and reader share.
docs/format.md promises them.
"""

import numpy as np

from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SENSORS

FORMAT_VERSION = 2

MANIFEST = 1
CALIBRATION = "calibration"
KINDS = (CALIBRATION, Stream.DEPTH, Stream.BODIES, Stream.COLOR, Stream.INFRARED, Stream.BODY_INDEX)
"""The kinds of message. Each sensor has one channel for each kind."""
_FIRST_HANDS_CHANNEL = 1000
"""The number under which the index lists the first sensor's hands. Their channel is declared only when it is first
used, so that a take without fingers has no trace of them, and its id in the file is whichever is next.
"""


def channel_of(kind: str, sensor: int = 0) -> int:
    """Returns the MCAP channel number for one kind of message, such as depth or calibration, from one sensor.

    The first sensor is 0. In a recording of several sensors, the rest count from 1, in the order of the manifest's
    `others`.
    """
    if kind == Stream.HANDS:
        return _FIRST_HANDS_CHANNEL + sensor
    return MANIFEST + 1 + sensor * len(KINDS) + KINDS.index(kind)


# Topics name sensors by number, since a sensor's name may not be valid in a ROS topic.
TOPICS = {MANIFEST: "/kinectviz/manifest"} | {
    channel_of(kind, sensor): f"/kinectviz/other{sensor}/{kind}" if sensor else f"/kinectviz/{kind}"
    for sensor in range(MAX_SENSORS)
    for kind in (*KINDS, Stream.HANDS)
}

INDEX_NAME = "kinectviz-index"
INDEX_MEDIA_TYPE = "application/octet-stream"
INDEX_ROW = np.dtype([("time_ns", "<i8"), ("chunk", "<u8"), ("number", "<u4"), ("channel", "<u2")])
"""The index entry of one message: its chunk's offset in the file, and its number among that chunk's messages."""

MAX_CHUNK_BYTES = 2**29
