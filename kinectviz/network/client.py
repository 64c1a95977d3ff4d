"""The driver of `zenoh://HOST:PORT`, which receives the frames that `kinectviz serve` sends."""

import logging
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from kinectviz.drivers.device import DeviceStatus
from kinectviz.drivers.driver import DeviceInfo, Frames, UrlDriver
from kinectviz.drivers.faults import DriverError
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream, lacks_the_streams
from kinectviz.network import protocol
from kinectviz.network.connection import Connection
from kinectviz.network.keys import read_key
from kinectviz.network.links import Address, LinkError
from kinectviz.settings.source import SourceOptions
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

_TRANSITS_KEPT = 30
_COLORS_WAITING = 3
_LONGEST_TRANSIT_NS = 10 * SECOND


class NetworkDriver(UrlDriver):
    """Receives frames over the network from `kinectviz serve` on another machine. Each frame's arrival time is when
    it reached that server, converted to this machine's clock.
    """

    title = "server"
    possible_streams = frozenset(Stream)
    relays_hands = True
    applies_overrides = True  # they were applied at the server
    queue_length = 256
    retry_seconds = 0.25
    closing_seconds = None  # Zenoh's threads must not outlive the interpreter

    def __init__(self, options: SourceOptions, source: str) -> None:
        super().__init__(options, source)
        import_extra("zenoh", "network")
        self._address = Address.parse(self.name.partition("://")[2].removesuffix("/"))
        self._key = None if options.key is None else read_key(Path(options.key))
        self._wanted = self.streams
        self.optional_streams = frozenset()  # until the server says what it has
        self.silence_advice = (
            f"Check that `kinectviz serve` listens on {self._address}, that no firewall is between, "
            "and that both ends have the same --key, or neither has one."
        )
        self._transits: deque[int] = deque(maxlen=_TRANSITS_KEPT)
        self._has_received = False
        self._has_warned = False
        self._assumed_text = "{}"

    def frames(self, device: DeviceInfo | None) -> Frames:
        """Yields the frames of one connection, until the server says that its source has ended."""
        yield None
        try:
            connection = Connection(self._address, self._key, self._wanted)
        except LinkError as error:
            # Zenoh reports a key that is refused just as it does a server that is absent.
            how = "without a key" if self._key is None else "with this key"
            raise DriverError(f"no server accepts the connection {how}") from error
        try:
            with closing(connection), ThreadPoolExecutor(1) as color_decoder:
                yield from self._receive(connection, color_decoder)
        except LinkError as error:
            raise DriverError(str(error)) from error

    def _receive(self, connection: Connection, color_decoder: ThreadPoolExecutor) -> Frames:
        """Yields each frame that arrives on the connection, preceded by its calibration, and None between packets.

        Color takes longest to decode, so a second thread does that. Color holds up the other streams only when
        several of its frames are waiting.
        """
        calibration = None
        colors: deque[tuple[Calibration, Future[Frame]]] = deque()
        has_ended = False
        while colors or not has_ended:
            yield None
            if connection.answer is not None:
                self._follow(connection.answer)
            while colors and (has_ended or colors[0][1].done() or len(colors) > _COLORS_WAITING):
                own_calibration, decoded = colors.popleft()
                with self._skipping_damage():
                    yield from self._delivered(own_calibration, decoded.result())
            if has_ended:
                return
            with self._skipping_damage():
                if (packet := connection.next_packet(is_hurried=bool(colors))) is None:
                    continue
                now = now_ns()
                arrival_ns = min(max(connection.clock.to_local(packet.arrival_ns), now - _LONGEST_TRANSIT_NS), now)
                if packet.kind == protocol.END:
                    connection.ask(frozenset())
                    has_ended = True
                elif packet.kind == protocol.CALIBRATION:
                    calibration = None  # a bad one must not leave the last in use
                    calibration = packet.calibration()
                elif calibration is None or packet.kind not in self.streams:
                    continue
                elif packet.kind == Stream.COLOR:
                    colors.append((calibration, color_decoder.submit(packet.frame, calibration, arrival_ns)))
                else:
                    yield from self._delivered(calibration, packet.frame(calibration, arrival_ns))
                    self._transits.append(now_ns() - arrival_ns)
                    self.transit_ns = min(max(self._transits), SECOND)

    def _delivered(self, calibration: Calibration, frame: Frame) -> Frames:
        """Yields the calibration that a frame was sent under, and then the frame. It is repeated for every frame,
        because a color frame that is decoded late may have an older calibration than the frames around it.
        """
        self._has_received = True
        yield calibration
        yield frame

    @contextmanager
    def _skipping_damage(self) -> Iterator[None]:
        """Skips a packet that cannot be decoded, and warns of the first such packet."""
        try:
            yield
        except LinkError:
            raise
        except KinectVizError as error:
            if not self._has_warned:
                reason = str(error).rstrip(".")
                log.warning("Skipped what %s sent: %s. More of that is skipped silently.", self.name, reason)
            self._has_warned = True

    def _follow(self, answer: protocol.Answer) -> None:
        """Updates this driver's streams, status and provenance to those in the server's answer."""
        offered = protocol.streams_in(answer.streams)
        if not offered & self._wanted and self._has_received:
            return  # for a while, as when a rig's first sensor drops out
        if not offered & self._wanted:
            raise lacks_the_streams(self.name, offered)
        self.streams = offered & self._wanted
        self.optional_streams = offered - self._wanted
        self.status = DeviceStatus(
            not answer.status, f"the server says: {answer.status[:200]}" if answer.status else "connected"
        )
        bodies_from = "model" if answer.bodies_from == "model" else "sensor"
        if (self.provenance.simulated, self.provenance.bodies_from) != (answer.simulated, bodies_from):
            self.provenance = replace(self.provenance, simulated=answer.simulated, bodies_from=bodies_from)
        if answer.assumed != self._assumed_text:
            self._assumed_text = answer.assumed
            with self._skipping_damage():
                for what, sentence in protocol.assumed_from_text(answer.assumed).items():
                    if self.provenance.assumed.get(what) != sentence:
                        self.assume(what, sentence)
