"""Keeps what the pose model knows of one person between frames: where to look next, and what must not change."""

import math
from dataclasses import replace

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array, U8Array
from kinectviz.model.bodies import Body, HandState, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.tracking.pose.bones import BoneLengths
from kinectviz.tracking.pose.frame_images import Lead, Sighting
from kinectviz.tracking.pose.lifting import TRUNK, Skeleton
from kinectviz.tracking.pose.pictures import Crop
from kinectviz.tracking.pose.sides import Sides
from kinectviz.tracking.pose.steadying import LiveFilter, Measurement

_COASTING_SECONDS = 1.0
_FASTEST = 4.0
"""A person's highest speed, in meters a second."""
_HARDEST_PUSH = 3.0
"""How much a person's speed, in meters a second, can change in one second."""
_COLOR_RETRY_SECONDS = 0.5
_DOUBT_SECONDS = 2.0
_MASK_SECONDS = (0.05, 0.25)
"""The time between a person's masks, which are costly to make: if they have moved, and if they have not."""
_MASK_METERS = 0.08
"""How far a joint must move for the next mask to be made sooner."""
_CLOTHES_METERS = 3 / 255
"""How far off a difference of one level in the color of their clothes makes someone seem."""


class Person:
    """One person whom the pose model follows, with their motion, bone lengths, clothes' colors and hand states."""

    def __init__(self, id: int, index: int, sighting: Sighting, time_ns: int) -> None:
        self.id = id
        self.index = index
        self._sides = Sides()
        self.sighting = replace(sighting, skeleton=self._sides.correct(sighting.skeleton, 0, sighting.in_color))
        """The last sighting, with its skeleton steadied."""
        self.seen_ns = self._color_tried_ns = self._mask_ns = self.sure_ns = time_ns
        self.hands = [HandState.UNKNOWN, HandState.UNKNOWN]
        self.hands_read_ns: list[int | None] = [None, None]
        self.pixels = sighting.pixels
        """The person's pixels in the newest scan, which are kept up even while the network does not find the
        person.
        """
        self._velocity = np.zeros(3)
        self._receding = 0.0
        """The speed away from the camera in meters a second, while the person's distance is a guess."""
        self._clothes = sighting.clothes
        self._masked = sighting
        self._bones = BoneLengths(self.sighting.skeleton)
        self.filter = LiveFilter()

    @property
    def is_doubtful(self) -> bool:
        """Whether this person's sightings have been unconvincing for so long that they are probably furniture."""
        return self.seen_ns - self.sure_ns > _DOUBT_SECONDS * SECOND

    def unseen_for(self, time_ns: int) -> float:
        """Returns the seconds from the last sighting to this time."""
        return (time_ns - self.seen_ns) / SECOND

    def joints_at(self, time_ns: int) -> F64Array:
        """Returns where the joints are expected at a time, if the person keeps their velocity."""
        return self.sighting.skeleton.joints + self._travel(time_ns)

    def lead(self, time_ns: int) -> Lead:
        """Returns a `Lead` that tells where to look for this person in the frame at `time_ns`, whether to try the
        color image, and whether a new mask of them is due.
        """
        tries_color = self.sighting.in_color or time_ns - self._color_tried_ns > _COLOR_RETRY_SECONDS * SECOND
        if tries_color:
            self._color_tried_ns = time_ns
        now, then = self.sighting, self._masked
        moves = (now.skeleton.joints - then.skeleton.joints - now.center + then.center)[now.skeleton.seen, :2]
        has_moved = np.abs(moves).max(initial=0) > _MASK_METERS
        wants_mask = time_ns - self._mask_ns > _MASK_SECONDS[0 if has_moved else 1] * SECOND
        aim = self.sighting.aim + self._travel(time_ns)
        return Lead(aim, self.pixels, self.joints_at(time_ns), tries_color, wants_mask, self._bones.lengths)

    def match_cost(self, sighting: Sighting, time_ns: int) -> float:
        """Returns the cost of matching a detected skeleton to this person: its distance in meters from their
        expected position, plus a penalty for different clothing colors. It is infinite if they could not have moved
        that far.
        """
        expected = self.sighting.center + self._travel(time_ns)
        center = sighting.center
        gap = center - expected
        if not (sighting.is_measured and self.sighting.is_measured):
            gap = np.append(center[:2] * expected[2] / center[2] - expected[:2], 0.25 * gap[2])
        distance = float(np.linalg.norm(gap))
        if distance > 0.7 + min(1.5 * self.unseen_for(time_ns), 1.5):
            return math.inf
        if self._clothes is None or sighting.clothes is None:
            return distance
        return distance + _CLOTHES_METERS * float(np.abs(self._clothes - sighting.clothes).mean())

    def update(self, sighting: Sighting, time_ns: int) -> None:
        """Takes a new sighting of this person, and updates their velocity, bone lengths and clothes' colors."""
        seconds = max(self.unseen_for(time_ns), 1e-3)
        old = self.sighting
        skeleton = self._sides.correct(sighting.skeleton, seconds, sighting.in_color)
        center, top = sighting.aim
        if sighting.is_measured:
            # A crop that follows a half-hidden person too closely shrinks until it loses them.
            reach = np.linalg.norm(top - center)
            usual = np.linalg.norm(np.subtract(*old.aim))
            top = center + (top - center) * (
                1 + (usual / reach - 1) * _kept(seconds, 0.1 / max(sighting.fit, 0.3) ** 4)
            )
        else:
            skeleton = self._steadied(skeleton, old.skeleton.joints, seconds)
            center, top = sighting.aim * skeleton.joints[TRUNK, 2].mean() / center[2]
        self._bones.learn(skeleton)
        self.sighting = replace(sighting, skeleton=skeleton, aim=np.array([center, top]))
        velocity = ((self.sighting.center - old.center) / seconds).clip(-_FASTEST, _FASTEST)
        # The last look at someone who is going behind another is often off, and must not send them flying.
        change, most = (velocity - self._velocity) * (1 - _kept(seconds, 0.2)), _HARDEST_PUSH * seconds
        self._velocity = self._velocity + change.clip(-most, most)
        if not (sighting.is_measured and old.is_measured):
            self._velocity[2] = 0
        if sighting.clothes is not None:
            usual_clothes = sighting.clothes if self._clothes is None else self._clothes
            self._clothes = sighting.clothes + (usual_clothes - sighting.clothes) * _kept(min(seconds, 0.1), 2.0)
        if sighting.marks.mask is not None:
            self._masked = self.sighting
            self._mask_ns = time_ns
        self.seen_ns = time_ns
        self.pixels = sighting.pixels

    def move_with(self, bulk: F32Array | None, time_ns: int) -> None:
        """Sets the person's velocity so that their predicted position follows `bulk`, the mean of their depth
        points.

        This keeps someone whom the network cannot recognize, as when they bend far over, in the right place.
        """
        if bulk is not None and self.sighting.bulk is not None and (seconds := self.unseen_for(time_ns)) > 0:
            self._velocity = (bulk - self.sighting.bulk) * np.array([1.0, 0, 1]) / min(seconds, _COASTING_SECONDS)

    def mask(self) -> tuple[U8Array, Crop] | None:
        """Returns (the person's newest segmentation mask, the image region that it covers), or None if there is no
        mask. The region is shifted by how far they have moved since the mask was made.
        """
        then, now = self._masked.marks, self.sighting.marks
        if then.mask is None:
            return None
        return then.mask, replace(then.crop, center=then.crop.center + np.median(now.pixels - then.pixels, axis=0))

    def measurement(self, time_ns: int, has_depth: bool) -> Measurement:
        """Returns the person's skeleton and hand states at this time, as input for smoothing over time.

        If the person was not seen at that time, the joints are predicted from their velocity and marked as
        inferred.
        """
        is_seen = time_ns == self.seen_ns
        left, right = self.hands if is_seen else (HandState.UNKNOWN,) * 2
        # Among bodies whose distances are measured, a guessed one must not pass for the same.
        is_tracked = is_seen and (self.sighting.is_measured or not has_depth)
        skeleton = self.sighting.skeleton
        body = Body(
            self.id,
            self.joints_at(time_ns),
            tracking=np.where(skeleton.tracked & is_tracked, Tracking.TRACKED, Tracking.INFERRED),
            left_hand=left,
            right_hand=right,
            left_hand_confident=left != HandState.UNKNOWN,
            right_hand_confident=right != HandState.UNKNOWN,
            index=self.index,
        )
        return Measurement(time_ns, body, skeleton.trust * is_seen, self._bones.lengths, self.sighting.is_measured)

    def _steadied(self, skeleton: Skeleton, old: F64Array, seconds: float) -> Skeleton:
        """Returns the skeleton with its guessed distances from the camera smoothed against `old`, the previous
        joints. Joints move only along their camera rays, so they still line up with the image.
        """
        z, old_z = skeleton.joints[:, 2], old[:, 2]
        distance, old_distance = z[TRUNK].mean(), old_z[TRUNK].mean()
        offsets = z - distance + (old_z - old_distance - z + distance) * _kept(seconds, 0.05)
        # An alpha-beta filter, which does not fall behind someone who walks toward the camera.
        self._receding *= _kept(seconds, 2.0)
        expected, gain = old_distance + self._receding * seconds, 1 - _kept(seconds, 0.25)
        self._receding += gain**2 / (2 - gain) * (distance - expected) / seconds
        steady = expected + gain * (distance - expected) + offsets
        return replace(skeleton, joints=skeleton.joints * (steady.clip(min=0.1) / z)[:, None])

    def _travel(self, time_ns: int) -> F64Array:
        """Returns how far the person is expected to have moved since their last sighting."""
        return self._velocity * min(self.unseen_for(time_ns), _COASTING_SECONDS)


def _kept(seconds: float, memory_seconds: float) -> float:
    """Returns the share of an old value that an exponential average keeps after this many seconds."""
    return math.exp(-seconds / memory_seconds)
