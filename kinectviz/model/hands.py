"""Defines `Hand`, which holds the 21 points of one hand's wrist and fingers."""

from dataclasses import dataclass

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.pickling import ReadOnlyFields
from kinectviz.model.players import Side

HAND_POINT_COUNT = 21
WRIST = 0
THUMB_TIP = 4
INDEX_TIP = 8
MIDDLE_KNUCKLE = 9
KNUCKLES = (5, 9, 13, 17)
"""The points at which the four fingers begin, from the index finger to the little one."""
MIDDLE_JOINTS = (6, 10, 14, 18)
FINGER_TIPS = (8, 12, 16, 20)
SIDES: tuple[Side, Side] = ("left", "right")
MAX_HANDS = 32
"""The most hands that one frame set holds."""
HAND_POINT_PARENTS = (0, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19)
"""For each of a hand's points, the one before it on the way from the wrist. The wrist is its own parent."""
HAND_POINT_NAMES = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(
        f"{finger}_{joint}"
        for finger in ("index", "middle", "ring", "little")
        for joint in ("mcp", "pip", "dip", "tip")
    ),
)
"""The names of a hand's points in tables and OSC addresses."""
NO_PLAYER = -1
"""The `Event.slot` of something that was done by a hand with no body. `Event.id` is then the hand's id."""


@dataclass(frozen=True, eq=False)
class SeenHand:
    """The points of one hand at one instant, before the hand is given an id and its pinch is measured."""

    points: F32Array
    """The (21, 3) points in meters in camera space, in the order of `Hand.points`."""
    side: Side
    """Which of the person's own hands it is."""
    body: int | None = None
    """The id of the body that the hand belongs to, if it has one."""
    is_distance_assumed: bool = False
    """Whether the hand's distance is a guess, because no depth was measured there."""
    presence: float = 1.0
    """The likelihood that these points lie on a hand. It is lower for a blurred or partly hidden one."""


@dataclass(frozen=True, eq=False)
class Hand(ReadOnlyFields):
    """One hand whose fingers could be read, with or without a body in view."""

    id: int
    """The hand's number, which is the same for as long as the hand stays in view."""
    points: F32Array
    """The (21, 3) points in meters in camera space, in MediaPipe's order: the wrist, then four for each finger from
    the thumb to the little finger, each ending in its tip.
    """
    side: Side
    """Which of the person's own hands it is."""
    pinch: float
    """How nearly the tips of the thumb and the index finger touch, from 0 (far apart) to 1."""
    body: int | None = None
    """The id of the body that the hand belongs to, or None if no body is in view."""
    is_pinching: bool = False
    """Whether a pinch has begun, and has not yet been let go."""
    is_pointing: bool = False
    """Whether the index finger is straight while the three beside it are bent."""
    is_distance_assumed: bool = False
    """Whether the hand's distance is a guess, because no depth was measured there."""

    def __repr__(self) -> str:
        return f"<Hand {self.id}: {self.side}, pinch {self.pinch:.2f}>"


def straightness(points: F32Array | F64Array) -> F64Array:
    """Returns, for the four fingers from the index to the little one, how many times as far from the wrist the tip
    is as the middle joint. That is about 1.3 for a straight finger, and 0.7 for one in a fist.
    """
    reach = np.linalg.norm(points - points[WRIST], axis=1)
    return np.asarray(reach[list(FINGER_TIPS)] / reach[list(MIDDLE_JOINTS)].clip(min=1e-6))
