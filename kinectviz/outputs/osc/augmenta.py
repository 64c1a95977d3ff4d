"""The OSC dialects of Augmenta's people trackers, in versions 2 and 1."""

from collections.abc import Iterator

from kinectviz.model.frame_set import FrameSet
from kinectviz.outputs.osc.objects import ObjectFrame, TrackedObject
from kinectviz.outputs.osc.packets import Message
from kinectviz.outputs.osc.players import Placing


class Augmenta:
    """Sends each blob, touch or hand as an object of Augmenta's version 2, which enters, is updated and leaves."""

    def __init__(self, kind: str, placing: Placing) -> None:
        self._kind = kind
        self._placing = placing
        self._frame = ObjectFrame()

    def messages(self, frames: FrameSet) -> Iterator[Message]:
        before = self._frame
        self._frame = frame = before.next(frames, self._kind, self._placing)
        present = {each.id for each in frame.objects}
        yield self._scene(frame)
        for order, each in enumerate(before.objects):
            if each.id not in present:
                yield from self._object("leave", each, order)
        known = {each.id for each in before.objects}
        for order, each in enumerate(frame.objects):
            yield from self._object("update" if each.id in known else "enter", each, order)

    def _scene(self, frame: ObjectFrame) -> Message:
        """Returns the message that describes the whole tracked area."""
        return "/scene", (frame.number, len(frame.objects), *frame.meters)

    def _object(self, change: str, each: TrackedObject, order: int) -> Iterator[Message]:
        """Yields the messages for an object's "enter", "update" or "leave". `order` is 0 for the oldest."""
        names = self._frame.number, each.id, order
        motion = *each.place, *each.velocity, each.heading
        box = *each.place, *each.size, 0.0
        yield f"/object/{change}", (*names, each.age_seconds, *motion, *box, each.height)
        yield f"/object/{change}/extra", (*names, *each.place, each.distance, 0.0)


class AugmentaV1(Augmenta):
    """Sends the same objects as `Augmenta`, with the addresses and arguments of version 1."""

    def _scene(self, frame: ObjectFrame) -> Message:
        count = len(frame.objects)
        covered = min(sum((each.area for each in frame.objects), 0.0), 1.0)
        motion = (sum(each.velocity[axis] for each in frame.objects) / max(count, 1) for axis in (0, 1))
        # Version 1 states the area in pixels. Centimeters keep its shape.
        width, height = (round(100 * side) for side in frame.meters)
        return "/au/scene", (frame.number, covered, count, *motion, width, height, 0)

    def _object(self, change: str, each: TrackedObject, order: int) -> Iterator[Message]:
        address = {"enter": "/au/personEntered", "update": "/au/personUpdated", "leave": "/au/personWillLeave"}
        corner = (center - side / 2 for center, side in zip(each.place, each.size, strict=True))
        motion = *each.place, *each.velocity, each.distance
        top = *each.place, each.height
        yield address[change], (each.id, order, each.age_frames, *motion, *corner, *each.size, *top)
