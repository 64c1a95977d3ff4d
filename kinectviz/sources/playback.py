"""`Playback`, which plays a recording in real time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.model.players import Event
from kinectviz.model.stamps import count_dropped, period_of
from kinectviz.sources.feed import MAX_CARRIED_EVENTS, Feed
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.pairing import UNPAIRED
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.transport import Transport
from kinectviz.tracking.stage import Stage
from kinectviz.util.pacing import PlaybackClock

_USUAL_LEAD_NS = 9 * MILLISECOND
_CLEARANCE_NS = 3 * MILLISECOND
_SETS_AHEAD = 6
_LONGEST_UNSEEN_NS = 100 * MILLISECOND
"""However late playback runs, it decodes the images of a set at least this often."""


@dataclass(frozen=True)
class _Queued:
    """A tracked frame set that waits until it is due to be played.

    If `decoded` is false, its images were skipped, so it has bodies only and is not shown.
    """

    due_ns: int
    """The set's stamp, plus the length of the laps of the loop before it."""
    frames: FrameSet
    decoded: bool


class ScreenLead:
    """Tunes how long before its due time a frame set may be shown (the lead), to keep playback from stuttering.
    Frame sets that fall due right at a screen refresh would sometimes make that refresh and sometimes miss it. So
    the lead is nudged until due times lie clear of refreshes. It is reset only when drift against the display's
    rate has pushed it out of its allowed range.
    """

    def __init__(self) -> None:
        self.lead_ns = _USUAL_LEAD_NS

    def keep_clear_of(self, until_due_ns: int) -> None:
        """Adjusts how early frame sets are shown (the lead), if one falls due so near a screen refresh that
        playback could stutter.

        `until_due_ns` is the frame set's due time, minus the time of the refresh, minus the lead. It is negative if
        the frame set is shown at that refresh.
        """
        if abs(until_due_ns) < _CLEARANCE_NS:
            self.lead_ns += _CLEARANCE_NS if until_due_ns <= 0 else -_CLEARANCE_NS
            if abs(self.lead_ns - _USUAL_LEAD_NS) > 2 * _CLEARANCE_NS:
                self.lead_ns = _USUAL_LEAD_NS


