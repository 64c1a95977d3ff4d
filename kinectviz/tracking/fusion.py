"""Fusion merges the bodies that a rig's sensors see of one person into one body, with one id."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, count

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Body, HandState, Joint, facing, known_positions, sides_swapped
from kinectviz.model.clock import SECOND
from kinectviz.model.frames import BodyFrame
from kinectviz.model.limits import MAX_BODIES_IN_FRAME
from kinectviz.model.poses import moved_body, moved_plane
from kinectviz.model.rotations import unit

_TRUNK = [Joint.SPINE_BASE, Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT, Joint.HIP_LEFT, Joint.HIP_RIGHT]
_REACH_METERS = 0.45
"""The farthest that a sighting may lie from where its person is expected."""
_LOYALTY_METERS = 0.2
"""The distance that is forgiven a sighting if its sensor gave this person the same id before."""
_SAME_METERS = 0.3
_WALKING_SPEED = 1.0
_MEMORY_SECONDS = 1.5
"""How long an unseen person is remembered, which is long enough to cross a blind strip between two views."""
_FADE_IN_SECONDS = 0.3
_GLITCH_SECONDS = 0.4
_SETTLING_SECONDS = 1.0
_WEIGHT_OF_STATE = np.array([0, 0.03, 1])
_IDS_APART = 1000


@dataclass(frozen=True)
class _Sighting:
    """One sensor's body in one frame, with a weight for how well that sensor sees it."""

    sensor: int
    body: Body
    """The body, moved into the rig's space."""
    center: F64Array
    trust: float


@dataclass(frozen=True)
class _Link:
    """A sensor's own id for a person, and the times between which that sensor has seen them without a break."""

    id: int
    since: float
    until: float


@dataclass(eq=False)
class _Person:
    """One fused person, who is followed from frame to frame."""

    id: int
    center: F64Array
    seen: float
    velocity: F64Array = field(default_factory=lambda: np.zeros(3))
    rightward: F64Array = field(default_factory=lambda: np.zeros(3))
    front: float = 0.0
    """The evidence that `rightward` really points to their right. Below 0, their sides are swapped."""
    frames: int = 0
    links: dict[int, _Link] = field(default_factory=dict)
    """Each sensor's link to this person, by the sensor's number."""
    sightings: list[_Sighting] = field(default_factory=list)

    @property
    def place(self) -> F64Array:
        """The person's position in this frame: the mean of the body centers from all the sensors that see them."""
        return np.asarray(np.mean([each.center for each in self.sightings], axis=0))

    def distance_to(self, point: F64Array, time: float) -> float:
        """Returns the distance in meters from a point to this person. If no sensor sees them in this frame, it is
        measured to the nearest point of the path that they would have walked since, as they may have stopped
        anywhere on it.
        """
        if self.sightings:
            return math.dist(point, self.place)
        way = self.velocity * (time - self.seen)
        part = np.clip((point - self.center) @ way / (way @ way + 1e-9), 0, 1)
        return math.dist(point, self.center + part * way)

    def link_to(self, sighting: _Sighting) -> _Link | None:
        """Returns the record of when the sighting's sensor saw this person, if it then used the same body id as in
        this sighting. Otherwise it returns None.
        """
        link = self.links.get(sighting.sensor)
        return link if link and link.id == sighting.body.id else None


