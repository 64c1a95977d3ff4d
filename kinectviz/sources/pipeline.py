"""`Pipeline`, which joins an open source to its stages and sinks, in a live and a stored form.

The viewer, every command and `kinectviz.open` use a source through this one interface.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from math import inf
from pathlib import Path
from typing import Self

from kinectviz.formats.recording import Recording
from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND, to_ns
from kinectviz.model.demand import Demand
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.poses import Pose
from kinectviz.model.provenance import Provenance
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.feed import Feed
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.paced_sets import ReplayedSets
from kinectviz.sources.playback import Playback
from kinectviz.sources.prefetch import ahead
from kinectviz.sources.random_access import RandomAccess
from kinectviz.sources.reader import Reader
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.rigs.live import LiveRig
from kinectviz.sources.rigs.stored import RigTake
from kinectviz.sources.sink import Sink
from kinectviz.sources.skeletons.choice import advice
from kinectviz.sources.stages import Stages
from kinectviz.sources.take_floor import use_given_floor
from kinectviz.sources.transport import Transport
from kinectviz.tracking.stage import Stage
from kinectviz.tracking.tracker import Tracker

_WAIT_SECONDS = 0.1
"""Waits are short, because Windows delivers no Ctrl-C during a wait on a lock."""
_LOOP_LOADERS = 2
"""The threads that decode ahead of a loop. A program may run many loops at once, so each takes only a few."""

Reopen = Callable[[SourceOptions], LiveInput | Recording]


class NoSuchFrameError(KinectVizError, IndexError):
    """A frame set was asked for by a number that the source does not have."""


class Pipeline(ABC):
    """An open source, with the stages that process its frame sets and the listeners (sinks) that receive them.

    It delivers tracked frame sets in two ways. At the caller's pace, `sets` gives every frame set of a stored
    source, or the newest of a live one. In real time, after `start`, the sinks get every frame set, and `feed.take`
    returns the newest.

    `LivePipeline` and `StoredPipeline` have exactly the public members of this class, so no caller asks which it
    has. The demo is live, and also has random access.
    """

    feed: Feed
    """The thread that delivers the sets in real time."""
    transport: Transport
    """The controls for pause, speed, seek and loop. They do nothing to a live source."""

    def __init__(
        self,
        origin: Described,
        index: RecordingIndex | None,
        options: SourceOptions,
        tracking: TrackingOptions,
        floor: FloorSpace | None,
        stages: Stages,
    ) -> None:
        self.origin = origin
        """The recording, device or rig's description, which holds the name, provenance, notes and details."""
        self.options = options
        self.tracking = tracking
        """The tracker's options, which may be changed while the pipeline runs."""
        self.given_floor = floor
        """The floor of --floor or --floor-from."""
        self._stages = stages
        self._index = index
        self._by_number = None if index is None else RandomAccess(index, stages.new_stage)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # What the source is

    @property
    def name(self) -> str:
        """The source's name, as the user gave it but without any password."""
        return self.origin.name

    @property
    def short_name(self) -> str:
        """The source's name without a file's folders."""
        return self.name

    @property
    def label(self) -> str:
        """The source's short name for a title, marked if the data is simulated."""
        return f"{self.short_name} (simulated)" if self.simulated else self.short_name

    @property
    def provenance(self) -> Provenance:
        return self.origin.provenance

    @property
    def simulated(self) -> bool:
        return self.origin.simulated

    @property
    def notes(self) -> list[str]:
        """The messages that told the user what was assumed or inferred about the source."""
        return self.origin.notes

    @property
    def details(self) -> dict[str, object]:
        """Further facts for `kinectviz info`, as JSON values."""
        return self.origin.details

    @property
    @abstractmethod
    def streams(self) -> frozenset[Stream]:
        """The streams that the frame sets have."""

    @property
    def period_ns(self) -> int:
        """The usual time from one frame set to the next. A live sensor is assumed to give 30 a second."""
        return NOMINAL_PERIOD_NS if self._index is None else self._index.period_ns

    @property
    def trouble(self) -> tuple[str, str] | None:
        """Two messages to show if frame sets stop coming: (the reason, what the user should check).

        It is None for a source that can never fall silent, such as a recording.
        """
        return None

    @property
    def skeleton_advice(self) -> str | None:
        """For a camera that gives no bodies, a sentence that says how to get them."""
        return None

    def load_stages(self) -> None:
        """Loads the files and networks that the tracking options ask for, so that a bad one raises KinectVizError
        now. One that is first needed later only gives a warning, and a show goes on.
        """
        self._stages.load()

    def new_stage(self, predicts: bool = True) -> Stage:
        """Returns a function that takes a frame set and returns it processed: it adds the floor where that is
        needed, and then tracks the people. Each such function starts with no memory of earlier frame sets.

        Without `predicts`, the `predict` setting is left out, as exports and analysis need what was measured.
        """
        return self._stages.new_stage(predicts)

    # At the caller's pace

    @property
    def has_random_access(self) -> bool:
        """Whether any frame set can be read by its number, and so more than once. If not, `stored` raises."""
        return self._index is not None

    @property
    def first_time_ns(self) -> int | None:
        """The stamp of the first frame set, or None if that is known only when the set comes."""
        return None if self._index is None else self._index.time_of(0)

    def count_sets(self, start: float = 0.0, seconds: float | None = None) -> int | None:
        """Returns the number of frame sets from `start` seconds in, for `seconds` or to the end.

        It returns None if that is not known beforehand, as for a live sensor.
        """
        return None if self._index is None else len(self._index.span(start, seconds))

    def seconds_skipped(self, start: float) -> float:
        """Returns how many seconds are really skipped by starting `start` seconds in, since reading begins at a
        whole frame set. For a live sensor it returns 0.
        """
        if (index := self._index) is None:
            return 0.0
        return (index.time_of(index.span(start).start) - index.time_of(0)) / SECOND

    def prepare(self) -> Self:
        """Makes the source ready to be read, and returns this pipeline.

        A live sensor is started and its first frame set is awaited. If none comes, the pipeline is closed and
        KinectVizError is raised.
        """
        with ExitStack() as unless_ready:
            unless_ready.enter_context(self)
            if not self.has_random_access:
                self.connect()
            unless_ready.pop_all()
        return self

    def stored(self) -> RecordingIndex:
        """Returns the index of the source's frame sets. Raises KinectVizError if there is no random access."""
        if self._index is None:
            raise KinectVizError(f"{self.name} is live. Keep it with `kinectviz record`, then use that recording.")
        return self._index

    def excerpt(self, start: float = 0.0, seconds: float | None = None) -> Excerpt:
        """Returns a part of the source that can be read more than once. It needs random access."""
        return Excerpt(self.stored(), partial(self.new_stage, predicts=False), start, seconds)

    def sets(self, start: float = 0.0, seconds: float | None = None) -> Iterator[FrameSet]:
        """Returns the frame sets from `start` seconds after the first, for `seconds` or to the end."""
        return self.numbered_sets(self.stored().span(start, seconds))

    def numbered_sets(self, numbers: range, loaders: int = _LOOP_LOADERS) -> Iterator[FrameSet]:
        """Returns the frame sets with these consecutive numbers, decoded ahead on up to `loaders` threads."""
        index = self.stored()
        loaded = index.readable(numbers, loaders=loaders)
        return map(index.warmed_up(self.new_stage(), numbers.start), ahead(loaded))

    def set_at(self, number: int) -> FrameSet:
        """Returns the frame set with this number, with its people tracked.

        What the caller does not read of it, such as its color, is not decoded; see `RandomAccess`.
        """
        index = self.stored()
        if number not in index.numbers:
            raise NoSuchFrameError(
                f"There is no frame {number} in {self.name}: it has frames 0 to {index.numbers[-1]}."
            )
        assert self._by_number is not None
        return self._by_number.set_at(number)

    # In real time

    def start(self) -> Self:
        """Starts the thread that delivers frame sets in real time, unless it has been started already. Returns this
        pipeline.
        """
        self.feed.start()
        return self

    @abstractmethod
    def connect(self) -> None:
        """Starts a live device, and blocks until it gives its first frame set. For a file it does nothing."""

    @abstractmethod
    def wait_for_first_set(self) -> None:
        """Blocks until a started device has delivered its first frame set.

        Raises KinectVizError if none comes within `--wait` seconds.
        """

    @abstractmethod
    def play_only(self, streams: Collection[Stream], seconds: float | None, loop: bool) -> None:
        """Makes a replay decode only these streams, and end after `seconds` at most unless it loops."""

    def run(self, seconds: float | None) -> None:
        """Blocks while the attached listeners (sinks) receive frame sets, for `seconds` or until the source ends.

        A replay that does not loop always plays to its end.
        """
        end = time.perf_counter() + (inf if seconds is None else seconds)
        while (left := end - time.perf_counter()) > 0 and not self.feed.has_finished(min(left, _WAIT_SECONDS)):
            pass

    def attach(self, sink: Sink) -> None:
        """Adds a listener (sink) for the source's frames, unless it is attached already.

        When the pipeline closes, it closes the sinks that are still attached.
        """
        if sink not in self.feed.sinks:
            self.feed.sinks += (sink,)

    def detach(self, sink: Sink) -> None:
        """Removes a sink without closing it. A call to the sink that is under way may still finish."""
        self.feed.sinks = tuple(each for each in self.feed.sinks if each is not sink)

    @abstractmethod
    def place(self, poses: Mapping[str, Pose]) -> None:
        """Moves the named sensors of a rig to new poses."""

    # Other pipelines of the same source

    @abstractmethod
    def lend(self) -> "Pipeline":
        """Returns a second pipeline on the same source, which can be closed without closing the source.

        It has its own copy of the tracking options. For a recording, it plays from the beginning.
        """

    @abstractmethod
    def as_live(self, loop: bool) -> "LivePipeline":
        """Returns a pipeline that delivers every single frame to its listeners (sinks), as a live sensor does.

        A live pipeline returns itself. A recording's returns a new one, which repeats if `loop` is true, and is
        closed when this one is.
        """

    def can_add(self, stream: Stream) -> bool:
        """Returns whether the device would give this stream if asked, and the user has not chosen the streams."""
        return False

    def reopened_with(self, stream: Stream) -> "Pipeline":
        """Closes the device, and returns a started pipeline of it with one more stream and the same sinks."""
        raise KinectVizError(f"{self.name} cannot be opened again with {stream}.")

    def close(self) -> None:
        """Closes the source and the sinks. An error on any of their threads is raised here at the latest."""
        try:
            if self._by_number is not None:
                self._by_number.finish()
        finally:
            self._close_all()

    def _close_all(self) -> None:
        """Closes the thread that delivers frame sets, then the listeners (sinks), and then the source."""
        with ExitStack() as parts:
            self._close_source_with(parts)
            for sink in self.feed.sinks:
                parts.callback(sink.close)
                parts.callback(self.detach, sink)
            self._close_feed()

    def _close_feed(self) -> None:
        self.feed.close()

    def _close_source_with(self, parts: ExitStack) -> None:
        """Tells the recording, if any, to abandon slow loads, and registers its closing on the exit stack `parts`.

        It is thus closed after the thread that reads it and the listeners that receive its frames.
        """
        if self._index is not None:
            self._index.take.abandon()
            parts.callback(self._index.close)


