"""A rig whose sensors are all recordings, with one timeline over them and their bodies fused."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.arrays import Timestamps
from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream
from kinectviz.model.poses import Pose, matrix_of
from kinectviz.model.provenance import Marker
from kinectviz.model.stamps import period_of
from kinectviz.sources.pairing import UNPAIRED, nearest
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.rigs.views import VIEW_REACH_NS, rig_provenance, shifted, shifted_set
from kinectviz.tracking.fusion import Fusion

_RUN_UP = 60
"""After a jump, fusion starts this many sets earlier, so that it has a history."""


@dataclass(frozen=True)
class StoredMember:
    """One sensor's recording in a multi-sensor rig, with the time shift that puts it on the rig's clock."""

    index: RecordingIndex
    shift_ns: int
    """What is added to the sensor's own stamps to give the rig's."""


class RigTake(Recording):
    """The recordings of several sensors, presented as one. Its images are the first sensor's, and its bodies are
    merged from those of all the sensors.
    """

    def __init__(self, name: str, members: Mapping[str, StoredMember], poses: Mapping[str, Pose]) -> None:
        super().__init__(name)
        self.members = members
        # Simulated sensors that start together tick together, however long they run.
        self.is_endless = all(member.index.is_endless and not member.shift_ns for member in members.values())
        self._first = first = next(iter(members.values())).index
        takes = {name: member.index.take for name, member in members.items()}
        self.provenance = rig_provenance({name: take.provenance for name, take in takes.items()}, poses)
        self.notes = [note for take in takes.values() for note in take.notes]
        self.details = first.take.details | {"sensors": ", ".join(members)}
        self.sensor_details = {
            name: {"frames": {stream.value: len(own) for stream, own in member.index.stamps.items()}}
            for name, member in members.items()
        }
        self.calibration = first.take.calibration
        self.ticks = _timeline(
            [member.index.times_ns + member.shift_ns for member in members.values()], first.period_ns
        )
        """The stamps of the rig's sets."""
        bodies = {
            name: member.index.stamps[Stream.BODIES] + member.shift_ns
            for name, member in members.items()
            if Stream.BODIES in member.index.stamps
        }
        self.stamps = dict(first.stamps)
        if bodies:  # fused for each set, and between sets wherever a sensor has more
            self.stamps[Stream.BODIES] = _timeline(
                [self.ticks, *bodies.values()], min(map(period_of, bodies.values()))
            )
        self._bodies_at = {
            name: nearest(own, self.stamps[Stream.BODIES], VIEW_REACH_NS) for name, own in bodies.items()
        }
        self._fusion = Fusion()
        self._fused: dict[int, BodyFrame] = {}

    def place(self, poses: Mapping[str, Pose]) -> None:
        """Sets the poses of all the sensors, and forgets the bodies that were fused with the old ones."""
        self.provenance, self._fused = replace(self.provenance, sensors=dict(poses)), {}

    def load(self, stream: Stream, position: int) -> Frame:
        if stream is not Stream.BODIES:
            return self._first.frame(stream, position)
        fused = self._fused
        if position not in fused:
            newest = next(reversed(fused), None)
            if newest is None or not newest < position <= newest + _RUN_UP:
                self._fusion, newest = Fusion(), max(position - _RUN_UP, 0) - 1
                fused.clear()
            for number in range(newest + 1, position + 1):
                fused[number] = self._fuse(number)
                fused.pop(number - 2 * _RUN_UP, None)
        return fused[position]

    def stamp(self, stream: Stream, position: int) -> int:
        return self._first.take.stamp(stream, position) if self.is_endless else super().stamp(stream, position)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self._first.take.calibration_at(time_ns)

    def save_notes(self, metadata: Mapping[str, str], markers: Iterable[Marker]) -> None:
        """Stores the notes with the one file that holds all the sensors. A rig of several files cannot keep any."""
        first = self._first.take
        if first.name != self.name:
            super().save_notes(metadata, markers)
        else:
            first.save_notes(metadata, markers)
            saved = first.provenance
            self.provenance = replace(self.provenance, metadata=saved.metadata, markers=saved.markers)

    def abandon(self) -> None:
        for member in self.members.values():
            member.index.take.abandon()

    def close(self) -> None:
        with ExitStack() as members:
            for member in self.members.values():
                members.callback(member.index.close)

    def _fuse(self, number: int) -> BodyFrame:
        """Fuses the sensors' bodies into the rig's body frame with this number, and returns it.

        Fusion depends on earlier frames, so the numbers must come in order.
        """
        views = []
        for name in self.members:
            pose = self.provenance.sensors[name]
            positions = self._body_positions(name, number)
            views.append((next(self.members[name].index.body_frames(positions), None), matrix_of(pose)))
        time_ns = self._first.time_of(number) if self.is_endless else self.stamp(Stream.BODIES, number)
        return self._fusion.fuse(time_ns, views)

    def _body_positions(self, name: str, number: int) -> list[int]:
        """Returns the index of the named sensor's body frame that goes into the rig's fused body frame `number`.

        The index is returned in a list, which is empty if the sensor has no such frame.
        """
        if name not in self._bodies_at:
            return []
        position = number if self.is_endless else int(self._bodies_at[name][number])
        return [] if position == UNPAIRED else [position]


