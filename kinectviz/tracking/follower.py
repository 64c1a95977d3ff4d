"""One person, from entering to leaving."""

from collections.abc import Iterator
from math import hypot

from kinectviz.model.bodies import HANDS, Body, Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.players import Direction, Event, EventKind, Player, Side
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.gestures import Clap, Grip, Point, Swipe
from kinectviz.tracking.smoothing import JointFilter

_LONGEST_STEP_NS = SECOND // 2
"""Across a longer gap, nothing is known of how the person moved."""
_SIDES: tuple[Side, Side] = ("left", "right")


def center_of(body: Body) -> Point | None:
    """The base of the spine, or failing that the mean of the joints. None for a body that has no joint at all."""
    if body.tracking[Joint.SPINE_BASE]:
        x, y, z = body.positions[Joint.SPINE_BASE].tolist()
    elif body.tracking.any():
        x, y, z = body.positions[body.tracking > 0].mean(axis=0, dtype=float).tolist()
    else:
        return None
    return x, y, z


class Follower:
    def __init__(self, slot: int, body: Body, center: Point, time_ns: int) -> None:
        self.slot, self.center, self.seen_ns = slot, center, time_ns
        self._body = body
        self._grips = Grip(body.left_hand), Grip(body.right_hand)
        self._start_at_rest()

    def player(self) -> Player:
        left, right = (grip.state for grip in self._grips)
        joints, body = self._joints, self._body
        return Player(self.slot, body.id, joints.positions, joints.velocities, body.tracking, left, right, body)

    def event(
        self,
        kind: EventKind,
        time_ns: int,
        place: Point | None = None,
        hand: Side | None = None,
        direction: Direction | None = None,
    ) -> Event:
        return Event(kind, time_ns / SECOND, self.slot, self._body.id, place or self.center, hand, direction)

    def advance(self, body: Body, center: Point, time_ns: int, options: TrackingOptions) -> list[Event]:
        step_ns = time_ns - self.seen_ns
        self._body, self.center, self.seen_ns = body, center, time_ns
        if 0 < step_ns <= _LONGEST_STEP_NS:
            self._joints.advance(body, step_ns / SECOND, options)
        else:
            self._start_at_rest()
        if step_ns == 0:  # sets that were given no times have nothing to debounce by
            self._grips = Grip(body.left_hand), Grip(body.right_hand)
        return list(self._gestures(time_ns))

    def _start_at_rest(self) -> None:
        self._joints = JointFilter(self._body)
        self._clap, self._swipes = Clap(), (Swipe(), Swipe())

    def _gestures(self, time_ns: int) -> Iterator[Event]:
        body, time = self._body, time_ns / SECOND
        states, joints = body.tracking.tolist(), self._joints.positions.tolist()
        hands = (body.left_hand, body.left_hand_confident), (body.right_hand, body.right_hand_confident)
        for number, (side, joint) in enumerate(zip(_SIDES, HANDS, strict=True)):
            place = tuple(joints[joint]) if states[joint] else None
            if kind := self._grips[number].advance(*hands[number], time):
                yield self.event(kind, time_ns, place, side)
            own_view = self._as_player_sees(place, joints) if place and states[joint] == Tracking.TRACKED else None
            if direction := self._swipes[number].advance(own_view, time, self._swipes[1 - number].moving):
                yield self.event(EventKind.SWIPE, time_ns, place, side, direction)
        if surest := min(states[joint] for joint in HANDS):
            # Raw, since smoothing would round off the instant of contact.
            left, right = (body.positions[joint].tolist() for joint in HANDS)
            if self._clap.advance(left, right, surest == Tracking.TRACKED, time):
                x, y, z = ((a + b) / 2 for a, b in zip(left, right, strict=True))
                yield self.event(EventKind.CLAP, time_ns, (x, y, z))

    def _as_player_sees(self, place: Point, joints: list[list[float]]) -> Point:
        left, right = joints[Joint.SHOULDER_LEFT], joints[Joint.SHOULDER_RIGHT]
        across_x, across_z = right[0] - left[0], right[2] - left[2]
        width = hypot(across_x, across_z)
        right_x, right_z = (across_x / width, across_z / width) if width > 0.1 else (1.0, 0.0)
        x, y, z = (a - b for a, b in zip(place, self.center, strict=True))
        return x * right_x + z * right_z, y, x * right_z - z * right_x
