"""Plays a simulated sensor, such as the demo, as a live device."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.formats.recording import Recording
from kinectviz.model.clock import now_ns
from kinectviz.model.frames import Frame, Stream, anchor_of, lacks_the_streams
from kinectviz.util.pacing import paced

_FLOWING = DeviceStatus(True, "simulated")
_POSITIONS = range(2**31 - 1)
"""The frame positions that are searched for the one that is due. At 30 frames a second they last over two years."""
_MOST_SETS_BEHIND = 3
"""A shorter stall is made up for, and so leaves no gap in a recording."""


class SimulatedDevice(Device):
    """A live device that delivers the `wanted` streams of an endless recording, each frame at its arrival time.

    The frames of each instant are made ahead of their time. If the device falls behind, it skips instants.
    """

    recording: Recording

    def __init__(self, recording: Recording, wanted: frozenset[Stream], clock: Callable[[], int] = now_ns) -> None:
        super().__init__(recording.name)
        possible = frozenset(map(Stream, recording.stamps))
        self.streams = wanted & possible
        if not self.streams:
            raise lacks_the_streams(self.name, possible)
        self.optional_streams = possible - wanted
        recording.stamps = {stream: recording.stamps[stream] for stream in self.streams}
        self.provenance = recording.provenance = replace(recording.provenance, simulated=True)
        self.notes = recording.notes
        self.details = recording.details
        self.calibration = recording.calibration
        self.recording = recording
        self._now = clock
        self._paced: Iterator[Frame | None] | None = None

    def poll(self) -> list[Frame]:
        if self._paced is None:
            self._paced = self._start()
        due = {frame.stream: frame for frame in iter(self._paced.__next__, None)}
        now = self._now()
        return [replace(due[stream], arrival_ns=now) for stream in Stream if stream in due]

    def _start(self) -> Iterator[Frame | None]:
        """Returns an iterator that gives each frame when it is due, and None meanwhile. Its clock starts only after
        the first frames are made, since those are slow.
        """
        frames = self._frames()
        first = next(frames)
        assert first is not None
        if self.began_ns is None:
            self.began_ns = self._now()
        self.status = _FLOWING
        return paced(
            chain([first], frames),
            lambda frame: frame.arrival_ns,
            sleep_seconds=0,
            first_due_ns=self.began_ns + first.arrival_ns,
            now=self._now,
        )

    def _frames(self) -> Iterator[Frame | None]:
        """Yields the frames of each instant in their order of arrival, and then None, without end. The None makes
        one poll load only one instant's frames.
        """
        position = -1
        while True:
            due = self._position_due()
            position = due if due - position > _MOST_SETS_BEHIND else position + 1
            frames = [self.recording.load(stream, position) for stream in Stream if stream in self.streams]
            yield from sorted(frames, key=lambda frame: frame.arrival_ns)
            yield None

    def _position_due(self) -> int:
        """Returns the position of the newest frames whose stamp the clock has reached."""
        if self.began_ns is None:
            return 0
        stamp_at = partial(self.recording.stamp, anchor_of(self.streams))
        return bisect_right(_POSITIONS, self._now() - self.began_ns, key=stamp_at) - 1
