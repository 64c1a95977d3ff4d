"""Frame sets in real time, from a live reader or from playback."""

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
    """Runs a thread that hands every set to the sinks, and keeps the newest for whoever asks."""

    def __init__(self, thread_name: str) -> None:
        self.skipped = 0
        """Sets that a newer one replaced before they were taken."""
        self.sinks: tuple[Sink, ...] = ()
        """Replace the tuple to change it."""
        self.is_silent = False
        """Whether sets have stopped coming, though they should."""
        self.people_seen: int | None = None
        """How many the newest body frame shows; None if the last second of sets brought none."""
        self.has_failed = False
        """Whether an error ended the sets. It stays true after that error has been raised."""
        self._bodies_ns = 0
        self._changed = threading.Condition()
        self._newest: FrameSet | None = None
        self._failure = Failure()
        self._closing = False
        self._finished = False
        self._thread = threading.Thread(target=self._guarded_run, name=thread_name, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def ended(self) -> bool:
        """Whether `take` will never again return a set or raise."""
        with self._changed:
            return self._finished and self._newest is None and not self._failure

    @property
    def is_over(self) -> bool:
        """Whether the sinks have had the last set."""
        return self._finished

    @property
    def stuck_ns(self) -> int:
        """How long a driver has been inside one call."""
        return 0

    def start(self) -> Self:
        if self._thread.ident is None:
            self._thread.start()
        return self

    def take(self, timeout: float = 0.0) -> FrameSet | None:
        """The newest set not yet taken, with the events of those skipped. Raises what the thread raised."""
        with self._changed:
            if timeout > 0:
                self._changed.wait_for(lambda: self._newest is not None or self._finished, timeout)
            newest, self._newest = self._newest, None
            if newest is None:
                self.raise_failure()
            return newest

    def has_finished(self, timeout: float = 0.0) -> bool:
        """Waits this long for the last set to reach the sinks, and takes none. Raises what the thread raised."""
        with self._changed:
            finished = self._changed.wait_for(lambda: self._finished, timeout)
        self.raise_failure()
        return finished

    def stop(self) -> None:
        """Let the sets end, without waiting for that. Safe in a signal handler."""
        self._closing = True

    def raise_failure(self) -> None:
        self._failure.raise_once()

    def close(self) -> None:
        """Join the thread. A failure that nobody has yet seen is raised here."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._join()
        self._finished = True
        self.raise_failure()

    @abstractmethod
    def stats(self) -> dict[Stream, StreamStats]: ...

    @abstractmethod
    def _run(self) -> None: ...

    def _join(self) -> None:
        self._thread.join()

    def _count_people(self, frames: FrameSet) -> None:
        if seen := body_frames_of(frames):
            self.people_seen, self._bodies_ns = len(seen[-1].bodies), frames.time_ns
        elif not 0 <= frames.time_ns - self._bodies_ns <= _BODIES_HOLD_NS:
            self.people_seen = None

    def _publish(self, frames: FrameSet) -> None:
        for sink in self.sinks:
            sink.on_set(frames)

    def _offer(self, frames: FrameSet) -> None:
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
