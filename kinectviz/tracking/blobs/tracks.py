"""Follows shapes from frame to frame, decides which of them are people, and gives those lasting ids."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from kinectviz.tracking.blobs.shapes import Shape

_NEAREST_HEADS = 0.22
"""Two tops that are nearer than this many meters are one person's."""
_BODY_REACH = 0.65
"""A headless shape within this many meters of a person may be their shoulder, knee or bag."""
_STRIDE = 0.45
"""How many meters a top may be from where it was expected, in consecutive frames."""
_SHORT_STRIDE = 0.25
"""How many meters a shape with no sign of being a person may be from where a person was expected."""
_STRAY_SPEED = 1.5
"""How many meters a second an unseen person may stray from their course."""
_LONGEST_STRIDE = 1.3
_LONGEST_GUESS_SECONDS = 1.0
"""For how long an unseen person is expected to keep their velocity."""
_COUNTED_HEIGHT_CHANGE = 0.3
"""The most meters that a change of height adds to a match's cost, so that someone who ducks is still matched."""
_STRANGER_COST = 0.1
"""How many meters farther a shape counts from a track that is not yet taken for a person."""
_NEWCOMER_SECONDS = 1.0
"""For how long a new track that is no person yields its shape to any person in reach, whose back it may be."""
_HOLD_SECONDS = 0.2
"""For how long an unseen person is still reported."""
_MEMORY_SECONDS = 2.0
"""For how long an unseen person's id waits for them."""
_VELOCITY_SECONDS = 0.15
_QUICK_BELIEF_SECONDS = 0.08
_SLOW_BELIEF_SECONDS = 0.5
_BELIEF_TO_ENTER = 0.7
_BELIEF_TO_STAY = 0.2
_PROOF_FRAMES = 5
"""In how many frames a track must have had a person's shape, to be kept whatever its shape is later."""
_SHORTEST_HEADLESS = 0.75
"""How many meters tall a new thing without a head must be, to be taken for a person. A bag or a stool is not."""
_SMALLEST_HEADLESS = 0.05
"""How many square meters of floor such a thing must cover. An outstretched hand does not."""
_WALK = 0.3
"""How many meters a track's top must move, in any direction, to have walked."""
_REST_SECONDS = 5.0
"""For how long a thing that never had a person's shape, such as a chair, counts as one after it last moved."""
_DOUBTFUL_REST_SECONDS = 30.0
"""For how long a person is kept who neither moves, nor has a person's shape, nor stands before a known
background.
"""


class Track:
    """One shape as it is followed over time. Places are floor space's X and Z, and times are seconds."""

    def __init__(self, shape: Shape, time: float, is_first_frame: bool) -> None:
        self.shape = shape
        """The shape as it was last seen."""
        self.id: int | None = None
        """The person's number, from when the track is first taken for a person."""
        self.velocity = (0.0, 0.0)
        self.first_seen = self.last_seen = time
        self.has_walked = False
        self._resting_place = shape.top
        self._resting_since = time
        self._person_frames = int(shape.is_like_person)
        self.is_person = _may_be_person(shape) if is_first_frame else shape.is_like_person and shape.is_new
        self._belief = float(self.is_person)

    @property
    def is_proven(self) -> bool:
        """Whether the track is taken for a person, and has had a person's shape in several frames."""
        return self.is_person and self._person_frames >= _PROOF_FRAMES

    def place_at(self, time: float) -> tuple[float, float]:
        """Returns where the track is expected to be at a time."""
        ahead = min(time - self.last_seen, _LONGEST_GUESS_SECONDS)
        return self.shape.x + self.velocity[0] * ahead, self.shape.z + self.velocity[1] * ahead

    def advance(self, shape: Shape, time: float) -> None:
        """Moves the track to its shape in a later frame, and judges anew whether it is a person."""
        before, self.shape = self.shape, shape
        if (step := time - self.last_seen) <= 0:
            return
        # Until there are enough frames to smooth over, the velocity is their plain mean.
        weight = max(1 - math.exp(-step / _VELOCITY_SECONDS), step / (time - self.first_seen))
        self.velocity = (
            self.velocity[0] + weight * ((shape.x - before.x) / step - self.velocity[0]),
            self.velocity[1] + weight * ((shape.z - before.z) / step - self.velocity[1]),
        )
        self.last_seen = time
        self._person_frames += shape.is_like_person
        if math.dist(shape.top, self._resting_place) > _WALK:
            self._resting_place, self._resting_since, self.has_walked = shape.top, time, True
        rest = time - self._resting_since
        if self.is_proven:
            has_sign = shape.is_like_person or shape.is_new or (self.has_walked and rest < _DOUBTFUL_REST_SECONDS)
        else:
            has_sign = shape.is_like_person or (rest < _REST_SECONDS and _may_be_person(shape))
        # Noise gives furniture a head for a frame now and then, so what has always been there must keep one longer.
        seconds = _QUICK_BELIEF_SECONDS if has_sign and shape.is_new else _SLOW_BELIEF_SECONDS
        self._belief += (has_sign - self._belief) * (1 - math.exp(-min(step, _HOLD_SECONDS) / seconds))
        self.is_person = self._belief > (_BELIEF_TO_STAY if self.is_person else _BELIEF_TO_ENTER)