class LivePipeline(Pipeline):
    """The pipeline of a live source. Given a `lender` pipeline, it shares that one's reader thread."""

    feed: Reader

    def __init__(
        self,
        source: LiveInput,
        options: SourceOptions,
        tracking: TrackingOptions,
        floor: FloorSpace | None,
        reopen: Reopen | None = None,
        lender: "LivePipeline | None" = None,
    ) -> None:
        index = lender._index if lender else None
        if lender is None and source.recording is not None:
            index = RecordingIndex(source.recording)
            use_given_floor(floor, index, source.origin)
        demand = lender._stages.demand if lender else Demand(is_live=True)
        stages = Stages(source, index, options, tracking, floor, demand)
        super().__init__(source.origin, index, options, tracking, floor, stages)
        self._source = source
        self._reopen = reopen
        self._lender = lender
        self._tracker: Tracker = lender._tracker if lender else Tracker()
        """The reader thread's tracker. It follows a borrower's options until the borrower is closed."""
        self.feed = lender.feed if lender else Reader(source, stages.stage_with(self._tracker, is_live=True))
        self._tracker.options = tracking
        self.transport = Transport()

    @property
    def streams(self) -> frozenset[Stream]:
        return self._source.streams

    @property
    def trouble(self) -> tuple[str, str]:
        return self._source.status.why_silent, self._source.silence_advice

    @property
    def skeleton_advice(self) -> str | None:
        return advice(self._source, self.streams, self.options)

    def sets(self, start: float = 0.0, seconds: float | None = None) -> Iterator[FrameSet]:
        return super().sets(start, seconds) if self.has_random_access else self._newest_sets(start, seconds)

    def connect(self) -> None:
        self.start().wait_for_first_set()

    def wait_for_first_set(self) -> None:
        self.feed.wait_for_first_set(self.options.wait)

    def play_only(self, streams: Collection[Stream], seconds: float | None, loop: bool) -> None:
        pass

    def place(self, poses: Mapping[str, Pose]) -> None:
        assert isinstance(self._source, LiveRig)
        self._source.place({**self.provenance.sensors, **poses})

    def lend(self) -> Pipeline:
        tracking = TrackingOptions(**self.tracking.given())
        return LivePipeline(self._source, self.options, tracking, self.given_floor, lender=self)

    def as_live(self, loop: bool) -> Self:
        return self

    def can_add(self, stream: Stream) -> bool:
        may_choose = self._reopen is not None and self.options.streams is None
        return may_choose and stream in self._source.optional_streams - self.streams

    def reopened_with(self, stream: Stream) -> Pipeline:
        if self._reopen is None:
            return super().reopened_with(stream)
        source = self._reopen(SourceOptions(**self.options.given(), streams=(*self.streams, stream)))
        assert isinstance(source, LiveInput)
        self.feed.close()
        reopened = LivePipeline(source, self.options, self.tracking, self.given_floor, self._reopen)
        reopened.feed.sinks = self.feed.sinks
        self.feed.sinks = ()
        return reopened.start()

    def _close_feed(self) -> None:
        if self._lender is None:
            super()._close_feed()
        else:
            self._tracker.options = self._lender.tracking

    def _close_source_with(self, parts: ExitStack) -> None:
        if self._lender is None:
            super()._close_source_with(parts)

    def _newest_sets(self, start: float, seconds: float | None) -> Iterator[FrameSet]:
        """Yields the newest frame set each time, so a slow caller skips some.

        It waits while a sensor is unplugged.
        """
        self.start()
        begin_ns = None
        while not self.feed.ended:
            if (frames := self.feed.take(_WAIT_SECONDS)) is None:
                continue
            if begin_ns is None:
                begin_ns = frames.time_ns + to_ns(start)
            if seconds is not None and frames.time_ns >= begin_ns + to_ns(seconds):
                return
            if frames.time_ns >= begin_ns:
                yield frames


