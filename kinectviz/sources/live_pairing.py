"""`LivePairing`, which pairs frames into frame sets as they arrive.

It has no clock or thread: the caller says what time it is, so tests can drive it with made-up arrivals.
"""

import logging
from bisect import insort
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import median_low

from kinectviz.model.clock import MILLISECOND, NOMINAL_PERIOD_NS
from kinectviz.model.frames import BodyFrame, Frame, Stream, anchor_of
from kinectviz.sources.cadence import Cadence
from kinectviz.sources.pairing import reach_ns

log = logging.getLogger(__name__)

BODY_WAIT_NS = 300 * MILLISECOND
"""The longest that a set waits for its bodies, its body index and its hands."""
IMAGE_WAIT_NS = 28 * MILLISECOND
"""The longest that a set waits for color and infrared. It is under a frame, so they never slow the rest."""

_BODY_STREAMS = (Stream.BODIES, Stream.BODY_INDEX, Stream.HANDS)
_LAG_MARGIN_NS = 50 * MILLISECOND
LAGS_KEPT = 15
_SPARE_FRAMES = 16
UNPAIRED_KEPT = 64
_MISSES_UNTIL_DEAD = 3
UNPAIRED_UNTIL_WARNING = 30


@dataclass(frozen=True)
class StreamStats:
    """How one stream is doing: its frames a second, how many were dropped, and how well it lines up."""

    rate: float
    dropped: int
    skew_ns: int | None = None
    """The stream's stamp minus the anchor's in the newest set, or None if that set had no frame of it."""
    lag_ns: int | None = None
    """How long after the anchor's frame of an instant this stream's arrives. None if unknown, as for a file."""


class _Lane:
    """The frames of one stream that are waiting to join frame sets, and a measure of how late that stream runs."""

    def __init__(self, stream: Stream) -> None:
        self.cadence = Cadence()
        self.frames: list[Frame] = []
        """The waiting frames, in the order of their stamps."""
        self.joined: Frame | None = None
        """The last frame that joined a set."""
        self.skew_ns: int | None = None
        self.misses = 0
        """How many sets have waited for this stream in vain since its lag was last measured."""
        self.unpaired_in_a_row = 0
        self._lags: deque[int] = deque(maxlen=LAGS_KEPT)
        self._longest_wait_ns = BODY_WAIT_NS if stream in _BODY_STREAMS else IMAGE_WAIT_NS

    @property
    def lag_ns(self) -> int | None:
        """How much later this stream's frames arrive than those of the anchor stream, which is usually depth.

        It is the median of recent measurements, or None before the first.
        """
        return median_low(lags) if (lags := tuple(self._lags)) else None

    def note_lag(self, lag_ns: int) -> None:
        self._lags.append(lag_ns)
        self.misses = 0

    def patience_ns(self) -> int:
        """Returns how long a frame set may wait for its frame of this stream.

        That is 0 if the stream has stopped sending, or if it usually runs later than the longest wait allowed.
        """
        if self.misses >= _MISSES_UNTIL_DEAD or (self.lag_ns or 0) > self._longest_wait_ns:
            return 0
        return min(self._longest_wait_ns, max(self._lags, default=self._longest_wait_ns) + _LAG_MARGIN_NS)

    def nearest(self, time_ns: int, reach: int) -> Frame | None:
        """Returns the waiting frame whose timestamp is nearest to `time_ns`, or None if none is within `reach`."""
        best = min(self.frames, key=lambda frame: abs(frame.time_ns - time_ns), default=None)
        return best if best and abs(best.time_ns - time_ns) <= reach else None

    def expects_nearer(self, time_ns: int, reach: int) -> bool:
        """Returns whether a future frame of this stream is expected to match the timestamp `time_ns` better than
        any frame that has arrived. Only frames within `reach` nanoseconds of it count.
        """
        best = self.nearest(time_ns, reach)
        return abs(self.cadence.next_near(time_ns) - time_ns) < (abs(best.time_ns - time_ns) if best else reach + 1)


