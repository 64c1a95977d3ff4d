"""Makes the stages that work from the ground in a source's depth, and gives them what a recording knows ahead."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from kinectviz.model.clock import MILLISECOND, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.empty_room import EmptyRoomFile
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.tracking.blobs.points import depth_views
from kinectviz.tracking.blobs.stage import BlobStage, RoomKnowledge
from kinectviz.tracking.ground import AimedSurfaceFinder, Ground, GroundFinder, SurfaceStage, grounds_in
from kinectviz.tracking.stage import Stage, in_turn
from kinectviz.tracking.touches.sensor import LEARNING_FRAMES, LONE_SECONDS
from kinectviz.tracking.touches.stage import TouchStage

log = logging.getLogger(__name__)

_BACKGROUND_SETS = 5
"""How many frame sets, spread over a recording, are read to see the background behind its people."""
_RUN_UP_NS = 150 * MILLISECOND
"""How much of a recording the stages read before the frame set at which they start."""


class GroundStages:
    """Makes one source's stages for blobs, touches and the surface. `index` is its recording, if it has one.

    In a recording the ground is found in the first frame set, so that it is the same wherever reading starts.
    Nothing is read from the recording until a stage is wanted.
    """

    def __init__(self, index: RecordingIndex | None, is_floor_given: bool) -> None:
        self._index = index
        self._is_floor_given = is_floor_given
        self._has_checked_for_depth = False
        self._has_checked_for_use = False
        self._empty_room = EmptyRoomFile()

    def prepare(self, options: TrackingOptions) -> None:
        """Reads the empty room if blobs or touches are asked for. Raises KinectVizError if it cannot be read."""
        if options.blobs or options.touches:
            self._empty_room.load(options.empty_room)

    def new_stage(self, options: Callable[[], TrackingOptions]) -> Stage:
        """Returns a new stage that gives a frame set its blobs, surface and touches, as `options()` now ask."""
        finder = GroundFinder(lambda: self._first_grounds)
        room = RoomKnowledge(
            empty_room=lambda frames: self._empty_room.depths(options().empty_room, frames),
            other_times=lambda: self._other_times,
            just_before=self._just_before,
            is_floor_given=self._is_floor_given,
        )
        check = partial(self._warn_without_depth, options=options)
        surface = SurfaceStage(finder, AimedSurfaceFinder(lambda: self._first_sets), options)
        touches = TouchStage(options, room.empty_room, self._history, self._just_before)
        check_use = partial(self._warn_of_unused_room, options=options)
        return in_turn(check, check_use, BlobStage(finder, options, room), surface, touches)

    def _warn_without_depth(self, frames: FrameSet, options: Callable[[], TrackingOptions]) -> FrameSet:
        """Returns the frame set unchanged. It warns once if blobs or touches are asked for without depth."""
        asked = "blobs" if options().blobs else "touches" if options().touches else None
        if asked and not self._has_checked_for_depth:
            self._has_checked_for_depth = True
            is_color_camera = frames.color is not None and not depth_views(frames)
            if is_color_camera if self._index is None else Stream.DEPTH not in self._index.stamps:
                log.warning(
                    "--%s has no effect here: %s are found in depth, and this source gives none.", asked, asked
                )
        return frames

    def _warn_of_unused_room(self, frames: FrameSet, options: Callable[[], TrackingOptions]) -> FrameSet:
        """Returns the frame set unchanged. It warns once if an empty room is named, and nothing can use it."""
        now = options()
        if now.empty_room is not None and not self._has_checked_for_use:
            self._has_checked_for_use = True
            is_live = self._index is None or self._index.is_endless
            may_start = is_live and None in (now.blobs, now.touches)
            if not (now.blobs or now.touches or may_start):
                log.warning("--empty-room has no effect without --blobs or --touches.")
        return frames

    @cached_property
    def _first_grounds(self) -> list[Ground]:
        """The planes that could be the ground in the recording's first frame set."""
        return [ground for frames in self._first_sets for ground in grounds_in(frames)]

    @cached_property
    def _first_sets(self) -> list[FrameSet]:
        """A list of the recording's first frame set, with its depth and bodies. Live, the list is empty."""
        if self._index is None:
            return []
        return [next(self._index.readable(self._index.numbers, (Stream.DEPTH, Stream.BODIES)))]

    @cached_property
    def _other_times(self) -> list[FrameSet]:
        """The depth of a few frame sets from all over the recording."""
        if self._index is None:
            return []
        last = len(self._index.span()) - 1
        numbers = {last * step // (_BACKGROUND_SETS - 1) for step in range(_BACKGROUND_SETS)}
        return list(self._depth_of(sorted(numbers)))

    def _history(self, frames: FrameSet) -> Iterator[FrameSet]:
        """Yields the depth of a few frame sets from the seconds before this one, or the recording's first few."""
        if self._index is None:
            return
        before = self._index.between(frames.time_ns - to_ns(LONE_SECONDS), frames.time_ns)
        if len(before) < LEARNING_FRAMES:
            yield from self._depth_of(self._index.numbers[before.start : before.start + LEARNING_FRAMES])
            return
        # They come in pairs, since the background needs two readings, and noise shows between neighbors.
        starts = before[: -1 : (len(before) - 2) // (LEARNING_FRAMES // 2 - 1)]
        yield from self._depth_of(start + step for start in starts for step in (0, 1))

    def _just_before(self, frames: FrameSet) -> Iterator[FrameSet]:
        """Yields the depth of the recording's few frame sets before this one."""
        if self._index is not None:
            yield from self._depth_of(self._index.between(frames.time_ns - _RUN_UP_NS, frames.time_ns))

    def _depth_of(self, numbers: Iterable[int]) -> Iterator[FrameSet]:
        """Yields the recording's frame sets with these numbers, with only their depth. Damaged ones are skipped."""
        assert self._index is not None
        for number in numbers:
            try:
                yield self._index.load(number, (Stream.DEPTH,))
            except KinectVizError as error:
                self._index.warn(error)
