"""Turns blobs, touches or hands into the tracked objects that TUIO and Augmenta both send."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import HANDS
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import INDEX_TIP
from kinectviz.outputs.osc.players import Placing

Pair = tuple[float, float]

_EDGE_MARGIN = 0.03
"""How far outside 0 to 1 a known object may stray, so that someone who stands on the edge does not flicker."""
_LONGEST_STEP_SECONDS = 1.0
"""After a longer step between frame sets, as in a seek, an id may belong to someone else."""
_VELOCITY_SECONDS = 0.06
"""The time constant that steadies a velocity."""
_LEAST_SPEED = 0.1
"""Under this many meters a second, an object keeps its heading, since noise would spin it."""
_HAND_AREA = 0.01
_PICTURE_METERS = (4.0, 3.0)
"""The size that is stated for hands, whose places are in a picture: about what a sensor sees at 3 m."""
_LARGEST_ID = 2**31 - 1


@dataclass(frozen=True)
class _Sighting:
    """A blob, touch or hand in one frame set. `key` identifies it, and `place` may lie outside 0 to 1."""

    key: object
    place: Pair
    area: float
    height: float
    distance: float


@dataclass(frozen=True)
class TrackedObject:
    """A blob, touch or hand as a receiver knows it. Places and sizes are fractions, from the area's top left."""

    id: int
    """A number that no earlier object of this sender has had, across loops and seeks."""
    place: Pair
    size: Pair
    """The width and height of a disk that has the object's area."""
    height: float
    """The meters from the surface to the object's top."""
    distance: float
    """The meters from the sensor."""
    velocity: Pair = (0.0, 0.0)
    """The change of `place` in a second."""
    acceleration: float = 0.0
    """The change of speed in a second."""
    heading: float = 0.0
    """The direction of the last movement, in degrees counterclockwise from the right."""
    age_seconds: float = 0.0
    age_frames: int = 0

    @property
    def area(self) -> float:
        """The share of the whole area that the object covers."""
        return math.pi / 4 * self.size[0] * self.size[1]


@dataclass(frozen=True)
class ObjectFrame:
    """The tracked objects of one frame set, oldest first, and what is needed to work out the next such frame."""

    number: int = 0
    """Counts the frames that were sent, from 1. It never goes back, as receivers would drop the frames after."""
    meters: Pair = _PICTURE_METERS
    """The width and height of the area that places are fractions of."""
    objects: tuple[TrackedObject, ...] = ()
    keys: tuple[object, ...] = ()
    """For each object, the source's own id for it."""
    time: float = -math.inf
    last_id: int = 0

    def next(self, frames: FrameSet, kind: str, placing: Placing) -> "ObjectFrame":
        """Returns the frame that follows this one, with the "blobs", "touches" or "hands" of a frame set."""
        step = frames.time - self.time
        known = dict(zip(self.keys, self.objects, strict=True)) if 0 <= step <= _LONGEST_STEP_SECONDS else {}
        meters = frames.surface.size if frames.surface and kind != "hands" else self.meters
        sightings = {each.key: each for each in _sightings(frames, kind, placing)}
        objects = {}
        for key, before in known.items():
            if key in sightings and _is_inside(sightings[key].place, _EDGE_MARGIN):
                objects[key] = _moved(before, _object_of(sightings[key], before.id, meters), step, meters)
        last_id = self.last_id
        for key, sighting in sightings.items():
            if key not in objects and _is_inside(sighting.place, 0):
                last_id = last_id % _LARGEST_ID + 1
                objects[key] = _object_of(sighting, last_id, meters)
        number = self.number % _LARGEST_ID + 1
        return ObjectFrame(number, meters, tuple(objects.values()), tuple(objects), frames.time, last_id)


def _sightings(frames: FrameSet, kind: str, placing: Placing) -> Iterator[_Sighting]:
    """Yields a frame set's "blobs", "touches" or "hands"."""
    if kind == "blobs":
        for blob in frames.blobs:
            assert frames.surface is not None
            x, y = frames.surface.place_of(blob.top).tolist()
            yield _Sighting(blob.id, (x, y), blob.area, blob.height, math.hypot(*blob.top))
    elif kind == "touches":
        for touch in frames.touches:
            x, y = touch.position.tolist()
            yield _Sighting(touch.id, (x, y), touch.area, 0.0, math.hypot(*touch.point))
    elif points := _hand_points(frames):
        places = placing(frames, np.array(list(points.values()))).tolist()
        for (key, point), (x, y) in zip(points.items(), places, strict=True):
            yield _Sighting(key, (x, y), _HAND_AREA, 0.0, math.hypot(*point))


def _hand_points(frames: FrameSet) -> dict[object, F32Array]:
    """Returns each hand's point by a lasting key: its index finger's tip if that was read, else its joint."""
    points: dict[object, F32Array] = {}
    for player in frames.players:
        for side, joint in zip(("left", "right"), HANDS, strict=True):
            if player.tracking[joint]:
                points[player.id, side] = player.positions[joint]
    for hand in frames.found_hands:
        if hand.body is None:
            points[hand.id] = hand.points[INDEX_TIP]
        elif (hand.body, hand.side) in points:
            points[hand.body, hand.side] = hand.points[INDEX_TIP]
    return points


def _is_inside(place: Pair, margin: float) -> bool:
    return all(-margin <= value <= 1 + margin for value in place)


def _object_of(sighting: _Sighting, id: int, meters: Pair) -> TrackedObject:
    """Returns a sighting as a new object at rest, in an area of this width and height."""
    x, y = (min(max(value, 0.0), 1.0) for value in sighting.place)
    diameter = 2 * math.sqrt(sighting.area / math.pi)
    size = diameter / meters[0], diameter / meters[1]
    return TrackedObject(id, (x, y), size, float(sighting.height), sighting.distance)


def _moved(before: TrackedObject, now: TrackedObject, step: float, meters: Pair) -> TrackedObject:
    """Returns the object `now` with its motion and age filled in, given how it was `step` seconds earlier."""
    if step == 0:
        return replace(before, place=now.place)
    weight = 1 - math.exp(-step / _VELOCITY_SECONDS)
    across, down = (
        old + weight * ((end - start) / step - old)
        for old, start, end in zip(before.velocity, before.place, now.place, strict=True)
    )
    right, up = across * meters[0], -down * meters[1]
    is_moving = math.hypot(right, up) > _LEAST_SPEED
    return replace(
        now,
        velocity=(across, down),
        acceleration=(math.hypot(across, down) - math.hypot(*before.velocity)) / step,
        heading=math.degrees(math.atan2(up, right)) % 360 if is_moving else before.heading,
        age_seconds=before.age_seconds + step,
        age_frames=before.age_frames + 1,
    )
