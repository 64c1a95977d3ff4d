"""The TUIO 1.1 dialect of OSC, which multi-touch programs read."""

from collections.abc import Iterator

from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.osc.objects import ObjectFrame, TrackedObject
from kinectviz.outputs.osc.packets import MAX_BUNDLE_BYTES, Bundle, Message, size_in_bundle
from kinectviz.outputs.osc.players import Placing

_CURSOR = "/tuio/2Dcur"
_BLOB = "/tuio/2Dblb"


class Tuio:
    """Sends each blob, touch or hand as a TUIO cursor. A blob is also sent as a TUIO blob, with the same id."""

    def __init__(self, kind: str, placing: Placing) -> None:
        self._kind = kind
        self._placing = placing
        self._frame = ObjectFrame()

    def messages(self, frames: FrameSet) -> Iterator[Bundle]:
        self._frame = frame = self._frame.next(frames, self._kind, self._placing)
        yield from _bundles(_CURSOR, frame, [_cursor(each) for each in frame.objects])
        if self._kind == "blobs":
            yield from _bundles(_BLOB, frame, [_blob(each) for each in frame.objects])


def _cursor(each: TrackedObject) -> Message:
    return _CURSOR, ("set", each.id, *each.place, *each.velocity, each.acceleration)


def _blob(each: TrackedObject) -> Message:
    """Returns an object's `set` message as a disk, whose angle, turn rate and turn acceleration are 0."""
    shape = 0.0, *each.size, each.area
    return _BLOB, ("set", each.id, *each.place, *shape, *each.velocity, 0.0, each.acceleration, 0.0)


def _bundles(address: str, frame: ObjectFrame, updates: list[Message]) -> Iterator[Bundle]:
    """Yields one profile's `set` messages in as many bundles as they need, each of which fits a datagram.

    Every bundle lists all the ids that are alive, since a receiver removes whichever it does not find there.
    """
    alive: Message = address, ("alive", *(each.id for each in frame.objects))
    opening = (address, ("source", "kinectviz")), alive
    closing = address, ("fseq", frame.number)
    room = MAX_BUNDLE_BYTES - Bundle((*opening, closing)).size
    count = room // size_in_bundle(updates[0]) if updates else 1
    for start in range(0, max(len(updates), 1), count):
        yield Bundle((*opening, *updates[start : start + count], closing))
