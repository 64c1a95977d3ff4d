"""Reads from the color picture whether a hand is open, closed or a lasso."""

from dataclasses import replace

import numpy as np

from kinectviz.model.bodies import HANDS, PARENTS, HandState, Joint
from kinectviz.model.clock import MILLISECOND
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
_MIDDLE_JOINTS = [6, 10, 14, 18]
"""The hand network's landmarks for the middle joints of the four fingers."""
_TIPS = [8, 12, 16, 20]
"""The hand network's landmarks for the tips of the four fingers."""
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
    presence, points = networks.hand(picture, crop)
    if not presence > 0.5 and crop.up[1] > -crop.side / 4:
        # An arm that points at the camera tells little of its hand, which is then mostly held upright.
        presence, points = networks.hand(picture, replace(crop, up=np.array([0, -crop.side / 2])))
    if not presence > 0.5:
        return HandState.UNKNOWN
    reach = np.linalg.norm(points - points[0], axis=1)
    index, middle, ring, little = (reach[_TIPS] > _STRAIGHT * reach[_MIDDLE_JOINTS]).tolist()
    if index and not ring and not little:
        return HandState.LASSO  # which a Kinect also takes one pointing finger for
    straight = index + middle + ring + little
    if straight >= 3:
        return HandState.OPEN
    return HandState.UNKNOWN if straight else HandState.CLOSED


def _crop_of(images: FrameImages, person: Person, hand: Joint) -> Crop | None:
    """Returns the crop around one of a person's hands, or None if the hand cannot be read.

    The crop is roomy, since the body network knows only roughly where a hand points.
    """
    skeleton = person.sighting.skeleton
    view = images.color_view
    wrist = PARENTS[hand]
    length = _HAND_METERS * view.lens.fy / skeleton.joints[hand, 2]
    elbow_at, wrist_at, palm_at = view.project(skeleton.joints[[PARENTS[wrist], wrist, hand]])
    if not (images.networks.reads_hands and skeleton.seen[hand] and length >= _LEAST_PIXELS and view.sees(palm_at)):
        return None
    way = unit(palm_at - wrist_at + 0.1 * (wrist_at - elbow_at) + (0, -1))
    return Crop(palm_at + 0.1 * length * way, 0.85 * length * way, view.lens.mirrored)