class Fusion:
    """Matches the bodies of a rig's sensors to people, frame after frame, and blends each person's joints."""

    def __init__(self) -> None:
        self._people: list[_Person] = []

    def fuse(self, time_ns: int, views: Sequence[tuple[BodyFrame | None, F64Array]]) -> BodyFrame:
        """Merges the bodies that a rig's sensors see at `time_ns`, and returns a body frame with one body for each
        person.

        `views` has a (body frame or None, pose) pair for each sensor, in the same order at every call.
        """
        time = time_ns / SECOND
        self._people = [person for person in self._people if 0 <= time - person.seen <= _MEMORY_SECONDS]
        for person in self._people:
            person.sightings = []
        floor = None
        for sensor, (frame, pose) in enumerate(views):
            if frame is not None:
                self._assign([seen for body in frame.bodies if (seen := _sighting_of(sensor, body, pose))], time)
                floor = moved_plane(frame.floor, pose) if floor is None and frame.floor is not None else floor
        self._merge_duplicates()
        bodies = [_follow(person, time) for person in self._people if person.sightings]
        arrival_ns = max((frame.arrival_ns for frame, _ in views if frame is not None), default=time_ns)
        return BodyFrame(time_ns, arrival_ns, tuple(bodies[:MAX_BODIES_IN_FRAME]), floor)

    def _assign(self, sightings: list[_Sighting], time: float) -> None:
        """Assigns the bodies that one sensor sees to people, matching the nearest body and person first. Two bodies
        from the same sensor never go to the same person.
        """
        offers = []
        for person in self._people:
            reach = _REACH_METERS + _WALKING_SPEED * (time - person.seen) / 2
            for number, each in enumerate(sightings):
                cost = person.distance_to(each.center, time) - (_LOYALTY_METERS if person.link_to(each) else 0)
                if cost < reach:
                    offers.append((cost, number, person))
        taken: dict[int, _Person] = {}
        for _, number, person in sorted(offers, key=lambda offer: offer[0]):
            if number not in taken and person not in taken.values():
                taken[number] = person
        for number, each in enumerate(sightings):
            if (owner := taken.get(number) or self._owner_of_stray(each, time)) is not None:
                owner.sightings.append(each)

    def _owner_of_stray(self, sighting: _Sighting, time: float) -> _Person | None:
        """Returns the person to assign a body to when it was matched to nobody by position: a lost person who had
        the same body id, or else a newly added person.

        It returns None if that id was matched to someone just before, because a sensor that is losing someone
        briefly reports their skeleton in wrong places.
        """
        for person in self._people:
            if link := person.link_to(sighting):
                if time - link.until < _GLITCH_SECONDS:
                    return None
                if time - person.seen >= _GLITCH_SECONDS and not person.sightings:
                    return person
                del person.links[sighting.sensor]
        return self._newcomer(sighting, time)

    def _newcomer(self, sighting: _Sighting, time: float) -> _Person:
        """Adds a new person for a body that matches nobody known, and returns that person.

        Their id is derived from the sensor's body id, so it is the same wherever playback of a recording starts.
        """
        in_use = {person.id for person in self._people}
        ids = (
            number if number < 2**64 else number - 2**64
            for number in count(sighting.body.id + _IDS_APART * sighting.sensor)
        )
        self._people.append(_Person(next(id for id in ids if id not in in_use), sighting.center, time))
        return self._people[-1]

    def _merge_duplicates(self) -> None:
        """Merges any two people who stand in the same place and are seen by different sensors, keeping the older
        id.

        One person can be counted twice, since sensors may disagree on positions at the edge of their view.
        """
        for elder, younger in combinations([person for person in self._people if person.sightings], 2):
            sensors = [{each.sensor for each in person.sightings} for person in (elder, younger)]
            if (
                all(sensors)
                and not sensors[0] & sensors[1]
                and math.dist(elder.place, younger.place) < _SAME_METERS
            ):
                elder.sightings += younger.sightings
                younger.sightings = []
                self._people.remove(younger)


def _center_of(positions: F64Array) -> F64Array | None:
    """Returns the center of the trunk's joints, or else of all that are known.

    Swapping left and right does not change it.
    """
    for joints in (positions[_TRUNK], positions):
        if len(known := joints[~np.isnan(joints[:, 0])]):
            return np.asarray(known.mean(axis=0, dtype=np.float64))
    return None


def _sighting_of(sensor: int, body: Body, pose: F64Array) -> _Sighting | None:
    """Returns one sensor's body moved into the rig's space, with its center and a weight for blending, or None if
    it has no known joint. The weight is highest for a body that is near the sensor and faces it.
    """
    placed = moved_body(body, pose) if sensor else body
    if (center := _center_of(known_positions(placed.positions, placed.tracking).astype(np.float64))) is None:
        return None
    distance = max(math.dist(center, pose[:3, 3]), 2.0)
    return _Sighting(sensor, placed, center, (0.1 + facing(body.positions) ** 2) / distance**2)


