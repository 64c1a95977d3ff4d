"""The one place where a source, its stages and its sinks are joined."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Self

import numpy as np

from kinectviz.drivers.device import Device
from kinectviz.drivers.simulated import SimulatedDevice
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import NOMINAL_PERIOD_NS, SECOND, to_ns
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
from kinectviz.sources.playback import Playback
from kinectviz.sources.prefetch import ahead
from kinectviz.sources.providers import opener_of
from kinectviz.sources.reader import Reader
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.replay import ReplayDevice
from kinectviz.sources.rigs.live import RigDevice, RigReader
from kinectviz.sources.rigs.opening import replay_rig
from kinectviz.sources.rigs.stored import RigIndex, RigTake
from kinectviz.sources.sink import Sink
from kinectviz.sources.skeletons.choice import advice, with_estimated_streams
from kinectviz.sources.take_floor import check_given_floor, given_floor
from kinectviz.sources.transport import Transport
from kinectviz.tracking.depth_floor import FloorStage, on_floor
from kinectviz.tracking.stage import Stage, in_turn
from kinectviz.tracking.tracker import Tracker

_WAIT_SECONDS = 0.1
"""Short, because Windows delivers no Ctrl-C during a wait on a lock."""


class NoSuchFrameError(KinectVizError, IndexError):
    pass


def open_pipeline(
    source: str | os.PathLike[str], options: SourceOptions | None = None, tracking: TrackingOptions | None = None
) -> "Pipeline":
    """For what a user names as a SOURCE. A device is not yet started."""
    options = with_estimated_streams(options or SourceOptions())
    name = os.fspath(source)
    opener = opener_of(name if isinstance(source, str) else Path(source))
    provider = opener(options)
    if isinstance(provider, Device):
        return Pipeline(provider, options, tracking, opener)
    try:
        if options.is_given("sync"):
            provider.note(f"--sync is for live sources. {provider.name} is paired by its stamps.")
        is_rigs_take = provider.provenance.sensors and not isinstance(provider, RigTake)
        return Pipeline(replay_rig(provider, options) if is_rigs_take else provider, options, tracking)
    except BaseException:
        provider.close()
        raise


def pipeline_of(
    opened: Device | Recording, options: SourceOptions | None = None, tracking: TrackingOptions | None = None
) -> "Pipeline":
    return Pipeline(opened, options, tracking)


class Pipeline:
    """Gives a source's finished sets in two ways.

    At the caller's pace, `sets` gives every set of a stored source, and the newest of a live one. In real time,
    after `start`, the sinks get every set and `feed.take` the newest. A simulated device is both live and stored.
    """

    def __init__(
        self,
        provider: Device | Recording,
        options: SourceOptions | None = None,
        tracking: TrackingOptions | None = None,
        reopen: Callable[[SourceOptions], Device | Recording] | None = None,
    ) -> None:
        self.options = options or SourceOptions()
        self.tracking = tracking or TrackingOptions()
        """May be changed while it runs."""
        self._reopen, self._is_lent = reopen, False
        self.given_floor = given_floor(self.options, provider.name)
        """The floor of --floor or --floor-from."""
        self._connect(provider)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def name(self) -> str:
        return self.provider.name

    @property
    def label(self) -> str:
        """Its name for a title, short, and honest about simulated data."""
        name = Path(self.name).resolve().name if self.playback else self.name
        return f"{name} (simulated)" if self.provider.simulated else name

    @property
    def streams(self) -> frozenset[Stream]:
        return self._reader.device.streams if self._reader else frozenset(self.stored().stamps)

    @property
    def period_ns(self) -> int:
        return NOMINAL_PERIOD_NS if self.index is None else self.index.period_ns

    @property
    def short_name(self) -> str:
        return Path(self.name).resolve().name if self.playback else self.name

    @property
    def provenance(self) -> Provenance:
        return self.provider.provenance

    @property
    def simulated(self) -> bool:
        return self.provider.simulated

    @property
    def notes(self) -> list[str]:
        return self.provider.notes

    @property
    def details(self) -> dict[str, object]:
        return self.provider.details

    @property
    def transport(self) -> Transport:
        return self.playback or Transport()

    @property
    def has_random_access(self) -> bool:
        return self.index is not None

    @property
    def first_time_ns(self) -> int | None:
        return None if self.index is None else self.index.time_of(0)

    @property
    def skeleton_advice(self) -> str | None:
        return advice(self.provider, self.streams, self.options)

    def count_sets(self, start: float = 0.0, seconds: float | None = None) -> int | None:
        return None if self.index is None else len(self.index.span(start, seconds))

    def seconds_skipped(self, start: float) -> float:
        index = self.index
        return 0.0 if index is None else (index.time_of(index.span(start).start) - index.time_of(0)) / SECOND

    def connect(self) -> None:
        if self.playback is None:
            self.start().wait_for_first_set()

    def reopened_with(self, stream: Stream) -> "Pipeline":
        self.add(stream)
        return self

    def new_stage(self) -> Stage:
        """All stages in their order, with no history."""
        tracker = Tracker()
        tracker.options = self.tracking
        floor = FloorStage(self.options.skeletons == "auto", self._cannot_give_bodies)
        stages: list[Stage] = [floor] if self.index is None else []  # a file's floor is found once, for all of it
        if self.given_floor is not None:
            stages = [partial(on_floor, floor=self.given_floor.plane.astype(np.float32))]
        return in_turn(*stages, tracker.track)

    def lend(self) -> "Pipeline":
        """The same source for a guest, whose closing leaves it open. A replay starts afresh."""
        lent = copy(self)
        lent._is_lent, lent._reopen = True, None
        if self.playback is not None:
            lent.tracking = TrackingOptions(**self.tracking.given())
            lent.feed = lent.playback = Playback(self.playback.index, lent.new_stage)
        return lent

    def close(self) -> None:
        """Closes its sinks too. What went wrong on any of their threads is raised here at the latest."""
        with ExitStack() as parts:
            if self.index is not None and not self._is_lent:
                self.index.take.abandon()
                parts.callback(self.index.close)
            for sink in self.feed.sinks:
                parts.callback(sink.close)
                parts.callback(self.detach, sink)
            if self.playback is not None or not self._is_lent:
                self.feed.close()

    # At the caller's pace

    def prepare(self) -> Self:
        """Starts a source whose sets come only in real time, and waits for the first. Closes it if none comes."""
        with ExitStack() as unless_ready:
            unless_ready.enter_context(self)
            if self.index is None:
                self.start().wait_for_first_set()
            unless_ready.pop_all()
        return self

    def stored(self) -> RecordingIndex:
        if self.index is None:
            raise KinectVizError(f"{self.name} is live. Keep it with `kinectviz record`, then use that recording.")
        return self.index

    def excerpt(self, start: float = 0.0, seconds: float | None = None) -> Excerpt:
        return Excerpt(self.stored(), self.new_stage, start, seconds)

    def sets(self, start: float = 0.0, seconds: float | None = None) -> Iterator[FrameSet]:
        """From `start` seconds after the first, for `seconds` or to the end."""
        if self.index is None:
            return self._live_sets(start, seconds)
        return self.numbered_sets(self.index.span(start, seconds))

    def numbered_sets(self, numbers: range) -> Iterator[FrameSet]:
        index = self.stored()
        return map(index.warmed_up(self.new_stage(), numbers.start), ahead(index.readable(numbers)))

    def set_at(self, number: int) -> FrameSet:
        """The set after the last one asked for keeps its history; any other is tracked from a second earlier."""
        index = self.stored()
        if number not in index.numbers:
            raise NoSuchFrameError(
                f"There is no frame {number} in {self.name}: it has frames 0 to {index.numbers[-1]}."
            )
        frames = index.load(number)
        stage = self._lookups.pop(number, None) or index.warmed_up(self.new_stage(), number)
        self._lookups: dict[int, Stage] = {number + 1: stage}
        return stage(frames)

    # In real time

    def start(self) -> Self:
        self.feed.start()
        return self

    def wait_for_first_set(self) -> None:
        """Raises KinectVizError if a device gives none within `--wait`."""
        if self._reader is not None:
            self._reader.wait_for_first_set(self.options.wait)

    def play_only(self, streams: Collection[Stream], seconds: float | None, loop: bool) -> None:
        """Spares a replay the decoding of other streams. Unless it loops, it ends after `seconds` at most."""
        if self.playback is not None:
            self.playback.only, self.playback.loop = tuple(streams), loop
            self.playback.loop_range = self.playback.index.span(0, None if loop else seconds)

    def as_live(self, loop: bool) -> bool:
        """Makes a replay give its frames one by one, as a sensor does. Returns whether it was one."""
        if self.playback is None:
            return False
        self._connect(ReplayDevice(self.playback.index, loop))
        return True

    def run(self, seconds: float | None) -> None:
        """Serves the sinks for this long, or until the source ends. A replay that ends by itself is left to."""
        ends_itself = self.playback is not None and not self.playback.loop
        end = time.perf_counter() + (inf if seconds is None or ends_itself else seconds)
        while (left := end - time.perf_counter()) > 0 and not self.feed.has_finished(min(left, _WAIT_SECONDS)):
            pass

    @property
    def trouble(self) -> tuple[str, str] | None:
        """While a device sends nothing: why, and what to check."""
        if self._reader is None:
            return None
        device = self._reader.device
        return device.status.why_silent, device.silence_advice

    def attach(self, sink: Sink) -> None:
        if sink not in self.feed.sinks:
            self.feed.sinks += (sink,)

    def detach(self, sink: Sink) -> None:
        self.feed.sinks = tuple(each for each in self.feed.sinks if each is not sink)

    def place(self, poses: Mapping[str, Pose]) -> None:
        """Moves these sensors of a rig."""
        assert isinstance(self.provider, RigTake | RigDevice)
        self.provider.place({**self.provider.provenance.sensors, **poses})
        if self.playback is not None and self.playback.paused:
            self.playback.seek(self.playback.position)

    def can_add(self, stream: Stream) -> bool:
        """Whether the device would give it if asked, and the user has not chosen the streams."""
        is_free = self._reopen is not None and self.options.streams is None
        return (
            is_free and self._reader is not None and stream in self._reader.device.optional_streams - self.streams
        )

    def add(self, stream: Stream) -> None:
        """Opens the same device anew, for the same sinks."""
        assert self._reopen is not None
        options = SourceOptions(**self.options.given(), streams=(*self.streams, stream))
        device, sinks = self._reopen(options), self.feed.sinks
        self.feed.close()
        self._connect(device)
        self.feed.sinks = sinks
        self.start()

    def _connect(self, provider: Device | Recording) -> None:
        self.provider = provider
        self._lookups = {}
        self._reader: Reader | None = None
        self.playback: Playback | None = None
        """The means to pause and seek in real time, if the source has them."""
        self.index: RecordingIndex | None
        self.feed: Feed
        if isinstance(provider, Recording):
            streams = self.options.streams
            self.index = (
                RigIndex(provider, streams) if isinstance(provider, RigTake) else RecordingIndex(provider, streams)
            )
            self.feed = self.playback = Playback(self.index, self.new_stage)
        elif isinstance(provider, RigDevice):
            self.index = None
            self.feed = self._reader = RigReader(provider, self.new_stage(), self.options.sync)
        else:
            self.index = RecordingIndex(provider.take) if isinstance(provider, SimulatedDevice) else None
            self.feed = self._reader = Reader(provider, self.new_stage(), self.options.sync)
        if self.given_floor is not None:
            self._use(self.given_floor)

    def _use(self, floor: FloorSpace) -> None:
        """Puts the floor that the user gave in place of the source's, and of what was assumed about that."""
        if self.index is None:
            return  # a device's frames keep their own floor, as they are recorded, and its sets get this one
        check_given_floor(floor, self.index)
        self.index.given_floor = floor
        provenance = self.provider.provenance
        assumed = {what: why for what, why in provenance.assumed.items() if what != "floor"}
        own = {"floor": floor.origin} if floor.is_assumed else {}
        self.provider.provenance = replace(provenance, assumed=assumed | own)

    def _cannot_give_bodies(self) -> bool:
        """A device that could has a floor of its own, which was left out with them."""
        device = self.provider
        return isinstance(device, Device) and Stream.BODIES not in device.streams | device.optional_streams

    def _live_sets(self, start: float, seconds: float | None) -> Iterator[FrameSet]:
        """A slow loop gets the newest set each time. It waits through an unplug."""
        self.start()
        begin_ns = None
        while not self.feed.ended:
            if (frames := self.feed.take(_WAIT_SECONDS)) is None:
                continue
            begin_ns = frames.time_ns + to_ns(start) if begin_ns is None else begin_ns
            if seconds is not None and frames.time_ns >= begin_ns + to_ns(seconds):
                return
            if frames.time_ns >= begin_ns:
                yield frames
