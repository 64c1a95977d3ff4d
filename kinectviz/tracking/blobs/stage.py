"""`BlobStage`, which gives frame sets their blobs: the people on a floor, found from depth alone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kinectviz.model.arrays import U16Array, read_only
from kinectviz.model.blobs import MAX_BLOBS, Blob
from kinectviz.model.clock import SECOND
from kinectviz.model.floor import FloorSpace, assumed_with
from kinectviz.model.frame_set import FrameSet
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.blobs.points import RaisedPoints, SensorView, depth_images, depth_views
from kinectviz.tracking.blobs.shapes import Shape, find_shapes
from kinectviz.tracking.blobs.tracks import Track, Tracks
from kinectviz.tracking.depth_floor import on_floor
from kinectviz.tracking.ground import Ground, GroundFinder
from kinectviz.tracking.tracker import ZONE_MARGIN, is_inside

_DOUBT_NS = SECOND // 2
"""How often other planes are tried as the floor, while nobody stands on the one in use."""
_SILENCE_NS = SECOND
"""For how long blobs stay while frame sets come without depth."""
_LOWEST_CEILING = 1.9
_LEAST_DOWNWARD = 0.5
"""The least cosine between the sensor's direction and straight down, for a plane that it faces to be a floor."""
_LEAST_UPRIGHT = 0.35
_SHORTEST_WITNESS = 1.3
"""How many meters tall a person must be, for the plane under them to replace the floor in use."""


@dataclass(frozen=True)
class RoomKnowledge:
    """The ways in which a blob stage can learn about a room, apart from the frame sets that it is given."""

    empty_room: Callable[[FrameSet], Mapping[str, U16Array]]
    """Returns the captured depth of the empty room, by the names of `depth_views`."""
    other_times: Callable[[], Iterable[FrameSet]]
    """Returns a few frame sets from all over a recording, in which other parts of the background show."""
    just_before: Callable[[FrameSet], Iterable[FrameSet]]
    """Returns the few frame sets of a recording before this one, so that blobs have a velocity after a seek."""
    is_floor_given: bool
    """Whether the user stated the floor, so that no other plane is tried."""