class RigIndex(RecordingIndex):
    """Loads the frame sets of a recorded multi-sensor rig by number. Each of them also holds every sensor's own
    frame set, in `views`.
    """

    take: RigTake

    def __init__(self, take: RigTake, wanted: Collection[str] | None = None) -> None:
        super().__init__(take, wanted, take.ticks)
        self._views_at = {
            name: nearest(
                member.index.times_ns + member.shift_ns, self.times_ns, max(VIEW_REACH_NS, member.index.period_ns)
            )
            for name, member in take.members.items()
        }

    def load(self, number: int, only: Collection[Stream] = tuple(Stream)) -> FrameSet:
        return replace(super().load(number, only), views=self.views(number, only))

    def has_somebody(self, number: int) -> bool:
        # Fusing the sensors' bodies would first read the seconds before, and hold up playback meanwhile.
        return any(view.bodies for view in self.views(number, (Stream.BODIES,)).values())

    def views(self, number: int, only: Collection[Stream]) -> dict[str, FrameSet]:
        """Returns what each sensor saw at the time of the rig's frame set `number`, as frame sets by sensor name. A
        sensor that has no frame set at that time is left out.
        """
        views, poses = {}, self.take.provenance.sensors
        for place, (name, member) in enumerate(self.take.members.items()):
            own = number if self.is_endless else int(self._views_at[name][number])
            is_first_and_away = place == 0 and member.index.time_of(own) != self.time_of(number)
            if own != UNPAIRED and not is_first_and_away:
                view = shifted_set(member.index.load_what_is_sound(own, only), member.shift_ns)
                views[name] = replace(view, first_from_camera=matrix_of(poses[name]))
        return views

    def raw_frames(self, numbers: range) -> Iterator[tuple[Frame, Calibration]]:
        """Returns the frames of all the sensors during these frame sets, unfused, in order of time."""

        def frames_of(name: str, member: StoredMember) -> Iterator[tuple[Frame, Calibration]]:
            begin_ns, end_ns = (self.time_of(number) - member.shift_ns for number in (numbers.start, numbers[-1]))
            own = member.index.between(begin_ns - self.period_ns // 2, end_ns + self.period_ns // 2)
            if not own:
                return
            for frame, calibration in member.index.raw_frames(own):
                yield replace(shifted(frame, member.shift_ns), sensor=name), calibration

        members = enumerate(self.take.members.items())
        each = [frames_of(name if place else "", member) for place, (name, member) in members]
        return iter(heapq.merge(*each, key=lambda pair: pair[0].time_ns))


def _timeline(times: list[Timestamps], period_ns: int) -> Timestamps:
    """Returns the first sensor's timestamps, with its gaps filled by those of the next sensors in turn."""
    ticks = times[0]
    for own in times[1:]:
        ticks = np.sort(np.append(ticks, own[nearest(ticks, own, period_ns * 3 // 4) == UNPAIRED]))
    return ticks
