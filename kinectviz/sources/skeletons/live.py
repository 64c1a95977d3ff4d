"""Adds the pose model's bodies to the sets of a live input."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from statistics import median_low
from typing import TYPE_CHECKING

from kinectviz.drivers.device import DeviceStatus
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import now_ns
from kinectviz.model.described import Described
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream
from kinectviz.sources.cadence import Cadence
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.live_pairing import (
    BODY_WAIT_NS,
    LAGS_KEPT,
    UNPAIRED_KEPT,
    UNPAIRED_UNTIL_WARNING,
    StreamStats,
    warn_of_unpaired,
)
from kinectviz.sources.skeletons.inputs import (
    ESTIMATED,
    PICTURES,
    assumed_without_depth,
    note_estimated,
    seen_in_color,
)
from kinectviz.sources.synchronizer import FrameListener

if TYPE_CHECKING:
    from kinectviz.sources.skeletons.worker import Worker
    from kinectviz.tracking.pose.networks import Networks


class EstimatedInput(LiveInput):
    """Wraps a live input, and adds to its frame sets the bodies and body index that a pose model estimates from
    their images. If the wrapped input has bodies of its own, its frame sets pass through unchanged. For a remote
    sensor, that is known only once it connects. `networks` returns the model, or None if there is no usable one.
    """

    def __init__(
        self, inner: LiveInput, wanted: frozenset[Stream], networks: "Callable[[], Networks | None]", sync: str
    ) -> None:
        super().__init__(Described(inner.name))
        self.origin.notes = inner.notes
        self.origin.details = inner.origin.details
        self._inner = inner
        self._wanted = wanted
        self._get_networks = networks
        self._networks: Networks | None = None
        self._worker: Worker | None = None
        self._waiting = _WaitingSets(waits=sync != "newest")
        self._cadences = {stream: Cadence() for stream in Stream if stream in ESTIMATED}
        self._followed: object = None
        self._follow_inner()
        if inner.recording is not None and self._networks is not None:
            from kinectviz.sources.skeletons.stored import EstimatedTake

            self.recording = take = EstimatedTake(inner.recording, inner.streams & PICTURES, self._networks)
            take.stamps = {stream: stamps for stream, stamps in take.stamps.items() if stream in wanted}

    @property
    def streams(self) -> frozenset[Stream]:
        return self._streams

    @property
    def optional_streams(self) -> frozenset[Stream]:
        return self._inner.optional_streams

    @property
    def calibration(self) -> Calibration | None:
        return self._calibration

    @property
    def status(self) -> DeviceStatus:
        return self._inner.status

    @property
    def silence_advice(self) -> str:
        return self._inner.silence_advice

    def align_start(self, began_ns: int) -> None:
        self._inner.align_start(began_ns)

    def open(self) -> None:
        self._inner.open()
        self._follow_inner()

    def poll(self, on_frame: FrameListener) -> list[FrameSet]:
        arrived: list[tuple[Frame, Calibration]] = []
        sets = [] if self._inner.ended else self._inner.poll(lambda *each: arrived.append(each))
        self._follow_inner()
        if self._networks and self._worker and self._calibration:
            sets = self._with_bodies([frame for frame, _ in arrived], sets, self._worker, on_frame)
            self.ended = self._inner.ended and self._worker.is_idle
        else:
            for frame, calibration in arrived:
                on_frame(frame, calibration)
            self.ended = self._inner.ended
        return sets

    def close(self) -> None:
        with ExitStack() as parts:
            parts.callback(self._inner.close)
            if self._worker is not None:
                self._worker.close()

    def stats(self) -> dict[Stream, StreamStats]:
        stats, waiting = self._inner.stats(), self._waiting
        if self._networks is None:
            return stats
        skew_ns = None if waiting.late_in_a_row else 0
        lag_ns = waiting.lag_ns if Stream.DEPTH in self._streams else 0
        for stream, cadence in self._cadences.items():
            stats[stream] = StreamStats(cadence.rate(now_ns()), cadence.missed, skew_ns, lag_ns)
        return {stream: stats[stream] for stream in Stream if stream in stats and stream in self._streams}

    def _follow_inner(self) -> None:
        """Works out this input's streams, provenance and calibration again, if those of the inner input changed."""
        inner = self._inner
        if (state := (inner.streams, inner.provenance, inner.calibration)) == self._followed:
            return
        self._followed = state
        streams, provenance, calibration = state
        needs_bodies = Stream.BODIES not in streams and PICTURES & streams
        self._networks = self._get_networks() if needs_bodies else None
        if self._networks is not None:
            if self._worker is None:
                self._begin(self._networks)
            provenance = replace(provenance, bodies_from="model")
            if Stream.DEPTH not in streams:
                knows_optics = Stream.DEPTH in inner.optional_streams
                assumed = assumed_without_depth(calibration, knows_optics)
                provenance = replace(provenance, assumed={**provenance.assumed, **assumed})
                calibration = calibration and seen_in_color(calibration, knows_optics)
                for sentence in assumed.values():
                    if sentence not in self.notes:
                        self.origin.note(sentence)
            streams = (streams | ESTIMATED) & self._wanted
        self._streams: frozenset[Stream] = streams
        self._calibration: Calibration | None = calibration
        self.origin.provenance = provenance

    def _begin(self, networks: "Networks") -> None:
        from kinectviz.sources.skeletons.worker import Worker
        from kinectviz.tracking.pose.estimator import Estimator

        self._worker = Worker(Estimator(networks))
        note_estimated(self.origin)

    def _with_bodies(
        self, arrived: list[Frame], sets: list[FrameSet], worker: "Worker", on_frame: FrameListener
    ) -> list[FrameSet]:
        """Submits new frame sets to the pose model, and returns the frame sets that now have their bodies or can
        wait no longer. It also calls `on_frame` with the frames that have arrived, and with those that the model
        has made.
        """
        calibration, streams, waiting = self._calibration, self._streams, self._waiting
        assert calibration is not None
        # Without depth, a client pairs color to the bodies, so color goes out with them, from the worker.
        holds_color = Stream.DEPTH not in self._inner.streams
        outgoing = [frame for frame in arrived if not (holds_color and frame.stream is Stream.COLOR)]
        for frames in sets:
            frames = replace(frames, calibration=calibration, provenance=self.provenance)
            worker.offer(frames, now_ns())
            waiting.add(replace(frames, parts=_only(streams, *frames.parts.values())), now_ns())
        ready = []
        for source, made in worker.results(now_ns()):
            if source.calibration.depth != calibration.depth:  # the camera came back at another size meanwhile
                made = []
            for frame in made:
                self._cadences[frame.stream].add(frame)
            outgoing += [*source.parts.values(), *made]
            ready += waiting.complete(source.index, _only(streams, *made), now_ns())
        for frame in outgoing:
            if frame.stream in streams:
                on_frame(frame, calibration)
        return [frames for frames in ready + waiting.overdue(now_ns()) if frames.parts]