class BlobStage:
    """A processing stage that fills in a frame set's blobs, while they are wanted. It does nothing otherwise."""

    def __init__(self, finder: GroundFinder, options: Callable[[], TrackingOptions], room: RoomKnowledge) -> None:
        self._finder = finder
        self._options = options
        self._room = room
        self._views: dict[str, SensorView] = {}
        self._tracks = Tracks()
        self._ground: Ground | None = None
        self._is_floor_proven = False
        self._doubted_ns: int | None = None
        self._depth_ns: int | None = None
        """The time of the last frame set that had depth."""
        self._in_zone: set[int] = set()

    def __call__(self, frames: FrameSet) -> FrameSet:
        if not frames.demand.should_run("blobs", self._options().blobs):
            return frames
        if depth_views(frames):
            if self._depth_ns is None:
                for earlier in filter(depth_views, self._room.just_before(frames)):
                    self._follow(earlier)
            self._follow(frames)
        if self._ground is None or self._depth_ns is None:
            return frames
        floor = self._ground.floor
        if self._ground.is_seen:
            frames = on_floor(frames, floor.plane.astype(np.float32))
        if floor.is_assumed:
            provenance = replace(frames.provenance, assumed=assumed_with(floor, frames.provenance.assumed))
            frames = replace(frames, provenance=provenance)
        is_fresh = 0 <= frames.time_ns - self._depth_ns < _SILENCE_NS
        people = self._tracks.people(frames.time) if is_fresh else []
        blobs = tuple(self._those_in_zone(_blobs_of(people, floor, frames.time), floor))[:MAX_BLOBS]
        self._in_zone = {blob.id for blob in blobs}
        return replace(frames, found_blobs=blobs)

    def _follow(self, frames: FrameSet) -> None:
        """Finds the shapes in a frame set that has depth, and moves the tracks on to them."""
        for name, view in depth_views(frames).items():
            is_first = name not in self._views
            self._views.setdefault(name, SensorView()).see(view)
            for then in self._room.other_times() if is_first else ():
                if (depth := depth_images(then).get(name)) is not None:
                    self._views[name].learn_background(depth)
        self._depth_ns = frames.time_ns
        self._finder.ground(frames)
        floors = [each for each in self._finder.candidates if _can_be_stood_on(each)]
        if self._ground not in floors:
            self._use(floors[0] if floors else None, frames)
        if self._ground is None:
            return
        shapes = self._shapes_on(self._ground, frames)
        if self._is_floor_in_doubt(shapes, frames.time_ns):
            is_first_look, self._doubted_ns = self._doubted_ns is None, frames.time_ns
            for other in (each for each in floors if each is not self._ground):
                found = self._shapes_on(other, frames)
                if any(_is_witness(shape) and (shape.is_new or is_first_look) for shape in found):
                    self._use(other, frames)
                    shapes = found
                    break
        self._tracks.update(shapes, frames.time)
        if not self._is_floor_proven:
            people = self._tracks.people(frames.time)
            self._is_floor_proven = any(track.is_proven and track.has_walked for track in people)

    def _is_floor_in_doubt(self, shapes: list[Shape], time_ns: int) -> bool:
        """Returns whether it is time to try other planes as the floor, given the shapes on the one in use."""
        if self._room.is_floor_given or self._is_floor_proven or any(shape.is_like_person for shape in shapes):
            return False
        return self._doubted_ns is None or not 0 <= time_ns - self._doubted_ns < _DOUBT_NS

    def _use(self, ground: Ground | None, frames: FrameSet) -> None:
        """Takes a plane as the floor. The surface moves to it too, unless touches need it to stay on their wall."""
        self._ground, self._is_floor_proven = ground, False
        self._tracks.forget()
        if ground is not None and not frames.demand.should_run("touches", self._options().touches):
            self._finder.prefer(ground)

    def _shapes_on(self, ground: Ground, frames: FrameSet) -> list[Shape]:
        """Returns the shapes that all the sensors of the newest frame set see on a plane."""
        empty_room = self._room.empty_room(frames)
        parts = [
            self._views[name].raised_points(ground.floor, empty_room.get(name)) for name in depth_views(frames)
        ]
        return find_shapes(RaisedPoints.joined(parts), ground.floor.plane[3], ground.is_guessed)

    def _those_in_zone(self, blobs: Iterable[Blob], floor: FloorSpace) -> Iterator[Blob]:
        """Yields the blobs that have the middle of their body inside the tracking zone, or all if there is none."""
        zone = self._options().zone
        for blob in blobs:
            if zone is None:
                yield blob
                continue
            x, y, z = (blob.top - floor.plane[:3] * blob.height / 2).tolist()
            if is_inside((x, y, z), zone, ZONE_MARGIN if blob.id in self._in_zone else 0.0):
                yield blob


def _can_be_stood_on(ground: Ground) -> bool:
    """Returns whether a plane could be a floor. A table close under the sensor, or a wall beside it, cannot."""
    _, upward, forward, distance = ground.floor.plane
    is_under_ceiling = -forward > _LEAST_DOWNWARD and distance > _LOWEST_CEILING
    return bool(not ground.is_seen or upward > _LEAST_UPRIGHT or is_under_ceiling)


def _is_witness(shape: Shape) -> bool:
    """Returns whether a shape is so clearly a person that the plane under it must be the floor."""
    return shape.is_like_person and shape.height > _SHORTEST_WITNESS


def _blobs_of(tracks: list[Track], floor: FloorSpace, time: float) -> Iterator[Blob]:
    """Yields each person's track as a blob, where it is expected at a time."""
    places = np.array([track.place_at(time) for track in tracks], np.float32).reshape(-1, 2)
    velocities = np.array([track.velocity for track in tracks], np.float32)
    from_sensor = np.array([track.shape.height for track in tracks]) - floor.plane[3]
    tops = (np.column_stack([places[:, 0], from_sensor, places[:, 1]]) @ floor.floor_from_camera).astype(np.float32)
    for track, top, place, velocity in zip(tracks, *map(read_only, (tops, places, velocities)), strict=True):
        assert track.id is not None
        yield Blob(track.id, top, place, track.shape.height, track.shape.area, velocity, time - track.first_seen)
