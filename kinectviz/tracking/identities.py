"""Works out who is who in a whole take: which body ids are one person, and which person the take is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import atan2, exp, hypot

import numpy as np

from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.bodies import PARENTS, Joint, Tracking, plausible_positions
from kinectviz.model.body_table import BodyTable
from kinectviz.model.clock import SECOND
from kinectviz.model.limits import MAX_JOINT_METERS

_LIMB_ENDS = [Joint[f"{name}_{side}"] for name in ("ELBOW", "WRIST", "KNEE", "ANKLE") for side in ("LEFT", "RIGHT")]
_BONES = np.array(
    [(PARENTS[end], end) for end in _LIMB_ENDS]
    + [(Joint.SPINE_BASE, Joint.HEAD), (Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT)]
)
_TRUNK = [Joint.SPINE_BASE, Joint.HIP_LEFT, Joint.HIP_RIGHT, Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT]

_OVERLAP_SECONDS = 0.2
"""How long a sensor may show a person's old and new id together."""
_BLINK_SECONDS = 0.5
"""The longest gap between two body ids that counts as a mere blink of the tracker."""
_WALKING_GAP_SECONDS = 1.5
"""The longest gap between two body ids that is bridged for someone who walks on."""
_STAYING_GAP_SECONDS = 5.0
"""The longest gap between two body ids that is bridged for someone who stays in place."""
_TURNING_SECONDS = 1.0
_SAME_PLACE_METERS = 0.3
"""How far from the expected place a person's new body id may appear, if no time has passed."""
_DRIFT_SPEED = 0.6
"""The meters that each second of a gap adds to `_SAME_PLACE_METERS`."""
_MOST_DRIFT_METERS = 0.4
"""The most that a gap adds to `_SAME_PLACE_METERS`."""
_WALKING_SPEED = 0.4
"""The speed, in meters a second, above which a person counts as walking."""
_FASTEST_SPEED = 3.0
"""The limit, in meters a second, to which a person's measured speed is clipped."""
_SIZE_AFTER_BLINK = 0.15
"""The share by which the bones' total length may differ between two ids, up to `_BLINK_SECONDS` apart."""
_SIZE_AFTER_GAP = 0.08
"""The share by which the bones' total length may differ between two ids, after a longer gap."""

_SAMPLE_SECONDS = 0.5
"""The time over which a body's movement is measured."""
_MOST_SAMPLES = 600
"""The most frames of one body id that are measured."""
_MOVED_METERS = 0.06
"""How far a joint must go in `_SAMPLE_SECONDS` to count as moving."""
_MOVED_JOINTS = 2
"""How many joints must move for the body to count as moving."""
_MOVING_WEIGHT = 6.0
_STAY_SECONDS = 15.0
"""Someone who is in view for this long is no passer-by."""
_STAY_SHARE = 0.6
"""Someone who is in this share of a recording's frames is no passer-by."""
_NEAR_METERS = 2.5
"""The distance from the sensor beyond which a person's `placement` score falls."""
_CENTRAL_RADIANS = 0.45
"""The standard deviation of the bell curve by which `placement` falls toward the sides of the view."""
_CLEAR_LEAD = 3.0
"""The main subject must be this many times as prominent as anyone else."""
_BETTER_PLACED = 1.25
"""Someone who stays, and has this many times the main subject's `placement`, may be the subject instead."""
_RIVAL_SHARE = 0.25
"""The share of the main subject's frames for which someone else must stay to be a rival."""


@dataclass(frozen=True)
class Person:
    """One person in a recording, to whom the sensor may have given several body ids in turn."""

    ids: tuple[int, ...]
    """The person's body ids, in the order in which they appear."""
    frames: int
    placement: float
    """A score from 1, for near the sensor and straight before it, toward 0, for far away or at the edge of its
    view.
    """
    moving: float
    """The share of their time in which they move, from 0 to 1."""
    staying: float
    """A score that is 1 for someone who is there for long, or for most of the take, and less for a passer-by."""
    distance: float
    """Their usual distance from the sensor, in meters."""

    @property
    def id(self) -> int:
        """The id that identifies the person: the first body id that the sensor gave them."""
        return self.ids[0]

    @property
    def joining(self) -> tuple[str, ...]:
        """A tuple of one sentence, which says that this person's several body ids were treated as one person.

        Exports add it to their list of processing steps. The tuple is empty if the person had only one id.
        """
        return (f"ids {', '.join(map(str, self.ids))} are taken as one person",) if self.ids[1:] else ()

    @property
    def prominence(self) -> float:
        """A score for how likely this person is to be the recording's main subject.

        It is higher for someone who stays long, stands near and central, and moves. Only ratios between people mean
        anything.
        """
        return self.frames * self.placement * (1 + _MOVING_WEIGHT * self.moving * self.staying)


