"""Holds a user's own frame sets as a recording, so that they can be analyzed and exported as a file's are."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import check_type
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import NoFloorError, find_floor
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.recording_index import ALL_STREAMS, RecordingIndex


class _HeldTake(Recording):
    """A recording in memory of one or more frame sets. Each frame gets the timestamp of its set."""

    def __init__(self, sets: Sequence[FrameSet]) -> None:
        super().__init__("The list of frame sets")
        if any(later.time_ns <= earlier.time_ns for earlier, later in pairwise(sets)):
            raise KinectVizError("The frame sets must have rising times. Give each its own `time`, in order.")
        self.sets = {frames.time_ns: frames for frames in sets}
        self.calibration, self.provenance = sets[-1].calibration, sets[-1].provenance
        times = {stream: [frames.time_ns for frames in sets if stream in frames.parts] for stream in Stream}
        self.stamps = {stream: np.array(own, np.int64) for stream, own in times.items() if own}

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns = self.stamp(stream, position)
        return replace(self.sets[time_ns].parts[stream], time_ns=time_ns)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self.sets[time_ns].calibration if time_ns in self.sets else self.calibration


class HeldIndex(RecordingIndex):
    """Loads one or more of a user's own frame sets by number, with their floor, a rig's views and the effect of
    any filters.
    """

    take: _HeldTake

    def __init__(self, sets: Sequence[FrameSet]) -> None:
        for frames in sets:
            check_type(frames, FrameSet, "Each of the frame sets", "a FrameSet")
        super().__init__(_HeldTake(sets))
        if Stream.BODIES not in self.stamps:  # which would carry the floor
            with suppress(NoFloorError):
                self.given_floor = find_floor(sets, self.take.name)

    def load(self, number: int, only: Collection[Stream] = ALL_STREAMS) -> FrameSet:
        held = self.take.sets[self.time_of(number)]
        return replace(super().load(number, only), views=held.views, uncut_depth=held.uncut_depth)


def excerpt_of_sets(sets: Iterable[FrameSet]) -> Excerpt:
    """Returns an excerpt of all the bodies in these frame sets. It reads the iterable to its end, and keeps no
    images.
    """
    check_type(sets, Iterable, "A motion's source", "a source, a path or frame sets")
    held = []
    for frames in sets:
        check_type(frames, FrameSet, "Each of a motion's frames", "a FrameSet")
        if Stream.BODIES in frames.parts:
            parts = {Stream.BODIES: frames.parts[Stream.BODIES]}
            held.append(
                FrameSet(frames.index, frames.time_ns, frames.calibration, parts, provenance=frames.provenance)
            )
    if not held:
        raise KinectVizError("These frame sets hold no bodies. Give a source or sets that have some.")
    return Excerpt(HeldIndex(held), lambda: lambda frames: frames)