class StoredPipeline(Pipeline):
    """Plays a recording through the processing stages to the listeners, with pause, seek and loop.

    If it `is_borrowed`, closing it leaves the recording open.
    """

    feed: Playback

    def __init__(
        self,
        index: RecordingIndex,
        options: SourceOptions,
        tracking: TrackingOptions,
        floor: FloorSpace | None,
        is_borrowed: bool = False,
    ) -> None:
        stages = Stages(index, index, options, tracking, floor, Demand(is_live=False))
        super().__init__(index.take, index, options, tracking, floor, stages)
        self.feed = self.transport = Playback(index, stages.new_stage)
        self._is_borrowed = is_borrowed
        self._live_forms = ExitStack()
        """Closes what `as_live` has returned."""

    @property
    def short_name(self) -> str:
        return Path(self.name).resolve().name

    @property
    def streams(self) -> frozenset[Stream]:
        return self.stored().streams

    def connect(self) -> None:
        pass

    def wait_for_first_set(self) -> None:
        pass

    def play_only(self, streams: Collection[Stream], seconds: float | None, loop: bool) -> None:
        self.feed.only = tuple(streams)
        self.feed.loop = loop
        self.feed.loop_range = self.stored().span(0, None if loop else seconds)

    def run(self, seconds: float | None) -> None:
        super().run(seconds if self.feed.loop else None)

    def place(self, poses: Mapping[str, Pose]) -> None:
        assert isinstance(self.origin, RigTake)
        self.origin.place({**self.provenance.sensors, **poses})
        if self.feed.paused:
            self.feed.seek(self.feed.position)

    def lend(self) -> Pipeline:
        tracking = TrackingOptions(**self.tracking.given())
        return StoredPipeline(self.stored(), self.options, tracking, self.given_floor, is_borrowed=True)

    def as_live(self, loop: bool) -> LivePipeline:
        live = LivePipeline(ReplayedSets(self.stored(), loop), self.options, self.tracking, self.given_floor)
        return self._live_forms.enter_context(live)

    def _close_source_with(self, parts: ExitStack) -> None:
        if not self._is_borrowed:
            super()._close_source_with(parts)
        parts.push(self._live_forms)