class Playback(Feed, Transport):
    """Plays a recording in real time, with controls for pause, speed and seeking. It loops unless `loop` is false.

    Its thread decodes and tracks a few frame sets ahead, and gives each to the listeners (sinks) when it falls due.
    When it runs late it skips images, but never bodies. The public methods are for the consumer's thread.
    """

    can_seek = True

    def __init__(
        self, index: RecordingIndex, new_stage: Callable[[], Stage], clock: Callable[[], int] = now_ns
    ) -> None:
        super().__init__("kinectviz-playback")
        self.index = index
        self.loop = True
        self.only: tuple[Stream, ...] = tuple(Stream)
        """The streams to decode."""
        self.position = 0
        """The number of the set last handed on or sought."""
        self._new_stage = new_stage
        self._now = clock
        self._clock = PlaybackClock()
        self._lead = ScreenLead()
        self._laps_ns = 0
        """The length of the laps of the loop before the set that was last handed on."""
        self._speed = 1.0
        self._paused = False
        self._range = range(len(index))
        self._queue: deque[_Queued] = deque()
        self._unpublished: deque[FrameSet] = deque()
        """Sets that have fallen due, perhaps on the consumer's thread, and that the sinks have yet to get."""
        self._sought: int | None = 0
        """The number of the set that the thread must jump to, or None if no seek is pending."""
        self._awaiting_first = True
        """Whether the clock is held until the first set after a seek has been decoded."""
        self._steps_back = False
        """Whether the last seek was a step backward, which must pass over a damaged set backward too."""
        self._unseen_events: tuple[Event, ...] = ()
        self._file_stats = {
            stream: StreamStats(SECOND / period_of(stamps), count_dropped(stamps))
            for stream, stamps in index.stamps.items()
        }

    @property
    def length(self) -> int:
        return len(self.index)

    @property
    def unpublished(self) -> tuple[FrameSet, ...]:
        return tuple(self._unpublished)

    @property
    def paused(self) -> bool:
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._set_pace(self._speed, paused)

    @property
    def speed(self) -> float:
        return self._speed

    @speed.setter
    def speed(self, speed: float) -> None:
        if not MIN_SPEED <= speed <= MAX_SPEED:
            raise KinectVizError(f"The speed must be from {MIN_SPEED:g} to {MAX_SPEED:g}, not {speed:g}.")
        self._set_pace(speed, self._paused)

    @property
    def loop_range(self) -> range:
        return self._range

    @loop_range.setter
    def loop_range(self, numbers: range) -> None:
        first = min(max(numbers.start, 0), len(self.index) - 1)
        with self._changed:
            self._range = range(first, min(max(numbers.stop, first + 1), len(self.index)))
            self.seek(self.position if self.position in self._range else first)

    def playhead(self, at_ns: int) -> tuple[int, float]:
        with self._changed:
            return self._clock.position(at_ns) - self._laps_ns, self._speed if self._clock.running else 0.0

    def seek(self, number: int) -> None:
        with self._changed:
            self.position = self._sought = min(max(number, 0), len(self.index) - 1)
            self.seeks += 1
            self._laps_ns = 0
            self._queue.clear()
            self._steps_back = False
            self._newest = None
            self._unseen_events = ()
            self._awaiting_first = True
            self._clock.hold_at(int(self.index.times_ns[self.position]))
            self._changed.notify_all()

    def seek_time(self, time_ns: int) -> None:
        self.seek(int(np.abs(self.index.times_ns - time_ns).argmin()))

    def step(self, count: int) -> None:
        """Pauses playback, and moves by `count` frame sets: forward if that is positive, and backward if it is
        negative.
        """
        with self._changed:
            self.paused = True
            if count == 1 and self._queue and self._queue[0].decoded and not self._awaiting_first:
                self._clock.hold_at(self._queue[0].due_ns)  # keeps the tracker's and the decoder's state
                self._hand_on(self._queue.popleft())
            else:
                self.seek(self.position + count)
                self._steps_back = count < 0

    def take(self, timeout: float = 0.0) -> FrameSet | None:
        """Returns the newest frame set that is due to be shown, or None if no new one comes within `timeout`
        seconds.

        A frame set counts as due a few milliseconds early, to keep playback smooth on the screen.
        """
        with self._changed:
            refresh_ns = self._now() + self._lead.lead_ns
            if self._queue and self._clock.running:
                until_due_ns = (self._queue[0].due_ns - self._clock.position(refresh_ns)) / self._speed
                self._lead.keep_clear_of(round(until_due_ns))
            self._release(refresh_ns)
            return super().take(timeout)

    def stats(self) -> dict[Stream, StreamStats]:
        stats, number = {}, self.position
        for stream, whole_file in self._file_stats.items():
            position = self.index.pairs[stream][number]
            skew_ns = int(self.index.stamps[stream][position] - self.index.times_ns[number])
            stats[stream] = replace(whole_file, skew_ns=None if position == UNPAIRED else skew_ns)
        return stats

    def _set_pace(self, speed: float, paused: bool) -> None:
        with self._changed:
            self._speed, self._paused = speed, paused
            if not self._awaiting_first:
                self._clock.run(0.0 if paused else speed, self._now())
            self._changed.notify_all()

    def _release(self, time_ns: int) -> None:
        """Takes from the queue every frame set that is due to be played at the real time `time_ns`, and delivers
        it. The caller holds the lock.
        """
        if self._awaiting_first and self._queue:
            self._awaiting_first = False
            self._clock.hold_at(self._queue[0].due_ns)
            self._hand_on(self._queue.popleft())
            self._clock.run(0.0 if self._paused else self._speed, self._now())
        while self._queue and self._clock.running and self._queue[0].due_ns <= self._clock.position(time_ns):
            self._hand_on(self._queue.popleft())

    def _hand_on(self, queued: _Queued) -> None:
        """Delivers a frame set that has fallen due: it is queued for the playback thread to give to the sinks.

        If its images were decoded, it also becomes the newest frame set for the consumer to fetch.
        """
        frames = queued.frames
        self._laps_ns = queued.due_ns - int(self.index.times_ns[frames.index])
        self._count_people(frames)
        self._unpublished.append(frames)
        self._unseen_events = (*self._unseen_events, *frames.events)[-MAX_CARRIED_EVENTS:]
        if queued.decoded:
            self.position = frames.index
            self._offer(replace(frames, events=self._unseen_events))
            self._unseen_events = ()
        else:
            self.skipped += 1
        self._changed.notify_all()

    def _run(self) -> None:
        try:
            self._decode_ahead()
        finally:
            self._publish_due()

    def _publish_due(self) -> None:
        """Gives the listeners (sinks) the frame sets whose time to be played has come. It runs on the playback
        thread only, without the lock.
        """
        while self._unpublished:
            try:
                self._publish(self._unpublished[0])
            finally:  # only now, so that a set is at all times either with the sinks or in `unpublished`
                self._unpublished.popleft()

    def _decode_ahead(self) -> None:
        """Decodes one frame set after another, tracks the people in it, and queues it to be played. It obeys seeks
        and looping, and returns when playback ends or is closed.
        """
        number, lap_ns, decoded_at_ns = 0, 0, 0
        failures = 0
        stage = self._new_stage()
        while self._wait_for_room(drain=number >= self._range.stop and not self.loop):
            with self._changed:
                sought, self._sought = self._sought, None
            if sought is not None:
                number, lap_ns, failures = sought, 0, 0
                stage = self.index.warmed_up(self._new_stage(), number)
            elif number >= self._range.stop:
                if not self.loop:
                    return
                lap_ns += int(self.index.times_ns[number - 1] - self.index.times_ns[self._range.start])
                lap_ns += self.index.period_ns
                number = self._range.start
            due_ns = int(self.index.times_ns[number]) + lap_ns
            decode = not self._is_overtaken(number, due_ns) or self._now() - decoded_at_ns > _LONGEST_UNSEEN_NS
            try:
                frames = self.index.load(number, self.only) if decode else self.index.bodies_only(number)
            except KinectVizError as error:
                failures += 1
                if failures >= len(self.index):
                    raise
                self.index.warn(error)
                if self._steps_back and self._awaiting_first and number > 0:
                    self.step(-1)
                    continue
                frames, decode = self.index.bodies_only(number), False
            if decode:
                failures, decoded_at_ns = 0, self._now()
            if decode or not self._awaiting_first:
                self._enqueue(_Queued(due_ns, stage(frames), decode))
            elif failures > len(self._range):
                raise KinectVizError(f"No frame in the loop range of {self.index.take.name} can be read.")
            number += 1

    def _is_overtaken(self, number: int, due_ns: int) -> bool:
        """Returns whether the frame set after this one is due already, so that nobody would see this one."""
        with self._changed:
            late_ns = self._clock.position(self._now()) - due_ns
            return self._clock.running and late_ns > self.index.period_ns and number + 1 < self._range.stop

    def _enqueue(self, queued: _Queued) -> None:
        """Queues a frame set, unless a seek that came while it was being decoded has made it obsolete."""
        with self._changed:
            if self._sought is None:
                self._queue.append(queued)

    def _wait_for_room(self, drain: bool) -> bool:
        """Delivers frame sets as they fall due, until the queue has room for another or, with `drain`, is empty.

        It then returns True. It returns False if playback is being closed.
        """
        while True:
            self._publish_due()
            with self._changed:
                if self._closing:
                    return False
                self._release(self._now())
                if self._unpublished:
                    continue
                if len(self._queue) < (1 if drain else _SETS_AHEAD):
                    return True
                self._changed.wait(self._clock.seconds_until(self._queue[0].due_ns, self._now()))
