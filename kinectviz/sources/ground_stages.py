"""Makes the stages that work from the ground in a source's depth, and gives them what a recording knows ahead."""

from collections.abc import Callable
from functools import cache

from kinectviz.model.frames import Stream
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.tracking.ground import Ground, GroundFinder, SurfaceStage, grounds_in
from kinectviz.tracking.stage import Stage


class GroundStages:
    """Makes one source's stages for the surface. `index` is its recording, if it has one.

    In a recording the ground is found in the first frame set, so that it is the same wherever reading starts.
    """

    def __init__(self, index: RecordingIndex | None, is_floor_given: bool) -> None:
        self._index = index
        self._is_floor_given = is_floor_given
        self._first_grounds = cache(self._find_first_grounds)

    def new_stage(self, options: Callable[[], TrackingOptions]) -> Stage:
        """Returns a new stage that gives a frame set its `surface`, as the current `options()` ask."""
        return SurfaceStage(GroundFinder(self._first_grounds), options)

    def _find_first_grounds(self) -> list[Ground]:
        if self._index is None:
            return []
        return grounds_in(next(self._index.readable(self._index.numbers, (Stream.DEPTH, Stream.BODIES))))
