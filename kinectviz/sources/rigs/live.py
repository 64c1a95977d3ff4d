"""`LiveRig`, a rig with a live sensor in it. Each sensor has a reader thread, and one more joins their sets."""

import logging
import threading
from collections import deque
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace

from kinectviz.drivers.device import DeviceStatus
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS, SECOND, now_ns
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import BodyFrame, Frame, Stream, anchor_of
from kinectviz.model.poses import Pose, matrix_of
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.reader import Reader
from kinectviz.sources.rigs.views import VIEW_REACH_NS, rig_provenance, shifted, shifted_set
from kinectviz.sources.sink import Sink
from kinectviz.sources.synchronizer import FrameListener
from kinectviz.tracking.fusion import Fusion

log = logging.getLogger(__name__)

_WAIT_NS = 100 * MILLISECOND
"""How long a set of the leading sensor waits for another sensor's set of the same instant."""
_STARTING_NS = 5 * SECOND
_STALLED_NS = 250 * MILLISECOND
_OLDEST_VIEW_NS = 500 * MILLISECOND
_SETS_KEPT = 16
"""How many of a sensor's latest frame sets, and of its latest body frames, are kept."""
_FRAMES_KEPT = 512
"""The most single frames of a sensor that are kept."""
_STAMPS_KEPT = 150
"""How many of a sensor's latest timestamps are used to follow its clock."""
_MOST_SLEW = 0.05


