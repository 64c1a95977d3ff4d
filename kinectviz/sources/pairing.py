"""The rule by which frames are paired into frame sets, applied to a recording's stamps.

`live_pairing` applies the same rule to frames as they arrive.
"""

from collections.abc import Mapping

import numpy as np

from kinectviz.model.arrays import Timestamps
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frames import Stream, anchor_of
from kinectviz.model.stamps import period_of

COLOR_REACH_NS = 100 * MILLISECOND
UNPAIRED = -1
"""Stands in place of a frame's position where a set has no frame of that stream."""


def reach_ns(stream: Stream, anchor_period_ns: int) -> int:
    """Returns the largest difference in timestamp at which a frame of `stream` may still join a frame set.

    That is a fixed time for color, and half of the frame sets' period, `anchor_period_ns`, for any other stream.
    """
    return COLOR_REACH_NS if stream is Stream.COLOR else anchor_period_ns // 2


def pair_index(stamps: Mapping[Stream, Timestamps], ticks: Timestamps | None = None) -> dict[Stream, Timestamps]:
    """Pairs a recording's frames into frame sets by their timestamps.

    For each stream, it returns an array that gives the index of that stream's frame in each frame set, or UNPAIRED
    where there is none. There is one frame set for each timestamp in `ticks`, or by default for each frame of the
    anchor stream, which is usually depth.
    """
    anchor = anchor_of(stamps)
    anchors = stamps[anchor] if ticks is None else ticks
    # The shorter steps, so that a take with many frames lost does not pass for a slower one.
    period = period_of(anchors, quantile=0.2)
    pairs = {stream: nearest(own, anchors, reach_ns(stream, period)) for stream, own in stamps.items()}
    if ticks is None:
        pairs[anchor] = np.arange(len(anchors), dtype=np.int64)
    return pairs


def nearest(stamps: Timestamps, anchors: Timestamps, reach: int) -> Timestamps:
    """Returns, for each timestamp in `anchors`, the index of the nearest timestamp in `stamps`, or UNPAIRED if none
    is within `reach`.

    The earlier one wins a tie, because in a live source that is the frame that has already arrived.
    """
    later = np.searchsorted(stamps, anchors).clip(max=len(stamps) - 1)
    earlier = (later - 1).clip(min=0)
    nearest = np.where(np.abs(stamps[earlier] - anchors) <= np.abs(stamps[later] - anchors), earlier, later)
    return np.where(np.abs(stamps[nearest] - anchors) <= reach, nearest, UNPAIRED).astype(np.int64)
