"""Follows bodies from set to set: who plays, in which slot, and when they come and go."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import dist, hypot, inf
from typing import Unpack

from kinectviz.model.arguments import TrackingArguments
from kinectviz.model.bodies import Body
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet, body_frames_of
from kinectviz.model.frames import BodyFrame
from kinectviz.model.players import Event, EventKind
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.follower import Follower, center_of
from kinectviz.tracking.gestures.library import library_of
from kinectviz.tracking.gestures.player_space import Point
from kinectviz.tracking.gestures.spotting import GestureFileWatch
from kinectviz.tracking.prediction import Predictor

log = logging.getLogger(__name__)

_ABSENCE_NS = 120 * MILLISECOND
"""How long a slot is kept for someone whom the body frames no longer show."""
_SILENCE_NS = 750 * MILLISECOND
"""How long players usually stay while no body frames come."""
_LONGEST_SILENCE_NS = 3 * SECOND
"""The longest that players stay while no body frames come, for a source whose body frames are slow."""
_OVERTAKEN_NS = 250 * MILLISECOND
"""A body frame that is further behind the last one means that its clock has restarted."""
ZONE_MARGIN = 0.1
"""A player may stray this far out of the zone, so that standing on its edge does not flicker."""
_LONGEST_STRIDE = 0.7
"""How many meters a person may seem to jump from one frame to the next."""
_FASTEST_RUN = 8.0
"""A person's highest speed, in meters a second."""

_Sightings = dict[int, tuple[Body, Point]]