def _follow(person: _Person, time: float) -> Body:
    """Returns one body for a person, blended from what each sensor sees of them in this frame.

    It also updates the person's position, velocity and facing direction.
    """
    step = time - person.seen
    person.frames = person.frames + 1
    for each in person.sightings:
        link = person.link_to(each)
        since = link.since if link and time - link.until < _FADE_IN_SECONDS else time
        person.links[each.sensor] = _Link(each.body.id, since, time)
    if not person.rightward.any():
        person.rightward = _rightward(max(person.sightings, key=lambda each: each.trust).body)
    backs = [bool(_rightward(each.body) @ person.rightward < 0) for each in person.sightings]
    body = _blend(person, backs, time)
    evidence = 0.5 - np.mean(backs) + _looks_forward(body, person.velocity)
    person.front += (evidence - person.front) * max(1 / person.frames, min(1, step / _SETTLING_SECONDS))
    if person.front < (-0.1 if person.frames > 1 else 0):
        body = _blend(person, [not is_back for is_back in backs], time)
        person.front = -person.front
    center = person.place
    if step > 0:
        velocity = person.velocity + ((center - person.center) / step - person.velocity) * min(1, 4 * step)
        person.velocity = velocity / max(1, float(np.linalg.norm(velocity)) / (2 * _WALKING_SPEED))
    person.center = center
    person.seen = time
    person.rightward = _rightward(body)
    return body


def _blend(person: _Person, backs: list[bool], time: float) -> Body:
    """Returns one body that is the weighted mean of what each sensor sees of a person.

    `backs` has a flag for each of those sensors, which is true if its left and right must be swapped first. The
    weight of a sensor that has just found the person rises gradually, so that the joints do not jump.
    """
    bodies, weights = [], []
    for each, is_back in zip(person.sightings, backs, strict=True):
        bodies.append(sides_swapped(each.body) if is_back else each.body)
        fade = min(1, 0.02 + (time - person.links[each.sensor].since) / _FADE_IN_SECONDS)
        weights.append(_WEIGHT_OF_STATE[bodies[-1].tracking] * each.trust * fade * (0.3 if is_back else 1))
    index = person.sightings[0].body.index if person.sightings[0].sensor == 0 else None
    if len(bodies) == 1:
        return replace(bodies[0], id=person.id, index=index)
    shares = np.array(weights)
    best = np.argmax(weights, axis=0)
    total = shares.sum(axis=0)[:, None]
    places = np.einsum("sj,sja->ja", shares, np.nan_to_num([body.positions for body in bodies]))
    by_trust = [bodies[number] for number in np.argsort(-shares.sum(axis=1))]
    left = max(by_trust, key=lambda body: (body.left_hand >= HandState.OPEN) * (1 + body.left_hand_confident))
    right = max(by_trust, key=lambda body: (body.right_hand >= HandState.OPEN) * (1 + body.right_hand_confident))
    return Body(
        person.id,
        places / np.where(total > 0, total, np.nan),
        tracking=np.max([body.tracking for body in bodies], axis=0),
        orientations=np.array([body.orientations for body in bodies])[best, np.arange(len(best))],
        left_hand=left.left_hand,
        right_hand=right.right_hand,
        left_hand_confident=left.left_hand_confident,
        right_hand_confident=right.right_hand_confident,
        index=index,
    )


def _span(body: Body, start: str, end: str) -> F64Array:
    """Returns the vector from the joint `start` to the joint `end`, averaged over the body's left and right sides.

    The joints are named without their side, as in "ANKLE" and "FOOT".
    """
    spans = [
        body.positions[Joint[f"{end}_{side}"]] - body.positions[Joint[f"{start}_{side}"]]
        for side in ("LEFT", "RIGHT")
    ]
    return np.asarray(np.nan_to_num((spans[0] + spans[1]) / 2), np.float64)


def _rightward(body: Body) -> F64Array:
    """Returns the unit vector from a body's left side to its right."""
    across = (
        body.positions[[Joint.SHOULDER_RIGHT, Joint.HIP_RIGHT]]
        - body.positions[[Joint.SHOULDER_LEFT, Joint.HIP_LEFT]]
    )
    return unit(np.nansum(across, axis=0))


def _looks_forward(body: Body, velocity: F64Array) -> float:
    """Returns a score that is positive if a body's left and right seem to be labeled correctly, and negative if
    they seem swapped.

    The labels imply a forward direction. The score tests whether the toes, knees and hands lie that way, and
    whether the person walks that way.
    """
    forward = np.cross(unit(_span(body, "HIP", "SHOULDER")), _rightward(body))
    knees = (_span(body, "HIP", "KNEE") - _span(body, "KNEE", "ANKLE")) / 2
    cues = np.array(
        [_span(body, "ANKLE", "FOOT") / 0.1, knees / 0.1, _span(body, "SHOULDER", "HAND") / 0.3, velocity / 0.5]
    )
    return float((cues @ forward).clip(-1, 1) @ (0.7, 0.5, 0.5, 1))