class LivePairing:
    """Groups the frames of live streams into frame sets by timestamp. Call `push` with each frame as it arrives,
    and `pop` for the frame sets that are ready. There is one frame set for each frame of the anchor stream, which
    is depth if there is depth. A frame set waits for another stream only as long as that stream usually runs late,
    and with `sync="newest"` it does not wait.
    """

    def __init__(self, streams: Collection[Stream], sync: str = "paired") -> None:
        self.anchor = anchor_of(streams)
        self._waits = sync != "newest"
        self._lanes = {stream: _Lane(stream) for stream in Stream if stream in streams}
        self._last_sent_ns: int | None = None
        self._out_of_turn = 0
        self._hold_ns = 0
        """How long sets are being held back. It shrinks only gradually, so that they never leave in a burst."""
        self._unpaired: deque[BodyFrame] = deque(maxlen=UNPAIRED_KEPT)
        self._warned_of: set[Stream] = set()

    def push(self, frame: Frame) -> None:
        """Queues a newly arrived frame for pairing.

        A frame of the anchor stream (usually depth) is dropped if it repeats a timestamp, or is older than a frame
        set that was already delivered.
        """
        if frame.stream not in self._lanes:
            self._lanes = {**self._lanes, frame.stream: _Lane(frame.stream)}  # anew, as `stats` may be reading it
            self.anchor = anchor_of(self._lanes)
        lane, anchors = self._lanes[frame.stream], self._lanes[self.anchor]
        lane.cadence.add(frame)
        if lane is anchors and self._is_out_of_turn(frame):
            self._out_of_turn += 1
            return
        self._measure_lags(frame)
        insort(lane.frames, frame, key=lambda each: each.time_ns)
        if len(lane.frames) > len(anchors.frames) + _SPARE_FRAMES:
            self._discard(lane, lane.frames[0])

    def pop(self, now_ns: int) -> Iterator[dict[Stream, Frame]]:
        """Yields the frames of each frame set that is due at `now_ns`, oldest frame set first."""
        waiting = self._lanes[self.anchor].frames
        while waiting and not (self._waits and self._holds(waiting[0], now_ns)):
            yield self._complete(waiting.pop(0))

    def take_unpaired(self) -> tuple[BodyFrame, ...]:
        """Removes and returns the body frames that matched no frame set, up to the time of the last frame set that
        `pop` yielded.
        """
        frames = tuple(self._unpaired)
        self._unpaired.clear()
        return frames

    def stats(self, now_ns: int) -> dict[Stream, StreamStats]:
        """Returns each stream's frame rate, lost frames and lateness. Any thread may call this.

        The anchor stream (usually depth), against which lateness is measured, comes first.
        """
        anchor = self.anchor
        cadence = self._lanes[anchor].cadence
        return {anchor: StreamStats(cadence.rate(now_ns), cadence.missed + self._out_of_turn, 0, 0)} | {
            stream: StreamStats(lane.cadence.rate(now_ns), lane.cadence.missed, lane.skew_ns, lane.lag_ns)
            for stream, lane in self._lanes.items()
            if stream is not anchor
        }

    @property
    def _partners(self) -> dict[Stream, _Lane]:
        """The queue of waiting frames for each stream except the anchor stream, which is usually depth."""
        return {stream: lane for stream, lane in self._lanes.items() if stream is not self.anchor}

    @property
    def _period_ns(self) -> int:
        # Heavy loss looks like a slower sensor, and must not let in a neighboring frame's skeleton.
        return min(self._lanes[self.anchor].cadence.period_ns, NOMINAL_PERIOD_NS)

    def _is_out_of_turn(self, frame: Frame) -> bool:
        """Returns whether a frame of the anchor stream (usually depth) repeats a timestamp, or is older than a
        frame set that was already delivered.
        """
        if self._last_sent_ns is not None and frame.time_ns <= self._last_sent_ns:
            return True
        return any(frame.time_ns == other.time_ns for other in self._lanes[self.anchor].frames)

    def _measure_lags(self, frame: Frame) -> None:
        """Records how much later a stream's frame arrived than the matching frame of the anchor stream (usually
        depth). `frame` may be either of the two, and nothing is recorded until both have arrived.
        """
        for stream, lane in self._partners.items():
            if frame.stream in (stream, self.anchor):
                own = lane.cadence.arrival_of(frame.time_ns, self._period_ns // 2)
                anchors = self._lanes[self.anchor].cadence.arrival_of(frame.time_ns, self._period_ns // 2)
                if own is not None and anchors is not None:
                    lane.note_lag(own - anchors)

    def _holds(self, anchor: Frame, now_ns: int) -> bool:
        """Returns whether the frame set built around the frame `anchor` should be held back longer.

        If not, each stream whose expected frame has not arrived has a miss counted against it.
        """
        age_ns = max(0, now_ns - anchor.arrival_ns)
        awaited = [
            lane
            for stream, lane in self._partners.items()
            if lane.expects_nearer(anchor.time_ns, reach_ns(stream, self._period_ns))
        ]
        if any(age_ns < lane.patience_ns() for lane in awaited):
            self._hold_ns = max(self._hold_ns, age_ns)
            return True
        if age_ns < self._hold_ns and self._hold_ns > self._period_ns // 2:  # a shorter hold cannot bunch sets up
            return True
        for lane in awaited:
            lane.misses += 1
        return False

    def _complete(self, anchor: Frame) -> dict[Stream, Frame]:
        """Returns the frames of one frame set by stream: `anchor`, and the best match from each other stream.

        It also discards the waiting frames that can join no later frame set.
        """
        self._last_sent_ns = anchor.time_ns
        self._hold_ns = max(0, self._hold_ns - self._period_ns // 4)
        parts = {self.anchor: anchor}
        for stream, lane in self._partners.items():
            # Without waiting, an image that is at all late would never be shown. Bodies reach the players anyhow.
            takes_any = not self._waits and stream is not Stream.BODIES
            frame = lane.nearest(anchor.time_ns, BODY_WAIT_NS if takes_any else reach_ns(stream, self._period_ns))
            lane.skew_ns = None if frame is None else frame.time_ns - anchor.time_ns
            for each in [each for each in lane.frames if each is not frame and self._is_spent(each, anchor)]:
                self._discard(lane, each)
            if frame is not None:
                parts[stream] = lane.joined = frame
                lane.unpaired_in_a_row = 0
            elif self._waits or takes_any:
                self._warn_if_never_paired(stream, lane)
            if stream in _BODY_STREAMS and lane.patience_ns():
                # Sets between those of slow bodies keep the same pace.
                self._hold_ns = max(self._hold_ns, lane.lag_ns or 0)
        return parts

    def _is_spent(self, frame: Frame, anchor: Frame) -> bool:
        """Returns whether a waiting frame can be discarded once the frame set built around `anchor` is delivered.

        It can if it is too old for later frame sets, or is stamped so far ahead that it must be on another clock.
        """
        newest_ns = self._lanes[self.anchor].cadence.newest_ns or 0
        return frame.time_ns <= anchor.time_ns or frame.time_ns > newest_ns + BODY_WAIT_NS

    def _discard(self, lane: _Lane, frame: Frame) -> None:
        """Removes a frame from its stream's queue. If it is a body frame that joined no frame set, it is saved for
        `take_unpaired` to return.
        """
        lane.frames.remove(frame)
        if frame is not lane.joined:
            lane.unpaired_in_a_row += 1
            if isinstance(frame, BodyFrame):
                self._unpaired.append(frame)

    def _warn_if_never_paired(self, stream: Stream, lane: _Lane) -> None:
        if lane.unpaired_in_a_row < UNPAIRED_UNTIL_WARNING or stream in self._warned_of:
            return
        self._warned_of.add(stream)
        warn_of_unpaired(stream, self.anchor, lane.lag_ns)


def warn_of_unpaired(stream: Stream, anchor: Stream, lag_ns: int | None) -> None:
    """Warns the user that the frames of a stream are joining no frame sets, and says why."""
    lag_ms = (lag_ns or 0) // MILLISECOND
    cause = f"they come {lag_ms} ms late" if lag_ms > 0 else "their stamps match none"
    effect = "Players follow them, out of step" if stream is Stream.BODIES else "They are not shown"
    log.warning(
        "Frames of %s join no %s frame: %s. %s. `kinectviz doctor` lists causes.", stream, anchor, cause, effect
    )