class Tracks:
    """All the tracks on one floor. Furniture has tracks too, so that no person's id passes to it."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._time: float | None = None
        self._last_id = 0

    def forget(self) -> None:
        """Drops every track. Their ids are not used again."""
        self._tracks, self._time = [], None

    def update(self, shapes: Sequence[Shape], time: float) -> None:
        """Takes in one frame's shapes, which come tallest first."""
        if self._time is not None and not 0 <= time - self._time < _MEMORY_SECONDS:
            self.forget()
        wholes, parts = _wholes_and_parts(shapes)
        unmatched, new_shapes = _advance_nearest(self._tracks, wholes, time)
        _advance_nearest([track for track in unmatched if track.is_proven], parts, time, are_parts=True)
        self._tracks = [
            track
            for track in self._tracks
            if time - track.last_seen < (_MEMORY_SECONDS if track.is_person else _HOLD_SECONDS)
        ]
        self._tracks += [Track(shape, time, is_first_frame=self._time is None) for shape in new_shapes]
        self._time = time
        for track in self._tracks:
            if track.is_person and track.id is None:
                track.id = self._last_id = self._last_id + 1

    def people(self, time: float) -> list[Track]:
        """Returns the tracks that are taken for people in view at a time, in the order of their ids."""
        seen = [track for track in self._tracks if track.is_person and track.last_seen == self._time]
        held = [
            track
            for track in self._tracks
            if track.is_proven
            and track.last_seen != self._time
            and time - track.last_seen < _HOLD_SECONDS
            and all(math.dist(track.place_at(time), other.place_at(time)) > _NEAREST_HEADS for other in seen)
        ]
        return sorted(seen + held, key=lambda track: track.id or 0)


def _may_be_person(shape: Shape) -> bool:
    """Returns whether a shape has a person's form, or is new to the room and large enough."""
    is_large = shape.height > _SHORTEST_HEADLESS and shape.area > _SMALLEST_HEADLESS
    return shape.is_like_person or (shape.is_new and is_large)


def _wholes_and_parts(shapes: Sequence[Shape]) -> tuple[list[Shape], list[Shape]]:
    """Sorts shapes, given tallest first, into (those that stand alone, those that may be part of a neighbor)."""
    if len(shapes) < 2:
        return list(shapes), []
    places = np.array([complex(shape.x, shape.z) for shape in shapes])
    distances = np.abs(places[:, None] - places)
    has_head = np.array([shape.is_like_person for shape in shapes])
    may_be_person = np.array([_may_be_person(shape) for shape in shapes])
    # A row's shape may be part of a column's. A head outranks a headless top, such as a raised hand.
    is_taller = np.tri(len(shapes), k=-1, dtype=bool)
    outranks = np.where(has_head[:, None] == has_head, is_taller, has_head) & may_be_person
    nearest = np.where(outranks, distances, np.inf).min(axis=1)
    is_whole = nearest > np.where(has_head, _NEAREST_HEADS, _BODY_REACH)
    is_part = ~is_whole & (nearest > _NEAREST_HEADS)
    return list(compress(shapes, is_whole)), list(compress(shapes, is_part))


def _advance_nearest(
    tracks: Sequence[Track], shapes: Sequence[Shape], time: float, are_parts: bool = False
) -> tuple[list[Track], list[Shape]]:
    """Pairs tracks with shapes, nearest first, and advances them. It returns (the tracks left, the shapes left)."""
    if not tracks or not shapes:
        return list(tracks), list(shapes)
    expected = np.array([[complex(*track.place_at(time))] for track in tracks])
    heights = np.array([[track.shape.height] for track in tracks])
    unseen = np.array([[time - track.last_seen] for track in tracks])
    is_stranger = np.array([[not track.is_person] for track in tracks])
    is_newcomer = np.array([[time - track.first_seen < _NEWCOMER_SECONDS] for track in tracks])
    distances = np.abs(expected - np.array([complex(shape.x, shape.z) for shape in shapes]))
    changes = np.abs(heights - np.array([shape.height for shape in shapes]))
    has_sign = np.array([(shape.is_like_person or shape.is_new) and not are_parts for shape in shapes])
    reach = np.minimum(_STRIDE + _STRAY_SPEED * unseen, _LONGEST_STRIDE)
    short_reach = np.where(is_stranger | are_parts | (unseen > _HOLD_SECONDS), _SHORT_STRIDE, _STRIDE)
    rows, columns = np.nonzero(np.where(has_sign, distances < reach, np.hypot(distances, changes) < short_reach))
    handicaps = is_stranger * np.where(is_newcomer, _STRIDE, _STRANGER_COST)
    costs = distances + np.minimum(changes, _COUNTED_HEIGHT_CHANGE) + handicaps
    order = np.argsort(costs[rows, columns], kind="stable")
    free_tracks, free_shapes = dict(enumerate(tracks)), dict(enumerate(shapes))
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row in free_tracks and column in free_shapes:
            free_tracks.pop(row).advance(free_shapes.pop(column), time)
    return list(free_tracks.values()), list(free_shapes.values())