def people_in(table: BodyTable) -> list[Person]:
    """Returns everybody in the table, in the order in which they appear."""
    rows: dict[int, list[int]] = {}
    for row, id in enumerate(table.ids.tolist()):
        rows.setdefault(id, []).append(row)
    tracks = [_Track(id, table, np.array(own)) for id, own in rows.items()]
    return [_person_of(chain, len(table.stamps)) for chain in _chains(tracks)]


def by_prominence(people: Sequence[Person]) -> list[Person]:
    """Returns the people sorted by how likely each is to be the recording's main subject, the likeliest first."""
    return sorted(people, key=lambda person: -person.prominence)


def plain_subject(people: Sequence[Person]) -> Person | None:
    """Returns the person who is clearly the recording's main subject, or None if someone else might be."""
    first, *others = by_prominence(people)

    def is_rival(other: Person) -> bool:
        # Someone who stands still in the best place may be in a balance test, watched by whoever moves.
        is_better_placed = other.placement > _BETTER_PLACED * first.placement
        stays = other.frames >= _RIVAL_SHARE * first.frames
        has_long_turn = stays and other.moving >= first.moving / 2
        return other.prominence * _CLEAR_LEAD > first.prominence or (stays and is_better_placed) or has_long_turn

    return None if any(map(is_rival, others)) else first


class _Track:
    """A summary of what was seen under one body id: when, where, with what bone lengths, and how much it moved."""

    def __init__(self, id: int, table: BodyTable, rows: Timestamps) -> None:
        self.id = id
        self._table = table
        self._rows = rows
        self.stamps: Timestamps = table.stamps[table.frames[rows]]
        self.seconds = (self.stamps - table.stamps[0]) / SECOND
        self.first, self.last = self.seconds[[0, -1]].tolist()
        # Pairs of frames, each half a second long, spread over the time in view.
        begins = np.unique(np.linspace(0, len(rows) - 1, _MOST_SAMPLES).astype(np.intp))
        ends = np.searchsorted(self.seconds, self.seconds[begins] + _SAMPLE_SECONDS).clip(max=len(rows) - 1)
        joints = self._joints(begins, Tracking.INFERRED)
        self.bones = _median(np.linalg.norm(joints[:, _BONES[:, 0]] - joints[:, _BONES[:, 1]], axis=-1))
        self.place = _median(_centers(joints))
        moved = np.linalg.norm(
            self._joints(ends, Tracking.TRACKED) - self._joints(begins, Tracking.TRACKED), axis=-1
        )
        self.moving = float(((moved > _MOVED_METERS).sum(axis=1) >= _MOVED_JOINTS).mean())

    @cached_property
    def arrival(self) -> tuple[F64Array, F64Array]:
        """The (position, velocity) of the body's trunk when it was first seen."""
        return self._place_and_velocity(at_end=False)

    @cached_property
    def departure(self) -> tuple[F64Array, F64Array]:
        """The (position, velocity) of the body's trunk when it was last seen."""
        return self._place_and_velocity(at_end=True)

    def _place_and_velocity(self, at_end: bool) -> tuple[F64Array, F64Array]:
        """Returns the (position, velocity) of the body's trunk when it was first seen, or with `at_end`, when it
        was last seen.
        """
        apart = np.abs(self.seconds - (self.last if at_end else self.first))
        near = np.flatnonzero(apart <= _SAMPLE_SECONDS)
        centers = _centers(self._joints(near, Tracking.INFERRED))
        known = ~np.isnan(centers[:, 0])
        centers, seconds = centers[known], self.seconds[near][known]
        if not len(centers):
            return np.full(3, np.nan), np.zeros(3)
        # Medians of three, as a sensor's first and last frames of a person are its worst.
        early = _median(centers[:3])
        late = _median(centers[-3:])
        span = seconds[-3:].mean() - seconds[:3].mean()
        velocity = (late - early) / span if span > 0 else np.zeros(3)
        return late if at_end else early, velocity * _FASTEST_SPEED / max(hypot(*velocity), _FASTEST_SPEED)

    def _joints(self, places: Timestamps, least: Tracking) -> F64Array:
        """Returns the body's joint positions in the frames at the indices `places`, counted among its own frames.

        A joint is NaN if its tracking state is worse than `least`.
        """
        rows = self._table.rows[self._rows[places]]
        return plausible_positions(rows["positions"], rows["tracking"], least)


