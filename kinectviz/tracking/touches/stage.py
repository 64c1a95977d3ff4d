"""`TouchStage`, which gives frame sets their touches, and keeps each touch's id from frame to frame."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from kinectviz.model.arrays import F64Array, U16Array, read_only
from kinectviz.model.blobs import MAX_TOUCHES, Touch
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.rotations import unit
from kinectviz.model.surface import Surface
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.blobs.points import depth_images, depth_views
from kinectviz.tracking.touches.sensor import UNEVENNESS, TouchSensor
from kinectviz.tracking.touches.shapes import Contact

_SAME_CONTACT = 0.07
"""Contacts that are closer than this many meters are one palm, seen by two sensors or in two parts."""
_USUAL_STEP = 0.08
_FASTEST_SLIDE = 2.0
"""A touch may move `_USUAL_STEP` meters between two frames, and this many meters a second besides."""
_LONGEST_STEP = 0.3
_SIGHTINGS = 3
"""How many frames must show a faint contact before it is a touch."""
_MISSED_SECONDS = 0.08
"""How long a touch lasts after it was last seen, so that a bad frame or two do not end it."""
_SILENCE_SECONDS = 1.0
"""How long touches stay while frame sets come without depth."""


@dataclass
class _Track:
    """A contact as it is followed over time. It has no id until it is believed."""

    contact: Contact
    first_seen: float
    last_seen: float
    sightings: int = 1
    id: int | None = None


class TouchStage:
    """A processing stage that fills in a frame set's touches, while they are wanted. It does nothing otherwise.

    For a frame set, `empty_room` returns the captured depth by sensor name. In a recording, `history` returns
    frame sets from which to learn the background, and `just_before` those that lead up to it.
    """

    def __init__(
        self,
        options: Callable[[], TrackingOptions],
        empty_room: Callable[[FrameSet], Mapping[str, U16Array]],
        history: Callable[[FrameSet], Iterable[FrameSet]],
        just_before: Callable[[FrameSet], Iterable[FrameSet]],
    ) -> None:
        self._options = options
        self._empty_room = empty_room
        self._history = history
        self._just_before = just_before
        self._surface: Surface | None = None
        self._surface_from_camera = np.eye(4)
        self._sensors: dict[str, tuple[object, TouchSensor]] = {}
        """For each sensor by name: (its lens and pose, what has been learned with those)."""
        self._tracks: list[_Track] = []
        self._ids = count(1)

    def __call__(self, frames: FrameSet) -> FrameSet:
        if not frames.demand.should_run("touches", self._options().touches) or frames.surface is None:
            self._surface = None
            return frames
        if depth_views(frames):
            if frames.surface is not self._surface:
                self._start(frames, frames.surface)
            self._follow(frames)
        touches = [
            self._touch_of(track, track.id, frames.surface, frames.time)
            for track in self._tracks
            if track.id is not None and 0 <= frames.time - track.last_seen < _SILENCE_SECONDS
        ]
        return replace(frames, found_touches=tuple(touches[:MAX_TOUCHES]))

    def _start(self, frames: FrameSet, surface: Surface) -> None:
        """Begins anew on a surface, with whatever a recording can tell about the time before this frame set."""
        self._surface, self._surface_from_camera = surface, _surface_from_camera(surface)
        self._sensors, self._tracks = {}, []
        history = [depth_images(each) for each in self._history(frames)]
        for name, depth in depth_images(frames).items():
            if images := [each[name] for each in history if name in each and each[name].shape == depth.shape]:
                self._sensor(name, frames).start_from(images, self._empty_room(frames).get(name))
        for earlier in self._just_before(frames):
            self._follow(earlier)

    def _sensor(self, name: str, frames: FrameSet) -> TouchSensor:
        """Returns the named sensor of a frame set. It starts anew if its lens or its place in a rig has changed."""
        view = depth_views(frames)[name]
        setup = view.calibration.depth, view.first_from_camera.tobytes()
        if name not in self._sensors or self._sensors[name][0] != setup:
            self._sensors[name] = setup, TouchSensor(view, self._surface_from_camera @ view.first_from_camera)
        return self._sensors[name][1]

    def _follow(self, frames: FrameSet) -> None:
        """Finds the contacts that the sensors of a frame set see on the surface, and moves the tracks to them."""
        empty_room = self._empty_room(frames)
        seen = [
            contact
            for name, depth in depth_images(frames).items()
            for contact in self._sensor(name, frames).contacts(depth, frames.time, empty_room.get(name))
            if self._is_on_surface(contact)
        ]
        contacts: list[Contact] = []
        for contact in sorted(seen, key=lambda each: -each.area):
            if all(_distance(contact, larger) > _SAME_CONTACT for larger in contacts):
                contacts.append(contact)
        self._advance(contacts[:MAX_TOUCHES], frames.time)

    def _advance(self, contacts: list[Contact], time: float) -> None:
        """Pairs tracks with contacts, nearest first. It starts tracks for the rest, and ends the lost ones."""
        waiting, unclaimed = dict(enumerate(self._tracks)), dict(enumerate(contacts))
        pairs = sorted(
            (_distance(waiting[old].contact, contacts[new]), old, new) for old in waiting for new in unclaimed
        )
        for distance, old, new in pairs:
            if old in waiting and new in unclaimed:
                reach = _USUAL_STEP + _FASTEST_SLIDE * abs(time - waiting[old].last_seen)
                if distance < min(reach, _LONGEST_STEP):
                    track = waiting.pop(old)
                    track.contact, track.last_seen = unclaimed.pop(new), time
                    track.sightings += 1
        self._tracks = [
            track
            for track in self._tracks
            if track.last_seen == time or (track.id is not None and 0 < time - track.last_seen < _MISSED_SECONDS)
        ]
        self._tracks += [_Track(contact, time, time) for contact in unclaimed.values()]
        for track in self._tracks:
            if track.id is None and (track.contact.is_certain or track.sightings >= _SIGHTINGS):
                track.id = next(self._ids)

    def _point_of(self, contact: Contact) -> F64Array:
        """Returns a contact's (3,) place in camera space."""
        return np.asarray((contact.place - self._surface_from_camera[:3, 3]) @ self._surface_from_camera[:3, :3])

    def _is_on_surface(self, contact: Contact) -> bool:
        """Returns whether a contact lies near the surface's plane, and within its corners."""
        assert self._surface is not None
        place = self._surface.place_of(self._point_of(contact))
        return bool(abs(contact.place[2]) < UNEVENNESS and place.min() >= 0 and place.max() <= 1)

    def _touch_of(self, track: _Track, id: int, surface: Surface, time: float) -> Touch:
        """Returns a track as the touch with this id."""
        point = self._point_of(track.contact)
        position, point32 = (read_only(each.astype(np.float32)) for each in (surface.place_of(point), point))
        return Touch(id, position, point32, track.contact.area, time - track.first_seen)


def _surface_from_camera(surface: Surface) -> F64Array:
    """Returns the 4x4 pose from camera space to a space whose X and Y lie in a surface, and whose Z is height."""
    normal = surface.plane[:3]
    down = unit(np.cross(normal, surface.corners[1] - surface.corners[0]))
    return np.array([(*np.cross(down, normal), 0), (*down, 0), surface.plane, (0, 0, 0, 1)])


def _distance(one: Contact, other: Contact) -> float:
    """Returns the meters between two contacts."""
    return math.dist(one.place, other.place)
