"""`Feed`, the thread that delivers a source's sets in real time. `Reader` and `Playback` are its two forms."""

import threading
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Self

from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet, body_frames_of
from kinectviz.model.frames import Stream
from kinectviz.sources.live_pairing import StreamStats
from kinectviz.sources.sink import Sink
from kinectviz.util.failures import Failure

MAX_CARRIED_EVENTS = 1024
_BODIES_HOLD_NS = SECOND


class Feed(ABC):
    """A thread that delivers a source's frame sets in real time.

    It passes each one to the attached listeners (the sinks), and keeps the newest for a consumer to fetch.
    """

    def __init__(self, thread_name: str) -> None:
        self.skipped = 0
        """How many sets were replaced by a newer one before the consumer took them."""
        self.sinks: tuple[Sink, ...] = ()
        """The sinks that get every set. To change them, replace the tuple, which the thread may be iterating."""
        self.is_silent = False
        """Whether sets have stopped coming although the source has not ended."""
        self.people_seen: int | None = None
        """How many people the newest body frame shows, or None if the last second of sets had no body frame."""
        self.has_failed = False
        """Whether an error ended the sets. It stays true after that error has been raised."""
        self._bodies_ns = 0
        self._changed = threading.Condition()
        self._newest: FrameSet | None = None
        self._failure = Failure()
        self._closing = False
        self._finished = False
        self._thread_name = thread_name
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ended(self) -> bool:
        """Whether the consumer has fetched everything, so that the method `take` will never again return a frame
        set or raise an error.
        """
        with self._changed:
            return self._finished and self._newest is None and not self._failure

    @property
    def is_over(self) -> bool:
        """Whether the source's last frame set has been delivered to the listeners (sinks)."""
        return self._finished

    @property
    def unpublished(self) -> tuple[FrameSet, ...]:
        """The frame sets that have fallen due, and that the sinks may not have had yet. Any thread may read it."""
        return ()

    @property
    def stuck_ns(self) -> int:
        """How long the sensor's driver has been inside its current call. A watchdog uses this to detect a hang."""
        return 0

    def start(self) -> Self:
        """Starts the thread, unless it has been started already."""
        if self._thread is None:
            # Not made earlier, since a thread that never runs would keep the feed in a reference cycle.
            self._thread = threading.Thread(target=self._guarded_run, name=self._thread_name, daemon=True)
            self._thread.start()
        return self

    def take(self, timeout: float = 0.0) -> FrameSet | None:
        """Returns the newest frame set that has not been fetched yet, or None if none comes within `timeout`
        seconds. It also carries the events, such as gestures, of any frame sets that were skipped. An error on the
        delivering thread is raised here, once the last frame set has been fetched.
        """
        with self._changed:
            if timeout > 0:
                self._changed.wait_for(lambda: self._newest is not None or self._finished, timeout)
            newest, self._newest = self._newest, None
            if newest is None:
                self.raise_failure()
            return newest

    def has_finished(self, timeout: float = 0.0) -> bool:
        """Waits up to `timeout` seconds for the last frame set to be delivered, and returns whether it has been.

        It consumes no frame set. If an error ended the feed's thread, that error is raised here.
        """
        with self._changed:
            finished = self._changed.wait_for(lambda: self._finished, timeout)
        self.raise_failure()
        return finished

    def stop(self) -> None:
        """Asks the thread to end, without waiting for it. This is safe in a signal handler."""
        self._closing = True

    def raise_failure(self) -> None:
        """Raises the error that ended the thread, if there is one that has not been raised yet."""
        self._failure.raise_once()

    def close(self) -> None:
        """Stops the thread and waits for it. An error of the thread that nobody has yet seen is raised here."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread is not None and self._thread.is_alive():
            self._join(self._thread)
        self._finished = True
        self.raise_failure()

    @abstractmethod
    def stats(self) -> dict[Stream, StreamStats]:
        """Returns each stream's rate, losses and lateness."""

    @abstractmethod
    def _run(self) -> None:
        """Produces frame sets until the source ends or the feed is closed. This is the body of the thread."""

    def _join(self, thread: threading.Thread) -> None:
        thread.join()

    def _count_people(self, frames: FrameSet) -> None:
        """Updates `people_seen`, the number of people in view, from a frame set's newest body frame. It becomes
        None after a second without body frames.
        """
        if seen := body_frames_of(frames):
            self.people_seen, self._bodies_ns = len(seen[-1].bodies), frames.time_ns
        elif not 0 <= frames.time_ns - self._bodies_ns <= _BODIES_HOLD_NS:
            self.people_seen = None

    def _publish(self, frames: FrameSet) -> None:
        """Gives a frame set to every attached listener (sink). Only this object's own thread may call this."""
        for sink in self.sinks:
            sink.on_set(frames)

    def _offer(self, frames: FrameSet) -> None:
        """Stores a frame set as the newest, for the consumer to fetch with `take`.

        If it replaces one that was never fetched, it inherits that one's events, so that they are not lost.
        """
        with self._changed:
            if self._newest is not None:
                self.skipped += 1
                frames = replace(frames, events=(*self._newest.events, *frames.events)[-MAX_CARRIED_EVENTS:])
            self._newest = frames
            self._changed.notify_all()

    def _guarded_run(self) -> None:
        with self._failure.caught():
            self._run()
        with self._changed:
            self.has_failed = bool(self._failure)
            self._finished = True
            self._changed.notify_all()