class LiveMember(Sink):
    """One sensor of a live rig. It has its own reader thread, and keeps the sensor's newest frames and frame sets.

    Their timestamps are moved onto this machine's clock, so that sensors with unrelated clocks line up.
    """

    def __init__(self, source: LiveInput, zero_ns: int) -> None:
        self.source = source
        self.reader = Reader(source, lambda frames: frames)
        self.reader.sinks = (self,)
        self.frames: deque[tuple[Frame, Calibration]] = deque(maxlen=_FRAMES_KEPT)
        self.sets: deque[tuple[FrameSet, int]] = deque(maxlen=_SETS_KEPT)
        """The newest sets, each with the time at which it was ready."""
        self._bodies: deque[BodyFrame] = deque(maxlen=_SETS_KEPT)
        self._zero_ns = zero_ns
        """The time on this machine's clock at which the rig's stamps are 0."""
        self._made_ns = now_ns()
        self._shifts: deque[int] = deque(maxlen=_STAMPS_KEPT)
        self._steps: deque[tuple[int, int]] = deque(maxlen=_STAMPS_KEPT)
        """Each recent shift, after the sensor's stamp from which it holds, so that an instant's frames move alike.
        """

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        if not self._steps or (
            frame.stream is anchor_of(self.source.streams) and frame.time_ns > self._steps[-1][0]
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
        """Whether the sensor has fallen silent, has ended, or has sent nothing for too long after the start."""
        if not self.sets:
            return now_ns() - self._made_ns > _STARTING_NS
        return self.reader.is_silent or self.reader.is_over

    def is_flowing(self, time_ns: int) -> bool:
        """Returns whether the sensor gave a frame set shortly before the real time `time_ns`."""
        return bool(self.sets) and time_ns - self.sets[-1][1] < _STALLED_NS

    def set_near(self, time_ns: int) -> FrameSet | None:
        """Returns the sensor's frame set that is nearest to a timestamp, or None if all are too far from it."""
        near = (frames for frames, _ in tuple(self.sets) if abs(frames.time_ns - time_ns) <= _OLDEST_VIEW_NS)
        return min(near, key=lambda frames: abs(frames.time_ns - time_ns), default=None)

    def bodies_near(self, time_ns: int) -> BodyFrame | None:
        """Returns the sensor's body frame that is nearest to a timestamp, or None if all are too far from it."""
        near = (frame for frame in tuple(self._bodies) if abs(frame.time_ns - time_ns) <= 2 * VIEW_REACH_NS)
        return min(near, key=lambda frame: abs(frame.time_ns - time_ns), default=None)

    def _follow_clock(self, frame: Frame) -> None:
        """Updates the offset from the sensor's clock to the rig's, using this frame's arrival time.

        The recent frame with the least delay gives the best estimate. The offset moves toward that gradually, so
        that timestamps stay evenly spaced.
        """
        self._shifts.append(frame.arrival_ns - frame.time_ns - self._zero_ns)
        wanted = min(self._shifts)
        since_ns, shift = self._steps[-1] if self._steps else (frame.time_ns, wanted)
        most = round(_MOST_SLEW * (frame.time_ns - since_ns))
        self._steps.append((frame.time_ns, shift + min(max(wanted - shift, -most), most)))

    def _shift_at(self, time_ns: int) -> int:
        """Returns the nanoseconds to add to this timestamp of the sensor's to put it on the rig's clock."""
        earlier = (shift for since_ns, shift in reversed(self._steps) if since_ns <= time_ns + MILLISECOND)
        return next(earlier, self._steps[0][1])


class LiveRig(LiveInput):
    """Several live sensors as one input. The first sensor that is currently sending sets the frame rate.

    Each frame set has the first sensor's images, the bodies of all sensors fused, and each sensor's own frame set
    among its `views`. The raw frames that the sinks get are those of all the sensors, unfused.
    """

    def __init__(self, name: str, inputs: Mapping[str, LiveInput], poses: Mapping[str, Pose], sync: str) -> None:
        super().__init__(Described(name))
        self.origin.details = {"sensors": ", ".join(inputs)}
        zero_ns = now_ns() - 10 * SECOND
        self.members = {name: LiveMember(source, zero_ns) for name, source in inputs.items()}
        self._first = next(iter(self.members.values()))
        self._waits = sync != "newest"
        self._fusion = Fusion()
        self._count = 0
        self._last_ns = 0
        """The stamp of the last set that was made."""
        self._silent: set[str] = set()
        """The sensors that the user has been told are missing."""
        self._described_from: object = None
        self._describing = threading.Lock()
        self.place(poses)

    @property
    def streams(self) -> frozenset[Stream]:
        has_bodies = any(Stream.BODIES in member.source.streams for member in self.members.values())
        return self._first.source.streams | {Stream.BODIES} if has_bodies else self._first.source.streams

    @property
    def calibration(self) -> Calibration | None:
        return self._first.source.calibration

    @property
    def status(self) -> DeviceStatus:
        statuses = {name: member.source.status for name, member in self.members.items()}
        troubles = [f"{name}: {status.message}" for name, status in statuses.items() if not status.flowing]
        return DeviceStatus(len(troubles) < len(self.members), "; ".join(troubles))

    @property
    def silence_advice(self) -> str:
        return "`kinectviz info SOURCE` tries one sensor alone."

    @property
    def stuck_ns(self) -> int:
        return max(member.reader.stuck_ns for member in self.members.values())

    def place(self, poses: Mapping[str, Pose]) -> None:
        """Sets the poses of all the sensors. Any thread may call this."""
        self._poses = dict(poses)
        self._follow_members()

    def open(self) -> None:
        began_ns = now_ns()
        for member in self.members.values():
            member.source.align_start(began_ns)
            member.reader.start()

    def poll(self, on_frame: FrameListener) -> list[FrameSet]:
        polled_at_ns = now_ns()
        # Read before the failures, so that a reader that fails in between is not taken for one that has ended.
        have_ended = all(member.reader.is_over for member in self.members.values())
        for name, member in self.members.items():
            try:
                member.reader.raise_failure()
            except KinectVizError as error:
                raise KinectVizError(f"Sensor {name}: {error}") from error
        self.ended = have_ended
        self._follow_members()
        for name, member in self.members.items():
            while member.frames:
                frame, calibration = member.frames.popleft()
                on_frame(frame if member is self._first else replace(frame, sensor=name), calibration)
            self._report_silence(name, member)
        return self._due_sets(polled_at_ns)

    def close(self) -> None:
        with ExitStack() as readers:
            for member in self.members.values():
                member.reader.stop()
                readers.callback(member.reader.close)
        for name, member in self.members.items():
            if not member.sets and name not in self._silent and self._count:
                log.warning("Sensor %s sent nothing (%s).", name, member.source.status.why_silent)

    def stats(self) -> dict[Stream, StreamStats]:
        return self._first.reader.stats()

    def _follow_members(self) -> None:
        """Rebuilds the rig's provenance (the description of where its data came from) if a sensor's pose or own
        provenance has changed. A remote sensor's provenance changes when it connects.
        """
        with self._describing:
            state = self._poses, {name: member.source.provenance for name, member in self.members.items()}
            if state != self._described_from:
                self._described_from = state
                self.origin.provenance = rig_provenance(state[1], state[0])

    def _due_sets(self, time_ns: int) -> list[FrameSet]:
        """Returns the rig's frame sets that are ready at `time_ns`.

        There is one for each new frame set of the first sensor that is currently sending. Each waits briefly for
        the other sensors' matching frame sets.
        """
        flowing = [member for member in self.members.values() if member.is_flowing(now_ns())]
        if not flowing:
            return []
        leader, sets = flowing[0], []
        for leading, ready_ns in tuple(leader.sets):
            if leading.time_ns < self._last_ns + NOMINAL_PERIOD_NS // 4:
                continue
            may_wait = self._waits and not self.ended and time_ns - ready_ns < _WAIT_NS
            if may_wait and _any_behind(flowing, leading.time_ns):
                break
            self._last_ns = leading.time_ns
            sets.append(self._joined(leading, leader))
        return sets

    def _joined(self, leading: FrameSet, leader: LiveMember) -> FrameSet:
        """Builds and returns one frame set of the rig, by combining what each sensor saw at the time of `leading`.

        `leading` is a frame set of `leader`, the sensor that currently sets the rig's frame rate.
        """
        members, provenance, time_ns = self.members, self.provenance, leading.time_ns
        poses = {name: matrix_of(pose) for name, pose in provenance.sensors.items()}
        views = {
            name: replace(view, first_from_camera=poses[name])
            for name, member in members.items()
            if (view := member.set_near(time_ns)) is not None and (member is not self._first or member is leader)
        }
        first_name = next(iter(members))
        parts = dict(views[first_name].parts) if first_name in views else {}
        if Stream.BODIES in self.streams:
            seen = [(member.bodies_near(time_ns), poses[name]) for name, member in members.items()]
            parts[Stream.BODIES] = self._fusion.fuse(time_ns, seen)
        self._count += 1
        calibration = self.calibration or leading.calibration
        return FrameSet(self._count - 1, time_ns, calibration, parts, provenance=provenance, views=views)

    def _report_silence(self, name: str, member: LiveMember) -> None:
        """Tells the user when a sensor goes missing, and when it is back."""
        if member.is_missing and name not in self._silent and self._count:
            self._silent.add(name)
            what = "has dropped out" if member.sets else "has sent nothing yet"
            log.warning("Sensor %s %s (%s). The others go on.", name, what, member.source.status.why_silent)
        elif not member.is_missing and name in self._silent:
            self._silent.remove(name)
            log.info("Sensor %s is sending.", name)


def _any_behind(members: Collection[LiveMember], time_ns: int) -> bool:
    """Returns whether any of these sensors has yet to give its frame set for the timestamp `time_ns`."""
    return any(member.sets[-1][0].time_ns < time_ns - NOMINAL_PERIOD_NS // 2 for member in members)
