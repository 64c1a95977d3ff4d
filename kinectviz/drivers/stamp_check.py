"""Replaces a camera's stamps that are of no use: those that stand still, or are on another clock than the rest."""

from dataclasses import replace

from kinectviz.drivers.faults import Faults
from kinectviz.model.clock import SECOND, to_ns
from kinectviz.model.frames import Frame, Stream

_FARTHEST_NS = 3 * SECOND
_GRACE_NS = to_ns(1.5)
"""After the sensor's clock restarts, a late stream is still on the old one for a while."""


class StampCheck:
    """Detects and replaces a camera's unusable timestamps: those that stand still, or are on another clock than the
    main stream's. The main stream, `anchor`, is usually depth; the other streams' frames are later grouped with its
    frames by time.
    """

    def __init__(self, anchor: Stream, faults: Faults, advice: str = "") -> None:
        self._anchor = anchor
        self._faults = faults
        self._advice = advice
        self._newest_anchor: Frame | None = None
        self._own_ns: dict[Stream, int] = {}
        self._given_ns: dict[Stream, int] = {}
        self._useless_since_ns: dict[Stream, int] = {}

    def checked(self, frame: Frame) -> Frame | None:
        """Returns the frame unchanged if its timestamp is usable, or None if the frame should be dropped. Once a
        stream's timestamps have been unusable for a while, its frames are returned with guessed ones.
        """
        stream = frame.stream
        anchor = self._newest_anchor
        is_useless = frame.time_ns == self._own_ns.get(stream) or self._is_astray(frame)
        self._own_ns[stream] = frame.time_ns
        if not is_useless:
            self._useless_since_ns.pop(stream, None)
        elif frame.arrival_ns - self._useless_since_ns.setdefault(stream, frame.arrival_ns) < _GRACE_NS:
            return None
        elif anchor is not None:
            self._faults.assume(
                "times", f"gives no usable times for {stream}. They are guessed, so streams may be out of step."
            )
            if self._advice:
                self._faults.tell(self._advice)
            elapsed_ns = frame.arrival_ns - anchor.arrival_ns if stream is self._anchor else 0
            frame = replace(frame, time_ns=anchor.time_ns + elapsed_ns)
        if frame.time_ns == self._given_ns.get(stream):
            return None
        self._given_ns[stream] = frame.time_ns
        if stream is self._anchor:
            self._newest_anchor = frame
        return frame

    def _is_astray(self, frame: Frame) -> bool:
        """Returns whether a frame's timestamp is so far from the main stream's latest that it must be on another
        clock.
        """
        anchor = self._newest_anchor
        if anchor is None or frame.stream is self._anchor:
            return False
        return abs(frame.time_ns - anchor.time_ns - (frame.arrival_ns - anchor.arrival_ns)) > _FARTHEST_NS
