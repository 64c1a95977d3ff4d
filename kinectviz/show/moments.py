"""Defines `Moment`, the little of a frame set that scenes and triggers go by, kept even if it is never drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import Joint
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import INDEX_TIP
from kinectviz.model.people import people_count
from kinectviz.model.players import Event

Point = tuple[float, float, float]

_HAND_JOINTS = {"left": Joint.HAND_LEFT, "right": Joint.HAND_RIGHT}


@dataclass(frozen=True, slots=True)
class Moment:
    """The time of one frame set, with where its people are and what they did."""

    seconds: float
    """The time since the source's first set."""
    people: int = 0
    events: Sequence[Event] = ()
    places: Sequence[tuple[float, float]] = ()
    """Where each person stands, as (x, z) in meters in floor space."""
    pointers: Sequence[Point] = ()
    """The hands, fingertips and touches that can dwell in a region of the picture, in camera space."""

    @classmethod
    def of(cls, frames: FrameSet, seconds: float = 0.0) -> "Moment":
        """Returns the moment of a frame set. It does not make a live source look for blobs, fingers or touches."""
        pointers = tuple((float(x), float(y), float(z)) for x, y, z in _pointers(frames))
        return cls(seconds, people_count(frames), frames.events, tuple(_places(frames)), pointers)


def _places(frames: FrameSet) -> Iterator[tuple[float, float]]:
    """Yields the (x, z) of each person on the floor: of the players, or of the blobs if those are more.

    Without a floor, the sensor is taken to be level.
    """
    if len(frames.found_blobs) > len(frames.players):
        for blob in frames.found_blobs:
            yield float(blob.floor_position[0]), float(blob.floor_position[1])
        return
    floor = None if frames.floor is None else FloorSpace(frames.floor.astype(np.float64))
    for player in frames.players:
        joints = player.positions[np.isfinite(player.positions).all(axis=1)]
        if len(joints):
            has_hips = np.isfinite(player.positions[Joint.SPINE_BASE]).all()
            center = player.positions[Joint.SPINE_BASE] if has_hips else joints.mean(axis=0)
            x, _, z = center if floor is None else floor.points(center)
            yield float(x), float(z)


def _pointers(frames: FrameSet) -> Iterator[F32Array]:
    """Yields the point of each touch and of each hand, which is its index fingertip if its fingers were read."""
    for touch in frames.found_touches:
        yield touch.point
    for hand in frames.found_hands:
        yield hand.points[INDEX_TIP]
    with_fingers = {(hand.body, hand.side) for hand in frames.found_hands}
    for player in frames.players:
        for side, joint in _HAND_JOINTS.items():
            if player.tracking[joint] and (player.id, side) not in with_fingers:
                yield player.positions[joint]
