"""Defines `kinectviz.open`, and the `Source` that it returns."""

import operator
import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from math import isnan
from numbers import Real
from pathlib import Path
from typing import Self, SupportsIndex, Unpack, overload

from kinectviz.model.arguments import OpenArguments
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.markers import markers_during
from kinectviz.model.provenance import Marker
from kinectviz.model.wording import keep_verbatim, remembering_origins, worded
from kinectviz.settings.files import gather
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.excerpt import Excerpt
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.pipeline import NoSuchFrameError, Pipeline
from kinectviz.sources.reopening import PipelineHolder, Recipe

_LONGER_THAN_ANY_TAKE = 1e10


class WrongUseError(KinectVizError, TypeError):
    """Raised when a source is used in a way that it does not support.

    It is a TypeError too, which is how `list` and its like learn that a source has no length.
    """


@remembering_origins()
def open_source(
    source: str | os.PathLike[str],
    *,
    config: str | os.PathLike[str] | None = None,
    **options: Unpack[OpenArguments],
) -> "Source":
    """Opens a sensor by its name, "demo", a file, a folder or a stream URL, and returns it as a `Source`.

    The options are the source and tracking flags, as in `depth_scale=5000`, and win over a `config` file's. A live
    source is returned once its first frame has come.
    """
    if not isinstance(source, str | os.PathLike):
        raise WrongUseError(f"A source is a name or a path, such as 'demo' or 'take.mcap', not {source!r}.")
    keep_verbatim(source, config)
    values = gather(config, options, SourceOptions, TrackingOptions, source=source)
    if values.get("gestures"):  # each pass looks at that file again, perhaps from another working folder
        values["gestures"] = str(Path(values["gestures"]).absolute())
    pipeline = open_pipeline(source, SourceOptions.of(values), TrackingOptions.of(values)).prepare()
    return Source(PipelineHolder(pipeline, Recipe.of(source, pipeline) if pipeline.has_random_access else None))


class Source:
    """The frame sets of an open sensor, file or stream, to loop over. `kinectviz.open` returns one.

    A file also has `len(source)`, `source[n]` and slices, which are sources too. It can be pickled for another
    process, which opens the file again on first use.
    """

    def __init__(self, pipeline: Pipeline | PipelineHolder, part: range | None = None) -> None:
        self._holder = pipeline if isinstance(pipeline, PipelineHolder) else PipelineHolder(pipeline)
        self._part = part
        """The numbers of a slice's sets, or None for the whole source."""

    @property
    def name(self) -> str:
        """The source's path or name, with any password hidden."""
        return self._pipeline.name

    @property
    def streams(self) -> frozenset[Stream]:
        """The streams that the source gives, such as "depth" and "bodies"."""
        return self._pipeline.streams

    @property
    def simulated(self) -> bool:
        """Whether the frames come from the demo, and not from a real sensor."""
        return self._pipeline.simulated

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that say what was assumed or inferred while the source was opened."""
        return tuple(map(worded, self._pipeline.notes))

    @property
    def metadata(self) -> dict[str, str]:
        """The keys and values that were stored with the recording, as a new dict."""
        return dict(self._pipeline.provenance.metadata)

    @property
    def markers(self) -> tuple[Marker, ...]:
        """The recording's markers, each a labeled time or time span.

        A slice of a source has only those within it.
        """
        markers = self._pipeline.provenance.markers
        if self._part is None:
            return markers
        if not self._part:
            return ()
        index = self._pipeline.stored()
        first, last = sorted((self._part[0], self._part[-1]))
        return markers_during(markers, index.time_of(first), index.time_of(last), index.period_ns)

    def clip(self, start: float = 0.0, seconds: float | None = None) -> Iterator[FrameSet]:
        """Returns an iterator over the frame sets from `start` seconds into the source, for `seconds` or to the
        end.
        """
        start = _seconds(start, "start")
        seconds = None if seconds is None else _seconds(seconds, "seconds")
        if self._part is None:
            return SetIterator(self, (start, seconds))
        return iter(Source(self._holder, self._clipped(self._part, start, seconds)))

    def close(self) -> None:
        """Stops the source, and releases its device or files.

        Closing a slice does nothing: a slice closes with the source that it is a part of.
        """
        if self._part is None:
            self._holder.close()

    def __iter__(self) -> Iterator[FrameSet]:
        return SetIterator(self)

    def __len__(self) -> int:
        numbers = self._numbers()
        if self._is_endless():
            raise WrongUseError(
                f"{self.name} has no end, and so no length. Take a slice of it, as in source[:300]."
            )
        return len(numbers)

    @overload
    def __getitem__(self, key: SupportsIndex) -> FrameSet: ...

    @overload
    def __getitem__(self, key: slice) -> "Source": ...

    def __getitem__(self, key: SupportsIndex | slice) -> "FrameSet | Source":
        numbers = self._numbers()
        try:
            if isinstance(key, slice):
                return Source(self._holder, numbers[key])
            number = operator.index(key)
        except (TypeError, ValueError) as error:
            raise WrongUseError(f"A source's sets go by whole numbers, or slices of them, not {key!r}.") from error
        if not (0 if self._is_endless() else -len(numbers)) <= number < len(numbers):
            name = self.name if self._part is None else f"this slice of {self.name}"
            has = f"frames 0 to {len(numbers) - 1}" if numbers else "none"
            raise NoSuchFrameError(f"There is no frame {number} in {name}: it has {has}.")
        return self._pipeline.set_at(numbers[number])

    def __bool__(self) -> bool:
        return self._part is None or bool(self._part)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Source {self.name}: {', '.join(stream for stream in Stream if stream in self.streams)}>"

    def __reduce__(self) -> tuple[object, ...]:
        if self._holder.recipe is None:
            raise self._cannot_leave_its_process()
        return type(self), (self._holder, self._part)

    @property
    def _pipeline(self) -> Pipeline:
        return self._holder.pipeline

    def _cannot_leave_its_process(self) -> WrongUseError:
        """Returns the error for a live source that is pickled, or is read by a forked process."""
        return WrongUseError(
            f"{self.name} is live, so it cannot be pickled or read by another process. Pass on its frame sets, "
            "or keep it with `kinectviz record` and open that recording."
        )

    def _sets(self, clip: tuple[float, float | None] | None) -> Iterator[FrameSet]:
        """Returns an iterator over all the frame sets, or over the (start, seconds) `clip` of a whole source."""
        pipeline = self._pipeline
        if not pipeline.has_random_access and self._holder.opened_in != os.getpid():
            raise self._cannot_leave_its_process()  # a fork leaves the thread that reads the camera behind
        if clip is not None or not pipeline.has_random_access:
            return pipeline.sets(*clip or ())
        numbers = self._numbers()
        is_a_run = numbers and numbers.step == 1
        return pipeline.numbered_sets(numbers) if is_a_run else map(pipeline.set_at, numbers)

    def _is_endless(self) -> bool:
        return self._part is None and self._pipeline.stored().is_endless

    def _numbers(self) -> range:
        """Returns the indices of this source's frame sets.

        Raises WrongUseError for a live source, which has none.
        """
        if not self._pipeline.has_random_access:
            raise WrongUseError(f"{self.name} is live, so it has no length or numbered sets. Loop over it.")
        return self._pipeline.stored().numbers if self._part is None else self._part

    def _clipped(self, part: range, start: float, seconds: float | None) -> range:
        """Returns the numbers of a slice's frame sets from `start` seconds after its earliest, for `seconds`."""
        index = self._pipeline.stored()
        rising = part if part.step > 0 else part[::-1]
        if not part:
            return part
        begin = (index.time_of(rising[0]) - index.time_of(0)) / SECOND + start
        span = index.span(begin, _LONGER_THAN_ANY_TAKE if seconds is None else seconds)
        kept = rising[bisect_left(rising, span.start) : bisect_left(rising, span.stop)]
        return kept if part.step > 0 else kept[::-1]


