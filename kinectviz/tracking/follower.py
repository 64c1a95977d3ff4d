"""Follows one player from entering to leaving: smooths their joints, debounces their hands, and finds their
gestures.
"""

from collections.abc import Iterator

from kinectviz.model.bodies import HANDS, Body, HandState, Joint, Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.players import Direction, Event, EventKind, Player, Side
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.gestures.claps import Clap, Hands
from kinectviz.tracking.gestures.player_space import PlayerSpace, Point
from kinectviz.tracking.gestures.raised_hands import HANDS_UP, WAVE, HandsUp, Wave
from kinectviz.tracking.gestures.swipes import Sample, Swipe
from kinectviz.tracking.smoothing import JointFilter

_SETTLE_SECONDS = 0.06
_SETTLE_UNSURE_SECONDS = 0.15
_HOLD_UNSEEN_SECONDS = 0.4
_UNSEEN = (HandState.UNKNOWN, HandState.NOT_TRACKED)
_LONGEST_STEP_NS = SECOND // 2
"""The longest gap between frames that smoothing bridges.

Across a longer one, nothing is known of how the person moved.
"""
_SIDES: tuple[Side, Side] = ("left", "right")
_ELBOWS = (Joint.ELBOW_LEFT, Joint.ELBOW_RIGHT)
_WRISTS = (Joint.WRIST_LEFT, Joint.WRIST_RIGHT)
_HAND_LENGTH = 0.08
"""The meters that are added to the distance between the hands, to stand in for that between the wrists."""


class Grip:
    """Debounces one hand's state, such as open or closed. The state changes only after the sensor has reported the
    new one for a short time without a break.
    """

    def __init__(self, state: HandState) -> None:
        self.state = self._candidate = self._last_seen = state
        self._candidate_since = 0.0

    def advance(self, state: HandState, confident: bool, time: float) -> EventKind | None:
        """Takes the sensor's reading at `time`, in seconds, and returns GRAB or RELEASE if the hand has now closed
        or opened.
        """
        if state != self._candidate:
            if not (state in _UNSEEN and self._candidate in _UNSEEN):
                self._candidate_since = time
            self._candidate = state
        wait = (
            _HOLD_UNSEEN_SECONDS if state in _UNSEEN else _SETTLE_SECONDS if confident else _SETTLE_UNSURE_SECONDS
        )
        if state == self.state or time - self._candidate_since < wait:
            return None
        self.state = state
        if state in _UNSEEN:
            return None
        before = self._last_seen
        self._last_seen = state
        if before in _UNSEEN or (before == HandState.CLOSED) == (state == HandState.CLOSED):
            return None
        return EventKind.GRAB if state == HandState.CLOSED else EventKind.RELEASE


def center_of(body: Body) -> Point | None:
    """Returns the base of a body's spine, or else the mean of its joints, or None if it has no joint at all."""
    if body.tracking[Joint.SPINE_BASE]:
        x, y, z = body.positions[Joint.SPINE_BASE].tolist()
    elif body.tracking.any():
        x, y, z = body.positions[body.tracking > 0].mean(axis=0, dtype=float).tolist()
    else:
        return None
    return x, y, z


class Follower:
    """The state of one tracked player: their slot (player number), smoothed joints and gesture recognizers."""

    def __init__(self, slot: int, body: Body, center: Point, time_ns: int) -> None:
        self.slot = slot
        self.center = center
        self.seen_ns = time_ns
        self.body = body
        self._grips = Grip(body.left_hand), Grip(body.right_hand)
        self._hands_up = HandsUp()
        self._start_at_rest()

    def player(self) -> Player:
        """Returns a `Player` with this tracked player's current smoothed joints and debounced hand states."""
        left, right = (grip.state for grip in self._grips)
        joints, body = self._joints, self.body
        return Player(self.slot, body.id, joints.positions, joints.velocities, joints.tracking, left, right, body)

    def event(
        self,
        kind: EventKind,
        time_ns: int,
        place: Point | None = None,
        hand: Side | None = None,
        direction: Direction | None = None,
        name: str | None = None,
    ) -> Event:
        """Returns a new `Event` for this tracked player, located at the 3D point `place` or else at their body's
        center.
        """
        return Event(kind, time_ns / SECOND, self.slot, self.body.id, place or self.center, hand, direction, name)

    def advance(self, body: Body, center: Point, time_ns: int, options: TrackingOptions) -> list[Event]:
        """Updates the tracked player from their body in a new frame, and returns an event for each gesture that
        this frame completes.
        """
        step_ns = time_ns - self.seen_ns
        self.body = body
        self.center = center
        self.seen_ns = time_ns
        if 0 < step_ns <= _LONGEST_STEP_NS:
            self._joints.advance(body, step_ns / SECOND, options)
        else:
            self._start_at_rest()
        if step_ns == 0:  # sets that were given no times have nothing to debounce by
            self._grips = Grip(body.left_hand), Grip(body.right_hand)
        return list(self._gestures(time_ns))

    def _start_at_rest(self) -> None:
        """Restarts smoothing and gestures from the present body, as if it had been standing still."""
        self._joints = JointFilter(self.body)
        self._space = PlayerSpace()
        self._clap = Clap()
        self._swipes = (Swipe(), Swipe())
        self._wave = Wave()

    def _gestures(self, time_ns: int) -> Iterator[Event]:
        """Feeds the present body to the recognizers, and yields any grab, release, swipe, clap or named gesture."""
        body = self.body
        time = time_ns / SECOND
        space = self._space
        states, joints = self._joints.tracking.tolist(), self._joints.positions.tolist()
        space.follow(joints, states, self.center, time)
        places = [tuple(joints[joint]) if states[joint] else None for joint in HANDS]
        seen = [space.place_of(place) if place else None for place in places]
        hands = (body.left_hand, body.left_hand_confident), (body.right_hand, body.right_hand_confident)
        for number, (side, joint) in enumerate(zip(_SIDES, HANDS, strict=True)):
            if kind := self._grips[number].advance(*hands[number], time):
                yield self.event(kind, time_ns, places[number], side)
            own = seen[number]
            sample = Sample(time, own, states[joint] == Tracking.TRACKED, seen[1 - number]) if own else None
            if direction := self._swipes[number].advance(sample):
                yield self.event(EventKind.SWIPE, time_ns, places[number], side, direction)
        if self._hands_up.advance(seen[0], seen[1], time):
            yield self.event(EventKind.GESTURE, time_ns, name=HANDS_UP)
        elbows = [space.place_of(joints[joint]) if states[joint] else None for joint in _ELBOWS]
        if (waving := self._wave.advance(seen, elbows, time)) is not None:
            yield self.event(EventKind.GESTURE, time_ns, places[waving], _SIDES[waving], name=WAVE)
        if surest := min(states[joint] for joint in HANDS):
            # Raw, since smoothing would round off the instant of contact.
            raw = body.positions.tolist()
            left, right = (space.place_of(raw[joint]) for joint in HANDS)
            # A tracker's filter carries clapping hands past each other, but not their wrists.
            if all(states[wrist] for wrist in _WRISTS):
                apart = space.place_of(raw[Joint.WRIST_RIGHT])[0] - space.place_of(raw[Joint.WRIST_LEFT])[0]
            else:
                apart = right[0] - left[0] + _HAND_LENGTH
            if self._clap.advance(Hands(time, left, right, apart), surest == Tracking.TRACKED):
                x, y, z = ((a + b) / 2 for a, b in zip(*(raw[joint] for joint in HANDS), strict=True))
                yield self.event(EventKind.CLAP, time_ns, (x, y, z))
