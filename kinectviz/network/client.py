"""`zenoh://HOST:PORT`. A thread of its own connects, decodes, and connects again whenever the link fails."""

import atexit
import logging
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from kinectviz.drivers.device import Device, DeviceStatus
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream, lacks_the_streams
from kinectviz.model.urls import without_secrets
from kinectviz.network import protocol
from kinectviz.network.connection import Connection
from kinectviz.network.keys import read_key
from kinectviz.network.links import Address, LinkError
from kinectviz.settings.source import SourceOptions
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25
_FRAMES_KEPT, _TRANSITS_KEPT, _COLORS_WAITING = 256, 30, 3


class NetworkDevice(Device):
    """A frame's arrival is the one at the server, on this machine's clock."""

    def __init__(self, url: str, options: SourceOptions) -> None:
        super().__init__(without_secrets(url))
        import_extra("zenoh", "network")
        self._address = Address.parse(self.name.partition("://")[2].removesuffix("/"))
        self._key = None if options.key is None else read_key(Path(options.key))
        self.streams = self._wanted = options.sensor_streams()
        self.status = DeviceStatus(False, "connecting")
        self.silence_advice = (
            f"Check that `kinectviz serve` listens on {self._address}, that no firewall is between, "
            "and that both ends have the same --key, or neither has one."
        )
        self._frames: deque[tuple[Frame, Calibration]] = deque(maxlen=_FRAMES_KEPT)
        self._transits: deque[int] = deque(maxlen=_TRANSITS_KEPT)
        self._has_warned, self._assumed_text = False, "{}"
        self._failure: Exception | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kinectviz-network", daemon=True)

    def open(self) -> None:
        self._thread.start()
        atexit.register(self.close)  # Zenoh's threads must not outlive the interpreter

    def poll(self) -> list[Frame]:
        is_over, frames = not self._thread.is_alive(), list[Frame]()
        if self._failure is not None:
            raise self._failure
        while self._frames and (not frames or self._frames[0][1] is self.calibration):
            frame, self.calibration = self._frames.popleft()
            frames.append(frame)
        self.ended = is_over and not self._frames
        return frames

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        atexit.unregister(self.close)

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                connection = None
                try:
                    with (
                        closing(connection := Connection(self._address, self._key, self._wanted)),
                        ThreadPoolExecutor(1) as decoder,
                    ):
                        self._receive(connection, decoder)
                        return
                except LinkError as error:
                    # Zenoh reports a key that is refused just as it does a server that is absent.
                    how = "without a key" if self._key is None else "with this key"
                    self.status = DeviceStatus(
                        False, str(error) if connection else f"no server accepts the connection {how}"
                    )
                    self._closing.wait(_RETRY_SECONDS)
        except Exception as error:  # noqa: BLE001 - raised again by `poll`
            self._failure = error

    def _receive(self, connection: Connection, color_decoder: ThreadPoolExecutor) -> None:
        """Color takes longest to decode, and holds up the rest only when several frames of it wait."""
        calibration, colors = None, deque[Future[None]]()
        while not self._closing.is_set():
            if connection.answer is not None:
                self._follow(connection.answer)
            while colors and (colors[0].done() or len(colors) > _COLORS_WAITING):
                with self._skipping_damage():
                    colors.popleft().result()
            with self._skipping_damage():
                if (packet := connection.next_packet()) is None:
                    continue
                if packet.kind == protocol.END:
                    connection.ask(frozenset())
                    self.status = DeviceStatus(False, "ended")
                    return
                arrival_ns = min(
                    max(connection.clock.to_local(packet.arrival_ns), now_ns() - 10 * SECOND), now_ns()
                )
                if packet.kind == protocol.CALIBRATION:
                    calibration = None  # a bad one must not leave the last in use
                    calibration = packet.calibration()
                elif calibration is None or packet.kind not in self.streams:
                    continue
                elif packet.kind == Stream.COLOR:
                    colors.append(color_decoder.submit(self._keep, packet, calibration, arrival_ns))
                else:
                    self._keep(packet, calibration, arrival_ns)
                    self._transits.append(now_ns() - arrival_ns)
                    self.transit_ns = min(max(self._transits), SECOND)

    @contextmanager
    def _skipping_damage(self) -> Iterator[None]:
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
        offered = protocol.streams_in(answer.streams)
        if not offered & self._wanted and self.calibration is not None:
            return  # for a while, as when a rig's first sensor drops out
        if not offered & self._wanted:
            raise lacks_the_streams(self.name, offered)
        self.streams, self.optional_streams = offered & self._wanted, offered - self._wanted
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

    def _keep(self, packet: protocol.Packet, calibration: Calibration, arrival_ns: int) -> None:
        self._frames.append((packet.frame(calibration, arrival_ns), calibration))
