"""Holds the bodies of a user's own frame sets as a recording, so that they can be analyzed as a file's are."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.recording_index import RecordingIndex


class _HeldTake(Recording):
    """A recording in memory of the body frames of some frame sets. Their images are not kept."""

    def __init__(self, sets: Iterable[FrameSet]) -> None:
        super().__init__("The frame sets")
        self._frames: list[Frame] = []
        for frames in sets:
            check_type(frames, FrameSet, "Each of a motion's frames", "a FrameSet")
            self.calibration, self.provenance = frames.calibration, frames.provenance
            if Stream.BODIES in frames.parts:
                self._frames.append(replace(frames.parts[Stream.BODIES], time_ns=frames.time_ns))
        stamps = np.array([frame.time_ns for frame in self._frames], np.int64)
        if not len(stamps):
            raise KinectVizError("These frame sets hold no bodies. Give a source or sets that have some.")
        if (np.diff(stamps) <= 0).any():
            raise KinectVizError(
                "A motion's frame sets must have rising times. Give each its own `time`, in order."
            )
        self.stamps = {Stream.BODIES: stamps}

    def load(self, stream: Stream, position: int) -> Frame:
        return self._frames[position]


def excerpt_of_sets(sets: Iterable[FrameSet]) -> Excerpt:
    """Returns an excerpt of all the bodies in these frame sets. It reads the iterable to its end."""
    check_type(sets, Iterable, "A motion's source", "a source, a path or frame sets")
    return Excerpt(RecordingIndex(_HeldTake(sets)), lambda: lambda frames: frames)
