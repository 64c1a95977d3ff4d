"""`EstimatedTake`, a recording with the pose model's bodies."""

from collections import deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import zstandard

from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BACKGROUND, BodyFrame, BodyIndexFrame, Frame, Stream
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.skeletons.floors import TakeWrapper
from kinectviz.sources.skeletons.inputs import ESTIMATED, assumed_without_depth, note_estimated, seen_in_color
from kinectviz.tracking.pose.estimator import Estimator, Observation
from kinectviz.tracking.pose.networks import Networks
from kinectviz.tracking.pose.steadying import in_hindsight
from kinectviz.util.progress import with_progress

_LONG_WAY = 30
_AROUND = 8
"""A set's bodies are steadied by this many sets before it, and as many after it."""


class EstimatedTake(TakeWrapper):
    """A recording whose bodies and body index are estimated by the pose model from its `pictures` streams.

    Each frame set is estimated once and in order, so the result is the same whichever order the frames are read in.
    """

    def __init__(self, take: Recording, pictures: Collection[Stream], networks: Networks) -> None:
        super().__init__(take)
        self._index = RecordingIndex(take, pictures)
        self._estimator = Estimator(networks)
        self._results: list[tuple[BodyFrame, tuple[int, ...], bytes] | str] = []
        """For each set so far, its bodies and its body index's shape and packed values, or why it is damaged."""
        self._observations: dict[int, Observation | str] = {}
        """What the model saw in the sets around the next result, by their numbers."""
        self._observed = 0
        self._pictures: deque[dict[tuple[Stream, int], Frame]] = deque(maxlen=_AROUND + 2)
        """The images decoded ahead of the reader, by stream and position, since a video is slow to go back in."""
        self._is_abandoned = False
        self._knows_optics = take.simulated or Stream.DEPTH in take.stamps
        self.calibration = self._seen_by(take.calibration)
        self.stamps = take.stamps | dict.fromkeys(ESTIMATED, self._index.times_ns)
        self.provenance = replace(take.provenance, bodies_from="model")
        note_estimated(self)
        if Stream.DEPTH not in pictures:
            for what, sentence in assumed_without_depth(take.calibration, self._knows_optics).items():
                self.assume(what, sentence)

    def load(self, stream: Stream, position: int) -> Frame:
        if stream not in ESTIMATED:
            kept = (each[stream, position] for each in self._pictures if (stream, position) in each)
            return next(kept, None) or self._index.frame(stream, position)
        missing = range(len(self._results), position + 1)
        is_far = len(missing) > _LONG_WAY
        numbers = with_progress(missing, "Finding bodies", len(missing)) if is_far else missing
        for number in numbers:
            if self._is_abandoned and position - number > _LONG_WAY:
                time_ns = self._index.time_of(position)
                return BodyFrame(time_ns, time_ns, ()) if stream is Stream.BODIES else self._empty_index(time_ns)
            self._estimate(number)
        if isinstance(result := self._results[position], str):
            raise KinectVizError(result)
        bodies, shape, packed = result
        if stream is Stream.BODIES:
            return bodies
        indices = np.frombuffer(zstandard.decompress(packed), np.uint8).reshape(shape)
        return BodyIndexFrame(bodies.time_ns, bodies.arrival_ns, indices)

    def stamp(self, stream: Stream, position: int) -> int:
        return self.inner.stamp(self._index.anchor if stream in ESTIMATED else stream, position)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self._seen_by(super().calibration_at(time_ns))

    def abandon(self) -> None:
        self._is_abandoned = True

    def close(self) -> None:
        self._pictures.clear()
        self._index.close()

    def _seen_by(self, calibration: Calibration) -> Calibration:
        """Returns the calibration in which the bodies are placed: the color camera's, if there is no depth."""
        return calibration if Stream.DEPTH in self._index.stamps else seen_in_color(calibration, self._knows_optics)

    def _estimate(self, number: int) -> None:
        """Estimates the bodies and the body index of frame set `number`, the next in order, and stores them.

        The bodies are smoothed with the help of the frame sets before and after it.
        """
        while self._observed <= number + _AROUND and self._observed in self._index.numbers:
            self._observations[self._observed] = self._observe(self._observed)
            self._observed += 1
        self._observations.pop(number - _AROUND - 1, None)
        if isinstance(now := self._observations[number], str):
            self._results.append(now)
            return
        around = [one for each in self._observations.values() if not isinstance(each, str) for one in each.people]
        bodies = tuple(in_hindsight(each, around) for each in now.people)
        time_ns, indices = now.body_index.time_ns, now.body_index.indices
        packed = zstandard.compress(indices.tobytes(), 1)
        self._results.append((BodyFrame(time_ns, time_ns, bodies, now.floor), indices.shape, packed))

    def _observe(self, number: int) -> Observation | str:
        """Returns what the pose model sees in one frame set, or an error message if the frame set is damaged."""
        index = self._index
        try:
            frames = index.load(number)
        except KinectVizError as error:
            return str(error)
        self._pictures.append(
            {
                (stream, number if index.is_endless else int(index.pairs[stream][number])): frame
                for stream, frame in frames.parts.items()
            }
        )
        return self._estimator.observe(replace(frames, calibration=self._seen_by(frames.calibration)))

    def _empty_index(self, time_ns: int) -> BodyIndexFrame:
        """Returns a body index in which nobody is seen."""
        lens = self.calibration.depth
        return BodyIndexFrame(time_ns, time_ns, np.full((lens.height, lens.width), BACKGROUND, np.uint8))