def _chains(tracks: list[_Track]) -> list[list[_Track]]:
    """Groups the tracks (one for each body id) by person, and returns each person's tracks in order of time. A
    track is joined to a later one only if each is the other's only possible match.
    """
    firsts = np.array([track.first for track in tracks])
    fits = []
    for number, lost in enumerate(tracks):
        begin, end = np.searchsorted(firsts, (lost.last - _OVERLAP_SECONDS, lost.last + _STAYING_GAP_SECONDS))
        later: list[_Track] = []
        for found in tracks[max(begin, number + 1) : end]:
            # A track that follows one of those already found is the next link of the chain, and no rival of theirs.
            if all(found.first <= each.last - _OVERLAP_SECONDS for each in later) and _continues(lost, found):
                later.append(found)
        fits += [(lost, found) for found in later]
    successors: dict[_Track, list[_Track]] = {}
    predecessors: dict[_Track, list[_Track]] = {}
    for lost, found in fits:
        successors.setdefault(lost, []).append(found)
        predecessors.setdefault(found, []).append(lost)
    chains: dict[_Track, list[_Track]] = {}
    for track in tracks:
        earlier = predecessors.get(track, [])
        chain = chains.pop(earlier[0]) if len(earlier) == 1 and len(successors[earlier[0]]) == 1 else []
        chains[track] = [*chain, track]
    return sorted(chains.values(), key=lambda chain: chain[0].first)


def _continues(lost: _Track, found: _Track) -> bool:
    """Returns whether the body id `found` seems to be the same person as the earlier body id `lost`.

    It must appear about where the first was heading when it vanished, with a body of the same size.
    """
    gap = max(found.first - lost.last, 0.0)
    (was_at, was_going), (is_at, is_going) = lost.departure, found.arrival
    is_walking = max(hypot(*was_going[::2]), hypot(*is_going[::2])) > _WALKING_SPEED
    if found.last <= lost.last or (is_walking and gap > _WALKING_GAP_SECONDS):
        return False
    # Someone who walks out as another walks in at the same door is in the same place, going the other way.
    if gap > _TURNING_SECONDS and was_going[::2] @ is_going[::2] < -(_WALKING_SPEED**2):
        return False
    expected = was_at + (was_going + is_going) / 2 * min(gap + 0.05, _WALKING_GAP_SECONDS)
    is_there = hypot(*(is_at - expected)[::2]) <= _SAME_PLACE_METERS + min(_DRIFT_SPEED * gap, _MOST_DRIFT_METERS)
    both = lost.bones * found.bones > 0
    if not is_there or not both.any():
        return False
    difference = abs(np.log(lost.bones[both].sum() / found.bones[both].sum()))
    return bool(difference <= (_SIZE_AFTER_BLINK if gap <= _BLINK_SECONDS else _SIZE_AFTER_GAP))


def _person_of(chain: list[_Track], all_frames: int) -> Person:
    """Returns a `Person` that sums up `chain`, the records of the successive body ids that one person had.

    `all_frames` is the number of frames in the whole recording.
    """
    counts = [len(track.stamps) for track in chain]
    places = [np.nan_to_num(track.place, nan=MAX_JOINT_METERS).tolist() for track in chain]
    distances = [hypot(x, z) for x, _, z in places]
    placements = [
        exp(-((atan2(x, abs(z)) / _CENTRAL_RADIANS) ** 2) / 2) * _NEAR_METERS / max(distance, _NEAR_METERS)
        for (x, _, z), distance in zip(places, distances, strict=True)
    ]
    return Person(
        tuple(track.id for track in chain),
        len(np.unique(np.concatenate([track.stamps for track in chain]))),
        float(np.average(placements, weights=counts)),
        float(np.average([track.moving for track in chain], weights=counts)),
        min(
            max(
                sum(track.last - track.first for track in chain) / _STAY_SECONDS,
                sum(counts) / all_frames / _STAY_SHARE,
            ),
            1,
        ),
        float(np.average(distances, weights=counts)),
    )


def _centers(joints: F64Array) -> F64Array:
    """Returns the middle of each body's trunk, or of all its joints if the trunk is missing."""
    trunks = _median(joints[:, _TRUNK].swapaxes(0, 1))
    return np.where(np.isnan(trunks), _median(joints.swapaxes(0, 1)), trunks)


def _median(values: F64Array) -> F64Array:
    """Returns the median along the first axis, passing over NaN. Unlike NumPy's, it does not warn if all are."""
    ordered = np.sort(values, axis=0)
    counts = (~np.isnan(values)).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis=0)[0] for at in (np.maximum(counts - 1, 0) // 2, counts // 2))
    return np.asarray((low + high) / 2)
