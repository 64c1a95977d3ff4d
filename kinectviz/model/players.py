"""Defines what tracking makes of bodies: players, who keep small numbered slots, and the events that they cause."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from kinectviz.model.arrays import F32Array, U8Array, read_only
from kinectviz.model.bodies import JOINT_COUNT, Body, HandState
from kinectviz.model.pickling import ReadOnlyFields

Side = Literal["left", "right"]
Direction = Literal["left", "right", "up", "down"]

_AT_REST = read_only(np.zeros((JOINT_COUNT, 3), np.float32))


@dataclass(frozen=True, eq=False)
class Player(ReadOnlyFields):
    """A person whom tracking follows over time. The arrays have a row for each `Joint`, as a `Body`'s do."""

    slot: int
    """The player's number from 0 to 5, which is the same for as long as this person stays."""
    id: int
    """The source's id for this person's body."""
    positions: F32Array
    """The (25, 3) joints in meters in camera space, smoothed unless smoothing is off; NaN for a missing joint."""
    velocities: F32Array
    """The (25, 3) velocities of the joints in meters per second; zero for a missing joint."""
    tracking: U8Array
    """The (25,) `Tracking` value of each joint."""
    left_hand: HandState
    """The shape of the person's own left hand."""
    right_hand: HandState
    """The shape of the person's own right hand."""
    body: Body | None = None
    """This person's newest body as the sensor gave it, which may be another instant's than the set's."""
    is_predicted: bool = False
    """Whether `positions` have been moved ahead in time, by the `predict` setting."""

    def __repr__(self) -> str:
        return f"<Player in slot {self.slot}: body {self.id}>"


def untracked_player(body: Body, slot: int) -> Player:
    """Returns a tracked player made straight from one body, for a frame set that has not been through tracking.

    With no earlier frames to go by, its positions are unsmoothed and its velocities are zero.
    """
    return Player(slot, body.id, body.positions, _AT_REST, body.tracking, body.left_hand, body.right_hand, body)


class EventKind(StrEnum):
    """The things that a tracked player can do to cause an `Event`, such as entering, clapping or swiping."""

    ENTER = "enter"
    LEAVE = "leave"
    GRAB = "grab"
    RELEASE = "release"
    CLAP = "clap"
    SWIPE = "swipe"
    PINCH = "pinch"
    UNPINCH = "unpinch"
    POINT = "point"
    GESTURE = "gesture"


@dataclass(frozen=True)
class Event:
    """Something that a tracked player did, such as entering or clapping."""

    kind: EventKind
    """What the player did."""
    time: float
    """When it happened, in seconds on the source's own clock."""
    slot: int
    """The player's slot."""
    id: int
    """The source's id for the player's body."""
    position: tuple[float, float, float]
    """Where it happened, in camera space."""
    hand: Side | None = None
    """The hand that did it, if it was one hand."""
    direction: Direction | None = None
    """Which way a swipe went, as the player sees it."""
    name: str | None = None
    """The name of a `gesture`, such as "wave" or one that the user has taught."""

    def __repr__(self) -> str:
        what = " ".join(filter(None, (self.kind, self.direction, self.name)))
        hand = f", {self.hand} hand" if self.hand else ""
        return f"<Event {what} at {self.time:.3f} s: slot {self.slot}{hand}>"
