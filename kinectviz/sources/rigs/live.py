"""A rig with a live sensor in it. Each sensor has a reader of its own, and one more thread joins their sets."""

import logging
import threading
from collections import deque
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.drivers.simulated import SimulatedDevice
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS, SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream, anchor_of
from kinectviz.model.poses import Pose, matrix_of
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.reader import Reader
from kinectviz.sources.rigs.views import VIEW_REACH_NS, rig_provenance, shifted, shifted_set
from kinectviz.sources.sink import Sink
from kinectviz.tracking.fusion import Fusion
from kinectviz.tracking.stage import Stage

log = logging.getLogger(__name__)

_WAIT_NS = 100 * MILLISECOND
"""For another sensor's set of the same instant."""
_STARTING_NS = 5 * SECOND
_STALLED_NS = 250 * MILLISECOND
_OLDEST_VIEW_NS = 500 * MILLISECOND
_SETS_KEPT, _FRAMES_KEPT, _STAMPS_KEPT = 16, 512, 150
_MOST_SLEW = 0.05


class LiveMember(Sink):
    """Keeps a sensor's newest frames, moved onto this machine's clock."""

    def __init__(self, device: Device, sync: str, origin_ns: int) -> None:
        self.device, self.reader = device, Reader(device, lambda frames: frames, sync)
        self.reader.sinks = (self,)
        self.frames: deque[tuple[Frame, Calibration]] = deque(maxlen=_FRAMES_KEPT)
        self.sets: deque[tuple[FrameSet, int]] = deque(maxlen=_SETS_KEPT)
        """With the time at which each was ready."""
        self._bodies: deque[BodyFrame] = deque(maxlen=_SETS_KEPT)
        self._origin_ns, self._made_ns = origin_ns, now_ns()
        self._shifts: deque[int] = deque(maxlen=_STAMPS_KEPT)
        self._steps: deque[tuple[int, int]] = deque(maxlen=_STAMPS_KEPT)
        """From which of its stamps on each shift holds, so that frames of one instant move alike."""

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        if not self._steps or (
            frame.stream is anchor_of(self.device.streams) and frame.time_ns > self._steps[-1][0]
        ):
            self._follow_clock(frame)
        frame = shifted(frame, self._shift_at(frame.time_ns))
        self.frames.append((frame, calibration))
        if isinstance(frame, BodyFrame):
            self._bodies.append(frame)

    def on_set(self, frames: FrameSet) -> None:
        self.sets.append((shifted_set(frames, self._shift_at(frames.time_ns)), now_ns()))

    @property
    def is_missing(self) -> bool:
        if not self.sets:
            return now_ns() - self._made_ns > _STARTING_NS
        return self.reader.is_silent or self.reader.is_over

    def is_flowing(self, time_ns: int) -> bool:
        return bool(self.sets) and time_ns - self.sets[-1][1] < _STALLED_NS

    def set_near(self, time_ns: int) -> FrameSet | None:
        near = (frames for frames, _ in tuple(self.sets) if abs(frames.time_ns - time_ns) <= _OLDEST_VIEW_NS)
        return min(near, key=lambda frames: abs(frames.time_ns - time_ns), default=None)

    def bodies_near(self, time_ns: int) -> BodyFrame | None:
        near = (frame for frame in tuple(self._bodies) if abs(frame.time_ns - time_ns) <= 2 * VIEW_REACH_NS)
        return min(near, key=lambda frame: abs(frame.time_ns - time_ns), default=None)

    def _follow_clock(self, frame: Frame) -> None:
        """The frame that came quickest tells the offset best. The shift glides to it, so that stamps stay even."""
        self._shifts.append(frame.arrival_ns - frame.time_ns - self._origin_ns)
        wanted = min(self._shifts)
        since_ns, shift = self._steps[-1] if self._steps else (frame.time_ns, wanted)
        most = round(_MOST_SLEW * (frame.time_ns - since_ns))
        self._steps.append((frame.time_ns, shift + min(max(wanted - shift, -most), most)))

    def _shift_at(self, time_ns: int) -> int:
        earlier = (shift for since_ns, shift in reversed(self._steps) if since_ns <= time_ns + MILLISECOND)
        return next(earlier, self._steps[0][1])


