"""Relates hands to the bodies of a frame set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import HANDS, PARENTS, known_positions
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import SIDES, WRIST, Hand

_FARTHEST_WRIST = 0.3
"""How many meters a hand's wrist may be from that of a body which it was not known to belong to."""


def skeletons_in(frames: FrameSet) -> dict[int, F32Array]:
    """Returns the (25, 3) joints of everyone in a frame set by body id, with NaN for a missing joint.

    It includes the players, whom a set has even when its own body frame is late.
    """
    bodies = (*(player.body for player in frames.players if player.body), *frames.bodies)
    return {body.id: known_positions(body.positions, body.tracking) for body in bodies}


def with_present_bodies(hands: Sequence[Hand], frames: FrameSet) -> tuple[Hand, ...]:
    """Returns the hands with each `body` naming a body of this frame set, or None.

    Stored hands name the bodies that they were recorded with. Those get other ids when a rig is fused again or
    `--skeletons model` is given, and are gone with `--skeletons none`.
    """
    if all(hand.body is None for hand in hands):
        return tuple(hands)
    skeletons = skeletons_in(frames)
    return tuple(hand if hand.body is None else replace(hand, body=_owner(hand, skeletons)) for hand in hands)


def _owner(hand: Hand, skeletons: Mapping[int, F32Array]) -> int | None:
    """Returns the id of the body that a hand names, unless the hand is far from that body's wrist and at another's.

    It returns None if neither body is among the skeletons.
    """
    wrist = PARENTS[HANDS[SIDES.index(hand.side)]]
    gaps = {id: float(np.linalg.norm(joints[wrist] - hand.points[WRIST])) for id, joints in skeletons.items()}
    near = [id for id, gap in gaps.items() if gap < _FARTHEST_WRIST]
    if hand.body in near or (hand.body in skeletons and not near):
        return hand.body
    return min(near, key=gaps.__getitem__, default=None)
