"""Gives a floor from depth to a recording whose bodies come without one. The base of all wrappers is here too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import F32Array
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BodyFrame, DepthFrame, Frame, Stream
from kinectviz.model.hands import SeenHand
from kinectviz.model.provenance import Marker
from kinectviz.tracking.depth_floor import steady_floor


class TakeWrapper(Recording):
    """A recording that passes everything on to the recording `inner`. A subclass overrides what it changes."""

    def __init__(self, take: Recording) -> None:
        super().__init__(take.name)
        self.provenance, self.notes, self.details = take.provenance, take.notes, take.details
        self.calibration, self.stamps, self.others = take.calibration, take.stamps, take.others
        self.is_endless = take.is_endless
        self.inner = take

    def load(self, stream: Stream, position: int) -> Frame:
        return self.inner.load(stream, position)

    def stamp(self, stream: Stream, position: int) -> int:
        return self.inner.stamp(stream, position)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self.inner.calibration_at(time_ns)

    def own_hands(self, time_ns: int) -> Sequence[SeenHand] | None:
        return self.inner.own_hands(time_ns)

    def save_notes(self, metadata: Mapping[str, str], markers: Iterable[Marker]) -> None:
        self.inner.save_notes(metadata, markers)
        saved = self.inner.provenance
        self.provenance = replace(self.provenance, metadata=saved.metadata, markers=saved.markers)

    def close(self) -> None:
        self.inner.close()


class _FlooredTake(TakeWrapper):
    """A recording whose body frames get the given floor wherever they have none."""

    def __init__(self, take: Recording, floor: F32Array) -> None:
        super().__init__(take)
        self._floor = floor
        self.assume(
            "floor", f"The source has no floor of its own. Its depth shows one {floor[3]:.2f} m below the sensor."
        )

    def load(self, stream: Stream, position: int) -> Frame:
        frame = super().load(stream, position)
        return replace(frame, floor=self._floor) if isinstance(frame, BodyFrame) and frame.floor is None else frame

    def can_load_in_parallel(self) -> bool:
        return self.inner.can_load_in_parallel()

    def body_table(self) -> BodyTable | None:
        table = self.inner.body_table()
        return table and replace(table, floors=np.where(np.isnan(table.floors), self._floor, table.floors))


def with_floor(take: Recording) -> Recording:
    """Returns the recording with a floor from its depth, if its bodies have none.

    The first, middle and last depth frames must show the same floor. Otherwise the recording is returned as it is.
    """
    if not all(len(take.stamps.get(stream, ())) for stream in (Stream.DEPTH, Stream.BODIES)):
        return take
    try:
        if any(isinstance(each, BodyFrame) and each.floor is not None for each in _samples(take, Stream.BODIES)):
            return take
        depths = (each for each in _samples(take, Stream.DEPTH) if isinstance(each, DepthFrame))
        floor = steady_floor((each, take.calibration_at(each.time_ns)) for each in depths)
    except KinectVizError:
        return take  # the damage is reported when that frame is read
    return take if floor is None else _FlooredTake(take, floor)


def _samples(take: Recording, stream: Stream) -> Iterator[Frame]:
    """Returns the first, middle and last frames of a stream."""
    count = len(take.stamps[stream])
    return (take.load(stream, position) for position in (0, count // 2, count - 1))
