"""`RecordingIndex`, which numbers the sets of a recording and loads them."""

import heapq
import logging
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import F32Array, Timestamps, read_only
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import NOMINAL_RATE, ROUNDING_SECONDS, SECOND, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream, anchor_of, lacks_the_streams
from kinectviz.model.limits import MAX_SECONDS
from kinectviz.model.stamps import period_of
from kinectviz.sources.pairing import UNPAIRED, pair_index
from kinectviz.tracking.stage import Stage
from kinectviz.util.forks import ForkSafeLock
from kinectviz.util.parallel import in_parallel, worker_count

log = logging.getLogger(__name__)

ALL_STREAMS = tuple(Stream)
_ENDLESS_SECONDS = 10.0
"""How much of an endless recording is used where an end is needed and none is given."""
_WARM_UP_NS = SECOND
_MAX_UNPAIRED_CARRIED = 300
_MAX_WARNINGS = 100
MAX_LOADERS = 6
"""The most threads that load frame sets at once. More would only wait for Python's global lock."""
_BYTES_PER_COLOR_PIXEL = 4


class RecordingIndex:
    """Groups a recording's frames into numbered frame sets (the frames of one instant), and loads them by number.
    Any thread may use it, since it loads one frame at a time unless the recording allows more. The people in the
    frame sets that it returns are not yet tracked.
    """

    def __init__(
        self, take: Recording, wanted: Collection[str] | None = None, ticks: Timestamps | None = None
    ) -> None:
        """Pairs the frames of the recording's `wanted` streams into numbered frame sets. There is one frame set for
        each timestamp in `ticks`, or by default for each frame of the anchor stream, which is usually depth.
        """
        present = {stream: take.stamps[stream] for stream in Stream if len(take.stamps.get(stream, ()))}
        if not present:
            raise KinectVizError(f"{take.name} holds no frames.")
        self.stamps = {stream: stamps for stream, stamps in present.items() if wanted is None or stream in wanted}
        if not self.stamps:
            raise lacks_the_streams(take.name, present)
        self.take = take
        self.is_endless = take.is_endless
        self.anchor = anchor_of(self.stamps)
        self.times_ns = self.stamps[self.anchor] if ticks is None else ticks
        self.period_ns = period_of(self.times_ns)
        self.pairs = pair_index(self.stamps, ticks)
        """For each stream, the position of its frame in each set, or UNPAIRED."""
        self.numbers = range(NOMINAL_RATE * MAX_SECONDS + 1 if self.is_endless else len(self))
        """The numbers of all sets. An endless recording has more than `len`, which counts those of a replay."""
        self.is_closed = False
        self.given_floor: FloorSpace | None = None
        """The floor that the user gave, which every body frame and set then has in place of its own."""
        body_stamps = self.stamps.get(Stream.BODIES, self.times_ns[:0])
        self._unpaired = np.setdiff1d(np.arange(len(body_stamps)), self.pairs.get(Stream.BODIES, ()))
        self._unpaired_ns = body_stamps[self._unpaired]
        self._lock = ForkSafeLock()
        self._last_loaded: dict[Stream, tuple[int, Frame]] = {}
        self._warned: set[str] = set()
        self._loads_in_parallel = Stream.COLOR in self.stamps and take.can_load_in_parallel()

    def __len__(self) -> int:
        return len(self.times_ns)

    @property
    def streams(self) -> frozenset[Stream]:
        """The streams that the frame sets have."""
        return frozenset(self.stamps)

    @property
    def duration_ns(self) -> int:
        """The time from the first frame set to the end of the last, which lasts one period."""
        return int(self.times_ns[-1] - self.times_ns[0]) + self.period_ns

    def time_of(self, number: int) -> int:
        """Returns the timestamp of the frame set with this number."""
        return self._stamp(self.anchor, number) if self.is_endless else int(self.times_ns[number])

    def stamp_after(self, seconds: float) -> int:
        """Returns the timestamp `seconds` after the first frame set's, less a small allowance for rounding."""
        return self.time_of(0) + to_ns(seconds) - to_ns(ROUNDING_SECONDS)

    def span(self, start: float = 0.0, seconds: float | None = None) -> range:
        """Returns the numbers of the frame sets from `start` seconds in, for `seconds` or to the end."""
        if self.is_endless:
            if not 0 <= start <= MAX_SECONDS:
                raise KinectVizError(f"--start must be from 0 to {MAX_SECONDS} seconds, not {start:g}.")
            seconds = _ENDLESS_SECONDS if seconds is None else seconds
        first = self._first_from(self.stamp_after(start))
        if first not in self.numbers:
            length = self.duration_ns / SECOND
            raise KinectVizError(f"--start {start:g} is past the end of {self.take.name}, {length:.2f} s long.")
        end = len(self) if seconds is None else self._first_from(self.stamp_after(start + seconds))
        return range(first, max(end, first + 1))

    def load(self, number: int, only: Collection[Stream] = ALL_STREAMS) -> FrameSet:
        """Returns the frame set with this number, with only the streams in `only`.

        A damaged frame of the anchor stream (usually depth) raises KinectVizError. Any other damaged frame is left
        out, with a warning.
        """
        return self._load(number, only, self.anchor)

    def load_what_is_sound(self, number: int, only: Collection[Stream]) -> FrameSet:
        """Returns the frame set with this number, with only the streams in `only`.

        Unlike `load`, it never raises for a damaged frame, but leaves it out with a warning.
        """
        return self._load(number, only, None)

    def bodies_only(self, number: int) -> FrameSet:
        """Returns one frame set without its images, which is all that tracking needs."""
        return self.load_what_is_sound(number, (Stream.BODIES, Stream.HANDS))

    def has_somebody(self, number: int) -> bool:
        """Returns whether a frame set has a body. It is cheap in any order."""
        return bool(self.bodies_only(number).bodies)

    def readable(
        self, numbers: range, only: Collection[Stream] = ALL_STREAMS, loaders: int = 1
    ) -> Iterator[FrameSet]:
        """Loads and yields the frame sets with these numbers, with only the streams in `only`. It skips damaged
        ones with a warning, and raises KinectVizError if all are damaged.

        Up to `loaders` threads load the next few at once, if they have color and the recording allows it.
        """

        def loaded(number: int) -> FrameSet | KinectVizError:
            try:
                return self.load(number, only)
            except KinectVizError as error:
                if self.is_closed:
                    raise
                # Tracebacks would tie the error, and the frames that were being read, to the loader in a cycle.
                error.__cause__ = error.__context__ = None
                return error.with_traceback(None)

        def loaded_in_parallel() -> Iterator[FrameSet | KinectVizError]:
            lens = self.take.calibration.color
            workers = worker_count(lens.width * lens.height * _BYTES_PER_COLOR_PIXEL, loaders)
            with self.take.expecting_loads(len(numbers), workers):
                yield from in_parallel(loaded, numbers, workers, "loader")

        results: Iterator[FrameSet | KinectVizError] = map(loaded, numbers)
        if loaders > 1 and self._loads_in_parallel and Stream.COLOR in only:
            results = loaded_in_parallel()
        unreported: list[KinectVizError] = []
        any_read = False
        for result in results:
            if isinstance(result, KinectVizError):
                if len(unreported) <= _MAX_WARNINGS:
                    unreported.append(result)
                continue
            any_read = True
            self._warn_all(unreported)
            yield result
        if unreported and not any_read:
            raise unreported[0]
        self._warn_all(unreported)

    def unpaired_positions(self, begin_ns: int, end_ns: int) -> list[int]:
        """Returns the indices of the body frames between two timestamps that belong to no frame set, as happens
        where depth frames are missing.
        """
        first, end = (bisect_left(self._unpaired_ns, time_ns, key=int) for time_ns in (begin_ns, end_ns))
        return list(self._unpaired[first:end].tolist())

    def body_frames(self, positions: Collection[int]) -> Iterator[BodyFrame]:
        """Returns the frames at these indices of the body stream, skipping damaged ones with a warning."""
        frames = (self._frame_or_warning(Stream.BODIES, position) for position in positions)
        return (frame for frame in frames if isinstance(frame, BodyFrame))

    def body_stream(self) -> Iterator[BodyFrame]:
        """Returns all the body frames in order, whether or not they join a frame set."""
        return self.body_frames(range(len(self.stamps.get(Stream.BODIES, ()))))

    def body_table(self) -> BodyTable | None:
        """Returns all the bodies at once, or None if the recording cannot give them that way."""
        with self._lock:
            self._check_open()
            table = self.take.body_table()
        if table is None or self._given_plane is None:
            return table
        return replace(table, floors=np.broadcast_to(self._given_plane, table.floors.shape))

    def between(self, begin_ns: int, end_ns: int) -> range:
        """Returns the numbers of the frame sets stamped from `begin_ns` up to, but not including, `end_ns`."""
        return range(self._first_from(begin_ns), self._first_from(end_ns))

    def set_of(self, number: int, time_ns: int, *parts: Frame, unpaired: tuple[BodyFrame, ...] = ()) -> FrameSet:
        """Builds and returns a frame set from the frames `parts`. It gets this recording's calibration and
        provenance, and the floor plane that the user specified, if any.
        """
        calibration, by_stream = self.take.calibration_at(time_ns), {frame.stream: frame for frame in parts}
        return FrameSet(
            number,
            time_ns,
            calibration,
            by_stream,
            unpaired_bodies=unpaired,
            provenance=self.take.provenance,
            floor_in_depth=self._given_plane,
        )

    def warmed_up(self, stage: Stage, number: int) -> Stage:
        """Primes a processing stage, such as the tracker, to start at frame set `number`, and returns that stage.

        It runs the stage on the bodies and stored hands of the preceding second, so that the stage has a history.
        """
        if self.stamps.keys() & {Stream.BODIES, Stream.HANDS}:
            for earlier in range(self._first_from(self.time_of(number) - _WARM_UP_NS), number):
                stage(self.bodies_only(earlier))
        return stage

    def positions_during(self, stream: Stream, numbers: range) -> range:
        """Returns the range of indices of a stream's frames that belong to the frame sets `numbers`, or lie between
        them in time.
        """
        if self.stamps[stream] is self.times_ns or self.is_endless:
            return numbers
        stamps = self.stamps[stream]
        first = int(np.searchsorted(stamps, self.times_ns[numbers.start])) if numbers.start else 0
        is_last = numbers.stop >= len(self)
        end = len(stamps) if is_last else int(np.searchsorted(stamps, self.times_ns[numbers[-1]], "right"))
        paired = self.pairs[stream][numbers.start : numbers.stop]
        paired = paired[paired != UNPAIRED].tolist()
        return range(min(first, paired[0]), max(end, paired[-1] + 1)) if paired else range(first, end)

    def raw_frames(self, numbers: range) -> Iterator[tuple[Frame, Calibration]]:
        """Yields every frame during these frame sets, paired or not, in order of time, each with its calibration.

        Damaged frames are skipped with a warning.
        """
        streams = (
            zip(map(partial(self._stamp, stream), span), repeat(stream), span)
            for stream in self.stamps
            for span in [self.positions_during(stream, numbers)]
        )
        for time_ns, stream, position in heapq.merge(*streams):
            if (frame := self._frame_or_warning(stream, position)) is not None:
                yield frame, self.take.calibration_at(time_ns)

    @property
    def has_skipped_frames(self) -> bool:
        """Whether any frame has been found damaged so far."""
        return bool(self._warned)

    def warn(self, error: KinectVizError) -> None:
        """Warns the user that a damaged frame was skipped. Each error is reported only once, however often looping
        playback meets it.
        """
        if str(error) not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(str(error))
            more = " Further damaged frames will be skipped silently." if len(self._warned) == _MAX_WARNINGS else ""
            log.warning("Skipped a frame: %s%s", error, more)

    def close(self) -> None:
        """Closes the recording. An endless one, such as the simulated demo, stays readable, since it holds no
        resource that closing releases.
        """
        with self._lock:
            if not self.is_closed:
                self.is_closed = not self.is_endless  # which holds nothing that closing could take away
                self._last_loaded.clear()
                self.take.close()

    def _stamp(self, stream: Stream, position: int) -> int:
        return self.take.stamp(stream, position) if self.is_endless else int(self.stamps[stream][position])

    def _first_from(self, time_ns: int) -> int:
        """Returns the number of the first frame set stamped `time_ns` or later."""
        return bisect_left(self.numbers, time_ns, key=self.time_of)

    def _load(self, number: int, only: Collection[Stream], needed: Stream | None) -> FrameSet:
        """Loads and returns frame set `number`, with only the streams in `only`. A damaged frame of the `needed`
        stream raises KinectVizError. Any other damaged frame is left out, with a warning.
        """
        parts = []
        for stream, positions in self.pairs.items():
            position = number if self.is_endless else int(positions[number])
            read = self.frame if stream is needed else self._frame_or_warning
            if stream in only and position != UNPAIRED and (frame := read(stream, position)) is not None:
                parts.append(frame)
        time_ns, unpaired = self.time_of(number), []
        if len(self._unpaired) and number and Stream.BODIES in only:
            unpaired = self.unpaired_positions(self.time_of(number - 1), time_ns)[-_MAX_UNPAIRED_CARRIED:]
        return self.set_of(number, time_ns, *parts, unpaired=tuple(self.body_frames(unpaired)))

    def _warn_all(self, errors: list[KinectVizError]) -> None:
        while errors:
            self.warn(errors.pop(0))

    def frame(self, stream: Stream, position: int) -> Frame:
        """Returns the frame at this position in a stream.

        The last frame loaded from each stream is cached, since one frame of a slow color stream belongs to several
        frame sets.
        """
        with nullcontext() if self._loads_in_parallel else self._lock:
            self._check_open()
            last = self._last_loaded.get(stream)
            if last is None or last[0] != position:
                last = self._last_loaded[stream] = position, self.take.load(stream, position)
        if isinstance(frame := last[1], BodyFrame) and self.given_floor is not None:
            return replace(frame, floor=self._given_plane)
        return frame

    @property
    def _given_plane(self) -> F32Array | None:
        return None if self.given_floor is None else read_only(self.given_floor.plane.astype(np.float32))

    def _check_open(self) -> None:
        if self.is_closed:
            raise KinectVizError(f"{self.take.name} is closed. Read it inside its `with` block.")

    def _frame_or_warning(self, stream: Stream, position: int) -> Frame | None:
        """Returns one frame, or warns and returns None if it is damaged."""
        try:
            return self.frame(stream, position)
        except KinectVizError as error:
            if self.is_closed:
                raise
            self.warn(error)
            return None