class RigDevice(Device):
    """Its raw frames are all the sensors'."""

    def __init__(self, name: str, devices: Mapping[str, Device], poses: Mapping[str, Pose], sync: str) -> None:
        super().__init__(name)
        origin_ns = now_ns() - 10 * SECOND
        self.members = {name: LiveMember(device, sync, origin_ns) for name, device in devices.items()}
        self.details = {"sensors": ", ".join(devices)}
        self.silence_advice = "`kinectviz info SOURCE` tries one sensor alone."
        self._described_from: object = None
        self._describing = threading.Lock()
        self.place(poses)

    @property
    def streams(self) -> frozenset[Stream]:  # type: ignore[override]
        first, *_ = each = [member.device.streams for member in self.members.values()]
        return first | (frozenset().union(*each) & {Stream.BODIES})

    def place(self, poses: Mapping[str, Pose]) -> None:
        self._poses = dict(poses)
        self._follow_members()

    def open(self) -> None:
        began_ns = now_ns()
        for member in self.members.values():
            if isinstance(member.device, SimulatedDevice):
                member.device.began_ns = began_ns
            member.reader.start()

    def poll(self) -> list[Frame]:
        for name, member in self.members.items():
            try:
                member.reader.raise_failure()
            except KinectVizError as error:
                raise KinectVizError(f"Sensor {name}: {error}") from error
        troubles = [
            f"{name}: {member.device.status.message}"
            for name, member in self.members.items()
            if not member.device.status.flowing
        ]
        self.status = DeviceStatus(len(troubles) < len(self.members), "; ".join(troubles))
        self.ended = all(member.reader.is_over for member in self.members.values())
        self._follow_members()
        return []

    def close(self) -> None:
        with ExitStack() as readers:
            for member in self.members.values():
                member.reader.stop()
                readers.callback(member.reader.close)

    def _follow_members(self) -> None:
        """A remote sensor tells of itself only once it is there."""
        with self._describing:
            state = self._poses, [member.device.provenance for member in self.members.values()]
            if state != self._described_from:
                devices = {name: member.device for name, member in self.members.items()}
                self._described_from, self.provenance = state, rig_provenance(devices, state[0])


class RigReader(Reader):
    """Sets keep the pace of the first sensor that is flowing."""

    device: RigDevice

    def __init__(self, device: RigDevice, stage: Stage, sync: str) -> None:
        super().__init__(device, stage, sync)
        self._stage, self._waits = stage, sync != "newest"
        self._fusion = Fusion()
        self._count, self._last_ns = 0, 0
        self._silent: set[str] = set()

    @property
    def stuck_ns(self) -> int:
        return max(super().stuck_ns, *(member.reader.stuck_ns for member in self.device.members.values()))

    def stats(self) -> dict[Stream, StreamStats]:
        return next(iter(self.device.members.values())).reader.stats()

    def _assemble(self, frames: list[Frame], time_ns: int) -> None:
        members = self.device.members
        for place, (name, member) in enumerate(members.items()):
            while member.frames:
                frame, calibration = member.frames.popleft()
                self._publish_frame(replace(frame, sensor=name) if place else frame, calibration)
            self._report_silence(name, member)
        flowing = [member for member in members.values() if member.is_flowing(now_ns())]
        for pace, ready_ns in tuple(flowing[0].sets) if flowing else ():
            if pace.time_ns < self._last_ns + NOMINAL_PERIOD_NS // 4:
                continue
            if self._waits and time_ns - ready_ns < _WAIT_NS and _any_behind(flowing, pace.time_ns):
                break
            self._last_ns = pace.time_ns
            self._deliver(self._stage(self._joined(pace, flowing[0])))

    def _joined(self, pace: FrameSet, pacer: LiveMember) -> FrameSet:
        members, provenance = self.device.members, self.device.provenance
        poses = {name: matrix_of(pose) for name, pose in provenance.sensors.items()}
        (first_name, first), *_ = members.items()
        views = {
            name: replace(view, first_from_camera=poses[name])
            for name, member in members.items()
            if (view := member.set_near(pace.time_ns)) is not None and (member is not first or member is pacer)
        }
        parts = dict(views[first_name].parts) if first_name in views else {}
        if Stream.BODIES in self.device.streams:
            seen = [(member.bodies_near(pace.time_ns), poses[name]) for name, member in members.items()]
            parts[Stream.BODIES] = self._fusion.fuse(pace.time_ns, seen)
        self._count += 1
        calibration = first.device.calibration or pace.calibration
        return FrameSet(self._count - 1, pace.time_ns, calibration, parts, provenance=provenance, views=views)

    def _run(self) -> None:
        super()._run()
        for name, member in self.device.members.items():
            if not member.sets and name not in self._silent and self._count:
                log.warning("Sensor %s sent nothing (%s).", name, member.device.status.why_silent)

    def _report_silence(self, name: str, member: LiveMember) -> None:
        if member.is_missing and name not in self._silent and self._count:
            self._silent.add(name)
            what = "has dropped out" if member.sets else "has sent nothing yet"
            log.warning("Sensor %s %s (%s). The others go on.", name, what, member.device.status.why_silent)
        elif not member.is_missing and name in self._silent:
            self._silent.remove(name)
            log.info("Sensor %s is sending.", name)


def _any_behind(members: Collection[LiveMember], time_ns: int) -> bool:
    return any(member.sets[-1][0].time_ns < time_ns - NOMINAL_PERIOD_NS // 2 for member in members)