class Tracker:
    """Follows people across frame sets, and fills in each frame set's tracked players and events. Sources already
    do this, so use it only on frame sets that you make yourself.
    """

    def __init__(self, **options: Unpack[TrackingArguments]) -> None:
        self.options = TrackingOptions(**options)
        """The tracking options. Assign to its attributes, and the next set uses them."""
        library_of(self.options)  # so that a bad gesture file is refused here
        self._warned_of_duplicate_id = False
        self.reset()

    def __repr__(self) -> str:
        count = len(self._in_view & self._followers.keys())
        return f"<Tracker: {count} {'player' if count == 1 else 'players'}>"

    def reset(self) -> None:
        """Forgets every player, as is needed after a seek."""
        self._followers: dict[int, Follower] = {}
        self._in_view: set[int] = set()
        """The ids in the newest body frame."""
        self._set_ns = self._heard_ns = 0
        """The times of the last set, and of the last that brought a body frame."""
        self._body_ns: int | None = None
        """The newest body frame's stamp, which need not be on the sets' clock."""
        self._silence_ns = _SILENCE_NS
        self._taught = GestureFileWatch()
        self._predictor = Predictor()

    def track(self, frames: FrameSet) -> FrameSet:
        """Returns a copy of the frame set with its tracked players and their events, such as claps, filled in.

        Call it on the frame sets in order of time.
        """
        return self._predictor.moved_ahead(self.follow(frames), self.options.predict)

    def follow(self, frames: FrameSet) -> FrameSet:
        """Returns what `track` does, but with nothing moved ahead by the `predict` option."""
        if not isinstance(frames, FrameSet):
            raise KinectVizError(
                f"Tracker.track takes one FrameSet, not {type(frames).__name__}. "
                "Take it from a source, or make it with FrameSet.from_arrays."
            )
        time_ns = frames.time_ns
        events = self._dismiss(time_ns) if time_ns < self._set_ns else []
        for frame in sorted(body_frames_of(frames), key=lambda each: each.time_ns):
            step_ns = None if self._body_ns is None else frame.time_ns - self._body_ns
            if step_ns is not None and -_OVERTAKEN_NS < step_ns <= 0 and time_ns > self._set_ns:
                continue  # it joined the last set too, or came out of order
            self._silence_ns = min(max(_SILENCE_NS, (step_ns or 0) * 5 // 2), _LONGEST_SILENCE_NS)
            self._body_ns = frame.time_ns
            self._heard_ns = time_ns
            events += self._follow(frame)
        if time_ns - self._heard_ns > self._silence_ns:
            events += self._dismiss(time_ns)
        self._set_ns = time_ns
        players = (follower.player() for id, follower in self._followers.items() if id in self._in_view)
        return replace(frames, players=tuple(sorted(players, key=lambda each: each.slot)), events=tuple(events))

    def _follow(self, frame: BodyFrame) -> list[Event]:
        """Advances the players by one body frame, and returns the events, including enter and leave."""
        time_ns = frame.time_ns
        limit = self.options.max_players
        sightings = self._in_zone(frame.bodies)
        events: list[Event] = []
        for id, follower in list(self._followers.items()):
            elapsed_ns = time_ns - follower.seen_ns
            if id in sightings:
                stride = _LONGEST_STRIDE + _FASTEST_RUN * elapsed_ns / SECOND
                gone = dist(sightings[id][1], follower.center) > stride
            else:
                gone = elapsed_ns > _ABSENCE_NS
            if gone or elapsed_ns < 0 or follower.slot >= limit:
                events.append(self._leave(id, time_ns))
            elif id in sightings:
                events += follower.advance(*sightings[id], time_ns, self.options)
        events += self._admit(sightings, limit, time_ns)
        self._in_view = set(sightings)
        return self._with_taught_gestures(events, time_ns)

    def _with_taught_gestures(self, events: list[Event], time_ns: int) -> list[Event]:
        """Returns one body frame's events, with those of the taught gestures that fire in it.

        A taught gesture takes the place of a built-in one of the same name.
        """
        if (spotter := self._taught.spotter_for(self.options)) is None:
            return events
        events = [event for event in events if not (event.name and spotter.library.has(event.name))]
        followers = {follower.slot: follower for follower in self._followers.values()}
        for event in events:
            if event.kind is EventKind.ENTER:
                spotter.forget(event.slot)
        bodies = {slot: follower.body for slot, follower in followers.items()}
        fired = spotter.advance(bodies, time_ns)
        return events + [followers[slot].event(EventKind.GESTURE, time_ns, name=name) for slot, name in fired]

    def _in_zone(self, bodies: Iterable[Body]) -> _Sightings:
        """Returns {body id: (body, center)} for the bodies inside the tracking zone, or anywhere if there is no
        zone.
        """
        zone = self.options.zone
        sightings: _Sightings = {}
        ids = set()
        for body in bodies:
            if body.id in ids:
                self._warn_of_duplicate_id(body.id)
            elif center := center_of(body):
                margin = ZONE_MARGIN if body.id in self._followers else 0.0
                if zone is None or is_inside(center, zone, margin):
                    sightings[body.id] = body, center
            ids.add(body.id)
        return sightings

    def _admit(self, sightings: _Sightings, limit: int, time_ns: int) -> Iterator[Event]:
        """Makes new bodies into tracked players, up to `limit` players, and yields their enter events. If there are
        too many, those nearest the sensor come first.

        A body that appears where a player has just vanished inherits that player's slot, after a leave event for
        them.
        """
        candidates = [id for id in sightings if id not in self._followers]
        if len(sightings) > limit:
            candidates.sort(key=lambda id: hypot(*sightings[id][1]))
        for id in candidates:
            # The sensor gives a new id to someone it lost and found: a new body, just where a player has vanished.
            absent = {
                other: dist(follower.center, sightings[id][1])
                for other, follower in self._followers.items()
                if other not in sightings
            }
            if id not in self._in_view and min(absent.values(), default=inf) <= _LONGEST_STRIDE:
                slots = [self._followers[lost := min(absent, key=absent.__getitem__)].slot]
                yield self._leave(lost, time_ns)
            else:
                slots = sorted(set(range(limit)) - {follower.slot for follower in self._followers.values()})
            if slots:
                self._followers[id] = Follower(slots[0], *sightings[id], time_ns)
                yield self._followers[id].event(EventKind.ENTER, time_ns)

    def _dismiss(self, time_ns: int) -> list[Event]:
        """Stops following all tracked players, and returns a leave event for each."""
        self._body_ns = None
        return [self._leave(id, time_ns) for id in list(self._followers)]

    def _leave(self, id: int, time_ns: int) -> Event:
        return self._followers.pop(id).event(EventKind.LEAVE, time_ns)

    def _warn_of_duplicate_id(self, id: int) -> None:
        if not self._warned_of_duplicate_id:
            self._warned_of_duplicate_id = True
            log.warning("Two bodies in one frame have the id %d, and only the first plays. Give each its own.", id)


def is_inside(point: Point, box: Sequence[float], margin: float) -> bool:
    """Returns whether a point is within `margin` of a box, which is given as its two ends on each axis."""
    spans = zip(point, box[0::2], box[1::2], strict=True)
    return all(min(one, other) - margin <= value <= max(one, other) + margin for value, one, other in spans)
