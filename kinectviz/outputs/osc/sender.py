"""Sends players and events as OSC over UDP, from a thread of its own."""

import logging
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace

from kinectviz.model.bodies import Joint
from kinectviz.model.clock import NOMINAL_RATE
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.players import Event
from kinectviz.outputs.osc.dialects import BODY_DIALECTS, OBJECT_DIALECTS
from kinectviz.outputs.osc.packets import Bundle, Message, datagrams
from kinectviz.outputs.osc.players import Placing, joint_extras, on_depth_image
from kinectviz.outputs.osc.roster import Roster
from kinectviz.settings.osc import EXTRAS, OscOptions
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.sink import Sink
from kinectviz.util.addresses import udp_socket
from kinectviz.util.failures import Failure
from kinectviz.util.os_errors import os_reason

log = logging.getLogger(__name__)

MAX_QUEUED_SETS = 64
_MAX_CARRIED_EVENTS = 256
_SEND_TIMEOUT_SECONDS = 0.05
_HEARTBEAT_SECONDS = 1.0
_FRAME_SECONDS = 1 / NOMINAL_RATE


class OscSender(Sink):
    """Sends each frame set's tracked players and events as OSC to the address in `options`, without blocking the
    source.

    `placing` projects joints to 2D, for the optional messages that give their positions on screen. `objects` is
    what TUIO and Augmenta send unless the options say: "blobs", "touches" or "hands".
    """

    def __init__(self, options: OscOptions, placing: Placing = on_depth_image, objects: str = "blobs") -> None:
        if options.osc is None:
            raise KinectVizError("Say where to send with --osc HOST:PORT, as in --osc 127.0.0.1:12345.")
        _warn_of_unused_options(options)
        self.address = options.osc.strip()
        self.sent = 0
        """How many sets' messages went out. A set with nothing to say counts as neither sent nor dropped."""
        self.dropped = 0
        """How many sets were lost to a full queue or a network error."""
        self._socket, self._destination = udp_socket(self.address, "--osc")
        if self._socket.family == socket.AF_INET:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.settimeout(_SEND_TIMEOUT_SECONDS)
        self._joints = [Joint[name.upper()] for name in options.osc_joints or Joint.__members__]
        self._extras = options.osc_extras or (EXTRAS if options.osc_dialect == "players" else ())
        self._in_bundles = options.osc_bundles if options.is_given("osc_bundles") else options.osc_dialect == "vmc"
        if options.osc_dialect in OBJECT_DIALECTS:
            self._dialect = OBJECT_DIALECTS[options.osc_dialect](options.osc_objects or objects, placing)
        else:
            self._dialect = BODY_DIALECTS[options.osc_dialect](self._joints)
        self._roster = Roster()
        self._placing = placing
        self._heartbeats = 0
        self._heartbeat_at = 0.0 if "heartbeat" in self._extras else math.inf
        self._queue: deque[FrameSet | None] = deque()
        """The sets that wait to be sent. None stands for a time in which the source gives no sets."""
        self._carried: deque[Event] = deque(maxlen=_MAX_CARRIED_EVENTS)
        """The events of dropped sets, for the next that is sent."""
        self._changed = threading.Condition()
        self._closing = False
        self._reported: set[str] = set()
        self._failure = Failure()
        self._thread = threading.Thread(target=self._run, name="kinectviz-osc", daemon=True)
        self._thread.start()

    def on_set(self, frames: FrameSet) -> None:
        """Queues a frame set to be sent, and returns at once.

        A full queue drops its oldest frame set, whose events are then sent with the next one.
        """
        bodies = {stream: frames.parts[stream] for stream in frames.parts.keys() & {Stream.BODIES}}
        self._enqueue(replace(frames, parts=bodies, unpaired_bodies=()))

    def on_silence(self) -> None:
        """Queues a "leave" event for each tracked player, because the source has stopped giving frame sets.

        Players who are still there when it resumes get a new "enter" event.
        """
        self._enqueue(None)

    def close(self) -> None:
        """Sends what is queued and a "leave" event for each tracked player, and then closes the socket.

        That way, the receiving program does not go on thinking that someone is present.
        """
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()
        self._socket.close()
        self._failure.raise_once()

    def _enqueue(self, frames: FrameSet | None) -> None:
        with self._changed:
            self._failure.raise_once()
            if self._closing:
                return
            self._queue.append(frames)
            if len(self._queue) > MAX_QUEUED_SETS and (oldest := self._queue.popleft()):
                self._carried += oldest.events
                self.dropped += 1
            self._changed.notify()

    def _run(self) -> None:
        """Sends what is queued until the sender closes. This is the body of its thread."""
        with self._failure.caught():
            last = None
            for frames in self._queued():
                if frames is not None:
                    self._send(last := frames)
                elif last is not None:
                    for events in (self._roster.dismiss(), ()):  # the second set ends the first one's pulses
                        time.sleep(_FRAME_SECONDS)
                        self._transmit(replace(_without_people(last), events=events))

    def _queued(self) -> Iterator[FrameSet | None]:
        """Yields each queued frame set as it arrives, and sends heartbeat messages while it waits.

        It yields None when the source has gone silent, and once more when the sender closes.
        """
        while True:
            self._beat_if_due()
            with self._changed:
                if not self._changed.wait_for(lambda: self._queue or self._closing, _HEARTBEAT_SECONDS / 10):
                    continue
                if not self._queue:
                    break
                if (frames := self._queue.popleft()) and self._carried:
                    frames = replace(frames, events=(*self._carried, *frames.events))
                    self._carried.clear()
            yield frames
        yield None

    def _send(self, frames: FrameSet) -> None:
        """Sends a frame set with any missing "enter" and "leave" events, and counts it as sent or dropped."""
        before = copy(self._dialect), copy(self._roster)
        went_out = self._transmit(self._roster.completed(frames))
        if went_out is False:  # the receiver still knows only what it knew before
            self._dialect, self._roster = before
        with self._changed:
            if went_out:
                self.sent += 1
            elif went_out is False:
                self.dropped += 1

    def _beat_if_due(self) -> None:
        """Sends the OSC message /heartbeat with a running count, if the user turned heartbeats on and a second has
        passed since the last one.
        """
        if (now := time.perf_counter()) >= self._heartbeat_at:
            self._heartbeats += 1
            self._heartbeat_at = now + _HEARTBEAT_SECONDS
            self._put([("/heartbeat", (self._heartbeats,))])

    def _transmit(self, frames: FrameSet) -> bool | None:
        """Sends a frame set's OSC messages. Returns whether that worked, or None if there was nothing to send."""
        messages = [
            *self._dialect.messages(frames),
            *joint_extras(frames, self._extras, self._joints, self._placing),
        ]
        if "count" in self._extras:
            messages.append(("/players/count", (len(self._roster),)))
        return self._put(messages) if messages else None

    def _put(self, messages: Iterable[Message | Bundle]) -> bool:
        """Sends the messages, and returns whether they all went out. Each kind of failure is logged once."""
        try:
            for datagram in datagrams(messages, self._in_bundles):
                self._socket.sendto(datagram, self._destination)
        except OSError as error:
            if (reason := os_reason(error)) not in self._reported:
                self._reported.add(reason)
                log.warning("Cannot send OSC to %s: %s. Check the network; sending goes on.", self.address, reason)
            return False
        return True


def usual_objects(pipeline: Pipeline) -> str:
    """Returns what TUIO and Augmenta send of a source by default: "touches", "blobs" or "hands".

    That is whichever the user has switched on. Otherwise it is blobs, or hands if there is no depth to find them
    in.
    """
    tracking = pipeline.tracking
    if tracking.touches:
        return "touches"
    if tracking.blobs:
        return "blobs"
    return "hands" if tracking.fingers or Stream.DEPTH not in pipeline.streams else "blobs"


def _warn_of_unused_options(options: OscOptions) -> None:
    sends_objects = options.osc_dialect in OBJECT_DIALECTS
    if options.osc_joints and not options.osc_extras:
        if options.osc_dialect == "vmc":
            log.warning("--osc-joints has no effect here: VMC always sends the whole body.")
        elif sends_objects:
            log.warning("--osc-joints has no effect here: %s sends no joints.", options.osc_dialect)
    if options.osc_objects and not sends_objects:
        log.warning("--osc-objects has no effect here. It is for the dialects %s.", ", ".join(OBJECT_DIALECTS))


def _without_people(frames: FrameSet) -> FrameSet:
    """Returns the frame set as it would be if everyone had left."""
    return replace(frames, players=(), found_hands=(), found_blobs=(), found_touches=())
