"""`Excerpt`, a span of a stored source, for jobs that need its length or go over it more than once."""

import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinectviz.model.arrays import Timestamps
from kinectviz.model.body_table import BodyTable
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.sources.pairing import UNPAIRED
from kinectviz.sources.recording_index import ALL_STREAMS, MAX_LOADERS, RecordingIndex
from kinectviz.tracking.stage import Stage

_NEVER_NS = 2**64


@dataclass(frozen=True)
class Excerpt:
    """The part of a recording that begins `start` seconds in, and lasts `seconds` or to the end.

    Its length counts its frame sets, and the body frames that have no matching image.
    """

    index: RecordingIndex
    new_stage: Callable[[], Stage]
    start: float = 0.0
    seconds: float | None = None

    @property
    def numbers(self) -> range:
        """The numbers of the excerpt's frame sets."""
        return self.index.span(self.start, self.seconds)

    @property
    def unpaired(self) -> list[int]:
        """The positions of the excerpt's body frames that belong to no frame set, because they have no image."""
        begin_ns = self.index.stamp_after(self.start) if self.start else -_NEVER_NS
        end_ns = _NEVER_NS if self.seconds is None else self.index.stamp_after(self.start + self.seconds)
        return self.index.unpaired_positions(begin_ns, end_ns)

    def __len__(self) -> int:
        return len(self.numbers) + len(self.unpaired)

    @cached_property
    def times_ns(self) -> Timestamps:
        """The timestamps, in order, of the excerpt's frame sets and of its body frames that have no image."""
        index, numbers = self.index, self.numbers
        if index.is_endless:
            return np.fromiter(map(index.time_of, numbers), np.int64)
        lone = index.stamps.get(Stream.BODIES, index.times_ns)[self.unpaired]
        return np.sort(np.append(index.times_ns[numbers.start : numbers.stop], lone))

    def part_of(self, table: BodyTable) -> BodyTable:
        """Returns the part of a whole recording's body table that lies within the excerpt.

        Each body frame gets the timestamp of its frame set, or keeps its own if it belongs to none.
        """
        numbers, stamps = slice(self.numbers.start, self.numbers.stop), self.index.stamps[Stream.BODIES]
        places = np.append(self.index.pairs[Stream.BODIES][numbers], np.array(self.unpaired, np.int64))
        times = np.append(self.index.times_ns[numbers], stamps[self.unpaired])
        if len(table.stamps) < len(stamps):  # it lacks the damaged ones
            own = np.searchsorted(table.stamps, stamps[places])
            places = np.where(np.isin(stamps[places], table.stamps) & (places != UNPAIRED), own, UNPAIRED)
        order = np.argsort(times, kind="stable")
        order = order[places[order] != UNPAIRED]
        return table.picked(places[order], times[order])

    def instants(self, only: Collection[Stream] = ALL_STREAMS, staged: bool = False) -> Iterator[FrameSet]:
        """Returns the excerpt's frame sets in order of time. A body frame that has no image gets a frame set of its
        own, so that no body is left out.

        Only the streams in `only` are decoded. With `staged`, the frame sets also go through the pipeline's stages,
        which track the people in them.
        """
        index, numbers = self.index, self.numbers
        paired = (replace(frames, unpaired_bodies=()) for frames in index.readable(numbers, only, MAX_LOADERS))
        lone = (index.set_of(numbers.start, frame.time_ns, frame) for frame in index.body_frames(self.unpaired))
        merged = iter(heapq.merge(paired, lone, key=lambda frames: frames.time_ns))
        return map(index.warmed_up(self.new_stage(), numbers.start), merged) if staged else merged
