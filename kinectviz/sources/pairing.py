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
    """Returns how far from the anchor's stamp the nearest frame of a stream may be, and still join its set."""
    return COLOR_REACH_NS if stream is Stream.COLOR else anchor_period_ns // 2


def pair_index(stamps: Mapping[Stream, Timestamps], ticks: Timestamps | None = None) -> dict[Stream, Timestamps]:
    """Returns, for each stream, the position of the frame that joins each frame set, or UNPAIRED.

    There is one set for each of `ticks` if they are given, or else for each frame of the anchor stream.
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
    """Returns, for each anchor, the position of the nearest of `stamps`, or UNPAIRED if none is within `reach`.

    The earlier frame wins a tie, because live it is the one that has already arrived.
    """
    later = np.searchsorted(stamps, anchors).clip(max=len(stamps) - 1)
    earlier = (later - 1).clip(min=0)
    nearest = np.where(np.abs(stamps[earlier] - anchors) <= np.abs(stamps[later] - anchors), earlier, later)
    return np.where(np.abs(stamps[nearest] - anchors) <= reach, nearest, UNPAIRED).astype(np.int64)
