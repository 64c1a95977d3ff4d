"""Gives the 21 points of each performer's hands, from the same bones that move the fingers in the images."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kinectviz.drivers.demo.mounting import Mounting, is_in_view
from kinectviz.drivers.demo.performance import Person
from kinectviz.drivers.demo.posing import FINGERS, PIVOTS, SHOULDER_X, Bone, finger_z
from kinectviz.drivers.demo.skeletons import body_of
from kinectviz.model.bodies import Joint
from kinectviz.model.hands import WRIST, SeenHand

_JITTER_METERS = 0.001
_THUMB_HEIGHTS = (0.845, 0.815, 0.787, 0.76)


def _attachments() -> list[tuple[Bone, float, float]]:
    """Returns (the bone that carries it, Y, Z) for each of the 21 points of the standing figure's hand."""
    points = [(Bone.PALM, PIVOTS[Bone.PALM, 1], 0.0)]
    points += [(Bone.THUMB, y, PIVOTS[Bone.THUMB, 2]) for y in _THUMB_HEIGHTS]
    for base, tip, z, tip_y in FINGERS:
        knuckle_y, middle_y = PIVOTS[base, 1], PIVOTS[tip, 1]
        joints = ((base, knuckle_y), (tip, middle_y), (tip, (middle_y + tip_y) / 2), (tip, tip_y))
        points += [(bone, y, finger_z(z, y)) for bone, y in joints]
    return points


_BONES = {side: [bone.on(side) for bone, _, _ in _attachments()] for side in (-1, 1)}
_PLACES = {side: np.array([(side * SHOULDER_X, y, z, 1) for _, y, z in _attachments()]) for side in (-1, 1)}


def hands_of(mounting: Mounting, people: Iterable[Person]) -> list[SeenHand]:
    """Returns the exact hands that lie wholly in view, of the people for whom the sensor reports a body."""
    hands = []
    for person in people:
        if (body := body_of(mounting, person, np.random.default_rng(0))) is None:
            continue
        for side in (-1, 1):
            points = mounting.to_camera(np.einsum("jab,jb->ja", person.pose.matrices[_BONES[side]], _PLACES[side]))
            # A body that is seen from behind has its sides swapped, so a hand takes the side of the nearer wrist.
            wrists = body.positions[[Joint.WRIST_LEFT, Joint.WRIST_RIGHT]]
            to_left, to_right = np.linalg.norm(wrists - points[WRIST], axis=1)
            if is_in_view(points).all():
                hands.append(
                    SeenHand(points.astype(np.float32), "left" if to_left < to_right else "right", body.id)
                )
    return hands


def jittered(hand: SeenHand, rng: np.random.Generator) -> SeenHand:
    """Returns a hand with a tracker's noise on each point."""
    return replace(hand, points=(hand.points + rng.normal(0, _JITTER_METERS, hand.points.shape)).astype(np.float32))