class _WaitingSets:
    """A queue of frame sets that wait for the pose model to estimate their bodies, which it does in order. A frame
    set with depth waits no longer than it would for a sensor's own bodies. If its bodies come after it has been
    delivered, they go into the next frame set's `unpaired_bodies`. A frame set without depth always waits for its
    estimate.
    """

    def __init__(self, waits: bool) -> None:
        self.late_in_a_row = 0
        """How many of the latest estimates came after their sets had left."""
        self._waits = waits
        self._sets: deque[tuple[FrameSet, int]] = deque()
        """Each waiting set, with the time at which it came."""
        self._came_ns: dict[int, int] = {}
        """By number, when each set came whose estimate is still due."""
        self._lags: deque[int] = deque(maxlen=LAGS_KEPT)
        self._late_bodies: deque[BodyFrame] = deque(maxlen=UNPAIRED_KEPT)
        self._late_index: Frame | None = None
        self._has_warned = False

    @property
    def lag_ns(self) -> int | None:
        """How long after its frame set an estimate usually comes, or None before the first."""
        return median_low(lags) if (lags := tuple(self._lags)) else None

    def add(self, frames: FrameSet, time_ns: int) -> None:
        self._sets.append((frames, time_ns))
        self._came_ns[frames.index] = time_ns

    def complete(self, number: int, estimate: dict[Stream, Frame], time_ns: int) -> list[FrameSet]:
        """Adds the pose model's estimate to the waiting frame set with this number, and returns that set in a list.

        If the frame set was already delivered, the list is empty, and the late bodies go out with the next one.
        """
        self._lags.append(time_ns - self._came_ns.pop(number))
        if self._sets and self._sets[0][0].index == number:
            self.late_in_a_row = 0
            return [self._pop(estimate)]
        if isinstance(bodies := estimate.get(Stream.BODIES), BodyFrame):
            self._late_bodies.append(bodies)
        self._late_index = estimate.get(Stream.BODY_INDEX)
        self.late_in_a_row += 1
        if self._waits and self.late_in_a_row >= UNPAIRED_UNTIL_WARNING and not self._has_warned:
            self._has_warned = True
            for stream in estimate:
                warn_of_unpaired(stream, Stream.DEPTH, self.lag_ns)
        return []

    def overdue(self, time_ns: int) -> list[FrameSet]:
        """Removes and returns the frame sets that have waited too long for the pose model's estimate.

        If the model is usually slower than the longest wait allowed, frame sets with depth do not wait at all.
        """
        patience_ns = BODY_WAIT_NS if self._waits and (self.lag_ns or 0) <= BODY_WAIT_NS else 0
        sets = []
        while self._sets and self._sets[0][0].depth and time_ns - self._sets[0][1] >= patience_ns:
            # When nothing waits, a body index would never be shown, so a recent one serves.
            index = None if self._waits else self._late_index
            is_recent = index and self._sets[0][0].time_ns - index.time_ns <= BODY_WAIT_NS
            sets.append(self._pop({Stream.BODY_INDEX: index} if index and is_recent else {}))
        return sets

    def _pop(self, estimate: dict[Stream, Frame]) -> FrameSet:
        frames, _ = self._sets.popleft()
        unpaired = tuple(self._late_bodies)
        self._late_bodies.clear()
        return replace(frames, parts={**frames.parts, **estimate}, unpaired_bodies=unpaired)


def _only(streams: frozenset[Stream], *frames: Frame) -> dict[Stream, Frame]:
    """Returns those of the frames that belong to these streams, as the parts of a frame set."""
    return {frame.stream: frame for frame in frames if frame.stream in streams}