class SetIterator(Iterator[FrameSet]):
    """An iterator over a source's frame sets, or over its (start, seconds) `clip`, that can change process.

    After pickling or a fork it goes on where it was. To track people alike, it first rereads the sets it has given.
    """

    def __init__(self, source: Source, clip: tuple[float, float | None] | None = None) -> None:
        self._source = source
        self._clip = clip
        self._given_count = 0
        self._sets_by_process = {os.getpid(): source._sets(clip)}
        """The iterator that each process reads. One that has begun has a thread, which a fork leaves behind."""

    def __next__(self) -> FrameSet:
        if (process := os.getpid()) not in self._sets_by_process:
            self._sets_by_process[process] = islice(self._source._sets(self._clip), self._given_count, None)
        frames = next(self._sets_by_process[process])
        self._given_count += 1
        return frames

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_sets_by_process": {}}


def is_consecutive(source: Source) -> bool:
    """Returns whether a source is whole, or is a slice of one or more frame sets that follow each other."""
    return source._part is None or (bool(source._part) and source._part.step == 1)


def lent_pipeline(source: Source, tracking: TrackingOptions) -> Pipeline:
    """Returns a pipeline of the whole source with these tracking options on top of its own. Closing it leaves the
    source open.
    """
    with ExitStack() as unless_ready:
        lent = unless_ready.enter_context(source._pipeline.lend())
        lent.tracking.update(tracking.given())
        lent.load_stages()
        unless_ready.pop_all()
    return lent


def replay_of(source: Source, tracking: TrackingOptions) -> Pipeline | None:
    """Returns a pipeline through which the viewer can play the source. Closing it leaves the source open.

    For a slice, it returns None unless the slice is of a file and its frame sets are consecutive.
    """
    if source._part is None:
        return lent_pipeline(source, tracking)
    if not (is_consecutive(source) and source._pipeline.transport.can_seek):
        return None
    lent = lent_pipeline(source, tracking)
    lent.transport.loop_range = source._part
    return lent


def excerpt_of(source: Source) -> Excerpt | None:
    """Returns the span of the recording that the source covers, from which its bodies can be read all at once.

    It returns None for a slice that is empty, or whose frame sets are not consecutive.
    """
    pipeline, part = source._pipeline, source._part
    index = pipeline.stored()
    if part is None:
        return pipeline.excerpt()
    if not is_consecutive(source):
        return None
    begin_ns = index.time_of(part.start)
    seconds = (index.time_of(part.stop) - begin_ns) / SECOND if part.stop in index.numbers else None
    return pipeline.excerpt((begin_ns - index.time_of(0)) / SECOND, seconds)


def _seconds(value: object, name: str) -> float:
    """Returns a caller's value as a finite number of seconds, or raises WrongUseError."""
    if not isinstance(value, Real) or isnan(value):
        raise WrongUseError(f"A clip's {name} must be a number of seconds, not {value!r}.")
    return min(max(float(value), -_LONGER_THAN_ANY_TAKE), _LONGER_THAN_ANY_TAKE)
