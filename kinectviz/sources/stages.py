"""Defines `Stages`, which lines up the stages that a source's frame sets go through."""

from dataclasses import replace
from functools import partial

import numpy as np

from kinectviz.model.demand import Demand
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.fingers import FingerStages
from kinectviz.sources.ground_stages import GroundStages
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.tracking.depth_floor import FloorStage, on_floor
from kinectviz.tracking.gestures.library import library_of
from kinectviz.tracking.prediction import Predictor
from kinectviz.tracking.stage import Stage, in_turn
from kinectviz.tracking.tracker import Tracker


class Stages:
    """Makes the stages for each pass over one source, and holds the files and networks that all passes share.

    Nothing here refers back to the pipeline, so that dropping a source frees those at once. The garbage collector
    may not run for thousands of files.
    """

    def __init__(
        self,
        source: LiveInput | RecordingIndex,
        index: RecordingIndex | None,
        options: SourceOptions,
        tracking: TrackingOptions,
        floor: FloorSpace | None,
        demand: Demand,
    ) -> None:
        """`index` gives the source's frame sets by number, if it can. `floor` is the one that the user gave."""
        self.demand = demand
        """Remembers whether anything has read the frame sets' fingers, blobs or touches."""
        self._source = source
        self._has_index = index is not None
        self._options = options
        self._tracking = tracking
        self._floor = floor
        self._ground = GroundStages(index, is_floor_given=floor is not None)
        origin = source.origin if isinstance(source, LiveInput) else source.take
        take = None if index is None else index.take
        self._fingers = FingerStages(origin, take, lambda: source.streams, options.pose_model)

    def load(self) -> None:
        """Loads the files and networks that the tracking options ask for, or raises KinectVizError."""
        library_of(self._tracking)
        self._ground.prepare(self._tracking)
        if self._tracking.fingers:
            self._fingers.prepare()

    def new_stage(self, predicts: bool = True) -> Stage:
        """Returns all the stages as one, with a new tracker. Without `predicts`, nothing is moved ahead."""
        return self.stage_with(Tracker(), predicts)

    def stage_with(self, tracker: Tracker, predicts: bool = True, is_live: bool = False) -> Stage:
        """Returns all the stages as one, which follows this tracker's options. If `is_live`, it is for a reader
        thread, and never waits for fingers.
        """
        tracker.options = self._tracking
        predictor = Predictor()
        return in_turn(
            partial(replace, demand=self.demand),
            *self._floor_stages(),
            self._ground.new_stage(lambda: tracker.options),
            tracker.follow,
            self._fingers.new_stage(lambda: tracker.options, is_live),
            lambda frames: predictor.moved_ahead(frames, tracker.options.predict) if predicts else frames,
        )

    def _floor_stages(self) -> list[Stage]:
        """Returns the stages that give a frame set its floor. A recording's own floor is found on opening."""
        if self._floor is not None:
            return [partial(on_floor, floor=self._floor.plane.astype(np.float32))]
        if self._has_index:
            return []
        assert isinstance(self._source, LiveInput)
        return [FloorStage(self._options.skeletons == "auto", partial(_cannot_give_bodies, self._source))]


def _cannot_give_bodies(source: LiveInput) -> bool:
    """Returns whether a device is unable to track bodies.

    That decides how the floor is found, since a device that tracks bodies reports its own floor with them.
    """
    return Stream.BODIES not in source.streams | source.optional_streams
