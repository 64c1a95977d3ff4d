"""Reads from the color picture whether a hand is open, closed or a lasso."""

from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HANDS, PARENTS, HandState, Joint
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.hands import straightness
from kinectviz.model.rotations import unit
from kinectviz.tracking.pose.frame_images import FrameImages
from kinectviz.tracking.pose.networks import Networks
from kinectviz.tracking.pose.person import Person
from kinectviz.tracking.pose.pictures import Crop, Picture

_HAND_METERS = 0.19
_LEAST_PIXELS = 24
"""The least length of a hand that can be read, from the wrist to the fingertips."""
_PAUSE_NS = 125 * MILLISECOND
"""The pause between readings of one person's hands, since a hand costs nearly as much time as a body."""
_HANGING_PAUSE_NS = 490 * MILLISECOND
"""The time between readings of a hand that is not raised."""
_STALE_NS = 900 * MILLISECOND
"""The age at which a hand's last reading is too old, so that the hand is read again in any case."""
_STRAIGHT = 1.05


def read_hands(images: FrameImages, crowd: int, person: Person) -> None:
    """Runs the hand network to update whether a person's hands are open, closed or a lasso, if enough time has
    passed since it last ran for them.

    The more people are in view (`crowd`), the longer it waits. The two hands are checked alternately, unless
    nothing recent is known of one.
    """
    skeleton = person.sighting.skeleton
    read_ns = person.hands_read_ns
    waits = [_STALE_NS if each is None else images.time_ns - each for each in read_ns]
    is_pausing = min(waits) < _PAUSE_NS * max(1, crowd / 2)
    for side in sorted((0, 1), key=lambda side: -waits[side]):
        hand = HANDS[side]
        is_stale = waits[side] >= _STALE_NS
        if is_stale or not skeleton.seen[hand]:
            person.hands[side] = HandState.UNKNOWN
        is_raised = (skeleton.joints[hand] - skeleton.joints[Joint.SPINE_BASE]) @ images.up > 0.1
        if not is_stale and (is_pausing or (not is_raised and waits[side] < _HANGING_PAUSE_NS)):
            continue
        if images.color and (crop := _crop_of(images, person, hand)) and not images.color.is_dark(crop):
            person.hands[side] = read_hand(images.networks, images.color, crop)
            read_ns[side] = images.time_ns
            is_pausing = True


def read_hand(networks: Networks, picture: Picture, crop: Crop) -> HandState:
    """Returns the state of the hand in a crop, judged by which fingers are straight."""
    assert networks.hand is not None
    marks = networks.hand.landmarks(picture, crop)
    if not marks.presence > 0.5 and crop.up[1] > -crop.side / 4:
        # An arm that points at the camera tells little of its hand, which is then mostly held upright.
        marks = networks.hand.landmarks(picture, replace(crop, up=np.array([0, -crop.side / 2])))
    if not marks.presence > 0.5:
        return HandState.UNKNOWN
    index, middle, ring, little = (straightness(marks.pixels) > _STRAIGHT).tolist()
    if index and not ring and not little:
        return HandState.LASSO  # which a Kinect also takes one pointing finger for
    straight = index + middle + ring + little
    if straight >= 3:
        return HandState.OPEN
    return HandState.UNKNOWN if straight else HandState.CLOSED


def _crop_of(images: FrameImages, person: Person, hand: Joint) -> Crop | None:
    """Returns the crop around one of a person's hands, or None if the hand cannot be read."""
    skeleton = person.sighting.skeleton
    view = images.color_view
    wrist = PARENTS[hand]
    length = _HAND_METERS * view.lens.fy / skeleton.joints[hand, 2]
    arm = view.project(skeleton.joints[[PARENTS[wrist], wrist, hand]])
    if not (images.networks.hand and skeleton.seen[hand] and length >= _LEAST_PIXELS and view.sees(arm[-1])):
        return None
    return crop_at_wrist(arm, length, view.lens.mirrored)


def crop_at_wrist(arm: F64Array, length: float, mirrored: bool) -> Crop:
    """Returns the crop around a hand that is `length` pixels long, given the pixels of its elbow, wrist and palm.

    The crop is roomy, since a skeleton shows only roughly where a hand points.
    """
    elbow_at, wrist_at, palm_at = arm
    way = unit(palm_at - wrist_at + 0.1 * (wrist_at - elbow_at) + (0, -1))
    return Crop(palm_at + 0.1 * length * way, 0.85 * length * way, mirrored)
