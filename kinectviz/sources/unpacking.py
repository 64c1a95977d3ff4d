"""`Unpacker`, which lists the frames of finished frame sets in order of time, for a recorder or a server."""

import logging
from dataclasses import replace

from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream

log = logging.getLogger(__name__)


class Unpacker:
    """Splits a series of frame sets into single frames, without repeats, and with time always moving forward.

    A frame set whose time is not later than the last one's is placed 1/30 s after it, and later ones move with it.
    `destination` names the receiver of the frame sets in messages.
    """

    def __init__(self, destination: str) -> None:
        self.time_ns: int | None = None
        """The stamp at which the last set was placed."""
        self.shift_ns = 0
        """How far the frames of the last set were moved."""
        self._destination = destination
        self._offset_ns = 0
        self._last: dict[Stream, tuple[int, int]] = {}
        """The (own stamp, placed stamp) of each stream's last frame. A pickled set holds a copy of that frame."""
        self._last_of_views: dict[tuple[str, Stream | None], int] = {}

    def unpack(self, frames: FrameSet) -> list[Frame]:
        """Returns those of the frame set's frames that have not been returned before, with adjusted timestamps.

        One frame can belong to several frame sets, as when color runs slower than depth.
        """
        parts = self._place_set(frames)
        unpacked = []
        for frame in (*frames.unpaired_bodies, *parts):
            placed = frame.time_ns, frame.time_ns + self.shift_ns
            if placed != self._last.get(frame.stream):
                unpacked.append(replace(frame, time_ns=placed[1]))
                self._last[frame.stream] = placed
        return unpacked

    def unpack_raw(self, frames: FrameSet) -> list[tuple[Frame, Calibration]]:
        """Returns (frame, calibration) for each frame of the frame set that has not been returned before, ready to
        be recorded. For a multi-sensor rig, these are each sensor's own frames, in place of the merged ones.
        """
        if not (isinstance(frames, FrameSet) and frames.views):
            return [(frame, frames.calibration) for frame in self.unpack(frames)]
        self._place_set(frames)
        first, unpacked = next(iter(frames.provenance.sensors or frames.views)), []
        for name, view in frames.views.items():
            if self._is_new(name, None, view.time_ns):
                for frame in (*view.unpaired_bodies, *view.parts.values()):
                    if self._is_new(name, frame.stream, frame.time_ns):
                        time_ns, sensor = frame.time_ns + self.shift_ns, "" if name == first else name
                        unpacked.append((replace(frame, time_ns=time_ns, sensor=sensor), view.calibration))
        hands = frames.parts.get(Stream.HANDS)  # which are all the sensors' together, in the first one's space
        if hands is not None and self._is_new(first, Stream.HANDS, hands.time_ns):
            unpacked.append((replace(hands, time_ns=hands.time_ns + self.shift_ns), frames.calibration))
        return unpacked

    def _is_new(self, sensor: str, stream: Stream | None, time_ns: int) -> bool:
        """Returns whether this timestamp differs from the last one seen for the sensor and stream, and remembers
        it.

        With `stream` None, it is the timestamp of the sensor's whole frame set. A slow sensor's frame set is
        repeated in several of the rig's, just as a slow color frame is.
        """
        is_new = self._last_of_views.get((sensor, stream)) != time_ns + self.shift_ns
        self._last_of_views[sensor, stream] = time_ns + self.shift_ns
        return is_new

    def _place_set(self, frames: FrameSet) -> list[Frame]:
        """Updates `time_ns` and `shift_ns` for this frame set, so that it comes after the previous one. It returns
        its frames, not yet shifted, starting with the one that gives it its time (usually depth).
        """
        if not isinstance(frames, FrameSet):
            kind = type(frames).__name__
            raise KinectVizError(f"{self._destination} takes a FrameSet, not a {kind}. Use FrameSet.from_arrays.")
        parts = [frames.parts[stream] for stream in Stream if stream in frames.parts]
        self.shift_ns = self._place(frames.time_ns) - (parts[0].time_ns if parts else frames.time_ns)
        return parts

    def _place(self, time_ns: int) -> int:
        """Returns a frame set's timestamp, moved later if that is needed for it to follow the previous one.

        It warns the first time that a timestamp is moved.
        """
        if self.time_ns is not None and time_ns + self._offset_ns <= self.time_ns:
            if not self._offset_ns:
                log.warning(
                    "A set for %s has the time %.3f s, which is not after the last one's. Such sets are placed "
                    "1/30 s apart, and later ones move with them. Give each set a later time to keep your own.",
                    self._destination,
                    time_ns / SECOND,
                )
            self._offset_ns = self.time_ns + NOMINAL_PERIOD_NS - time_ns
        self.time_ns = time_ns + self._offset_ns
        return self.time_ns
