"""Lists the emitters in a frame set, which are whatever effects treat as hands.

They are the players' hands and the hands without a body. Where there are no players, blobs and touches are too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pyglm import glm

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import HandState, Joint, Tracking
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.hands import WRIST, Hand
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.players import Player
from kinectviz.render.found_buffer import fingered_hands

EmitterKey = tuple[str, int]
"""The kind of an emitter and its id, which together stay the same from one frame set to the next."""

_FARTHEST = 100.0
_SIDES = ("left", "right")
_HAND_JOINTS = ((Joint.HAND_LEFT, Joint.WRIST_LEFT), (Joint.HAND_RIGHT, Joint.WRIST_RIGHT))
_PALM = [WRIST, 5, 9, 13, 17]
_MIDDLE_JOINTS = [6, 10, 14, 18]
_TIPS = [8, 12, 16, 20]


@dataclass(frozen=True)
class Emitter:
    """A hand, a blob or a touch, as the source of an effect's particles."""

    key: EmitterKey
    position: glm.vec3
    color: int
    """The index of its color among the players' colors."""
    side: int | None = None
    """0 for a left hand, 1 for a right hand, and None for a blob or a touch."""
    number: int | None = None
    """The fixed hand number of a player's hand."""
    fingers: int | None = None
    """The index of its fingers in `fingered_hands`, if they could be read."""
    is_fist: bool = False
    is_guess: bool = False
    """Whether its position was only inferred."""


def emitters_in(frames: FrameSet) -> list[Emitter]:
    """Returns the emitters of a frame set, with the players' hands first."""
    hands = fingered_hands(frames)
    emitters = [emitter for player in frames.players for emitter in _hands_of(player, hands)]
    emitters += [_bodiless(hand, index) for index, hand in enumerate(hands) if hand.body is None]
    if not frames.players:
        places = [(("touch", touch.id), touch.point) for touch in frames.found_touches]
        places += [(("blob", blob.id), blob.top) for blob in frames.found_blobs]
        emitters += [Emitter(key, _vector(position), key[1] % MAX_PLAYERS) for key, position in places]
    return [emitter for emitter in emitters if glm.length(emitter.position) < _FARTHEST]


def _hands_of(player: Player, hands: list[Hand]) -> Iterator[Emitter]:
    """Yields an emitter for each of a player's hands that has a joint, or has fingers among `hands`."""
    own: dict[str, int] = {hand.side: index for index, hand in enumerate(hands) if hand.body == player.id}
    for side, state in enumerate((player.left_hand, player.right_hand)):
        fingers = own.get(_SIDES[side])
        joint = next(
            (joint for joint in _HAND_JOINTS[side] if player.tracking[joint] != Tracking.NOT_TRACKED), None
        )
        is_guess = joint is None or player.tracking[joint] == Tracking.INFERRED
        if fingers is not None and is_guess:
            position = _palm(hands[fingers])
        elif joint is not None:
            position = _vector(player.positions[joint])
        else:
            continue
        yield Emitter(
            (_SIDES[side], player.id),
            position,
            player.slot,
            side,
            number=2 * player.slot + side,
            fingers=fingers,
            is_fist=state == HandState.CLOSED,
            is_guess=is_guess and fingers is None,
        )


def _bodiless(hand: Hand, index: int) -> Emitter:
    """Returns the emitter of a hand that has no body. `index` is its place in `fingered_hands`."""
    reach = np.linalg.norm(hand.points - hand.points[WRIST], axis=1)
    is_fist = bool((reach[_TIPS] < reach[_MIDDLE_JOINTS]).all())
    side = _SIDES.index(hand.side)
    key = f"bodiless {hand.side}", hand.id
    return Emitter(key, _palm(hand), hand.id % MAX_PLAYERS, side, fingers=index, is_fist=is_fist)


def _palm(hand: Hand) -> glm.vec3:
    return _vector(hand.points[_PALM].mean(axis=0))


def _vector(position: F32Array) -> glm.vec3:
    return glm.vec3(position.tolist())
