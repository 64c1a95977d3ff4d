"""What tracking makes of bodies: players in small stable slots, and the things they do."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from kinectviz.model.arrays import F32Array, U8Array, read_only
from kinectviz.model.bodies import JOINT_COUNT, Body, HandState

Side = Literal["left", "right"]
Direction = Literal["left", "right", "up", "down"]

_AT_REST = read_only(np.zeros((JOINT_COUNT, 3), np.float32))


@dataclass(frozen=True, eq=False)
class Player:
    """A body followed over time. Its arrays are laid out as a `Body`'s."""

    slot: int
    """From 0 to 5, and the same for as long as this person stays."""
    id: int
    positions: F32Array
    velocities: F32Array
    """(25, 3) meters per second; zero for a missing joint."""
    tracking: U8Array
    left_hand: HandState
    right_hand: HandState
    body: Body | None = None
    """This person's newest body as the sensor gave it, which may be another instant's than the set's."""


def untracked_player(body: Body, slot: int) -> Player:
    """A body taken as it is, with no history to smooth it by."""
    return Player(slot, body.id, body.positions, _AT_REST, body.tracking, body.left_hand, body.right_hand, body)


class EventKind(StrEnum):
    ENTER = "enter"
    LEAVE = "leave"
    GRAB = "grab"
    RELEASE = "release"
    CLAP = "clap"
    SWIPE = "swipe"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    time: float
    slot: int
    id: int
    position: tuple[float, float, float]
    """Where it happened, in camera space."""
    hand: Side | None = None
    direction: Direction | None = None
    """Which way a swipe went, as the player sees it."""
