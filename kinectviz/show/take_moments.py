"""Reads ahead through a take for the people and events that scenes and triggers go by."""

from concurrent.futures import Future

from kinectviz.model.clock import SECOND, to_ns
from kinectviz.model.frames import Stream
from kinectviz.show.moments import Moment
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.background import in_background

_SETS_AT_A_TIME = 30


class TakeMoments:
    """The moments of a take's frame sets, by their place after the first. Only the thread that draws may use it."""

    def __init__(self, pipeline: Pipeline, first_number: int, needs_depth: bool) -> None:
        """`needs_depth` says whether blobs or touches are to be found."""
        self._index = pipeline.stored()
        self._first_number = first_number
        self._first_ns = self._index.time_of(first_number)
        self._stage = pipeline.new_stage()
        self._needs_depth = needs_depth
        self._moments: list[Moment] = []
        self._reading: Future[list[Moment]] | None = None

    def count_until(self, seconds: float) -> int:
        """Returns how many frame sets come before this time."""
        return int(self._index.times_ns.searchsorted(self._first_ns + to_ns(seconds))) - self._first_number

    def seconds_at(self, place: int) -> float:
        """Returns the time of a frame set, in seconds from the first."""
        return (self._index.time_of(self._first_number + place) - self._first_ns) / SECOND

    def moment_at(self, place: int) -> Moment | None:
        """Returns the moment of a frame set, or None while that is being read. Ask for them in order at first.

        Skeletons are tracked at once. Blobs and touches need depth, which is slow, so a thread finds those.
        """
        if self._reading is not None and self._reading.done():
            reading, self._reading = self._reading, None
            self._moments += reading.result()
        if place == len(self._moments) and self._reading is None:
            if self._needs_depth:
                stop = min(place + _SETS_AT_A_TIME, len(self._index.times_ns) - self._first_number)
                self._reading = in_background(
                    lambda: [self._read(each, Stream.DEPTH) for each in range(place, stop)]
                )
            else:
                self._moments.append(self._read(place))
        return self._moments[place] if place < len(self._moments) else None

    def _read(self, place: int, *images: Stream) -> Moment:
        frames = self._index.load_what_is_sound(self._first_number + place, (Stream.BODIES, Stream.HANDS, *images))
        return Moment.of(self._stage(frames), self.seconds_at(place))
