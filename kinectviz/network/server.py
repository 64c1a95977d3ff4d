"""`Server`, which offers the frames of a live source to other machines."""

import logging
import re
import threading
from collections import Counter, deque
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.network import links, protocol
from kinectviz.network.gate import Gate
from kinectviz.network.keys import Key
from kinectviz.network.links import Address, LinkError
from kinectviz.util.extras import import_extra
from kinectviz.util.failures import Failure

log = logging.getLogger(__name__)

MAX_CLIENTS = 32
_GONE_NS = 3 * SECOND
_BEHIND_NS = dict.fromkeys(Stream, 600 * MILLISECOND) | {
    Stream.COLOR: 150 * MILLISECOND,
    Stream.BODIES: 2 * SECOND,
    Stream.HANDS: 2 * SECOND,
}
"""For each stream, how far behind a client may be and still be sent that stream."""
_COLOR_BACKLOG = 2
"""How many color frames may wait to be encoded. Color is slow to encode, so it has its own queue and thread."""
_OTHER_BACKLOG = 48
"""How many frames of the other streams may wait to be encoded."""
_FAREWELL_SECONDS = 2.0

_FrameQueue = SimpleQueue[tuple[Frame, Calibration] | None]
"""Frames that wait to be encoded. None ends the thread that encodes them."""
Describe = Callable[[], tuple[frozenset[Stream], Provenance, str]]
"""A function that returns the source's streams, its provenance, and why no frames are coming, if none are."""


class _Client:
    """The server's record of one client, with the thread that sends it its packets."""

    def __init__(self, session: Any, name: str) -> None:
        self.streams: frozenset[Stream] = frozenset()
        self.heard_ns, self._round_trip_ns = now_ns(), 0
        self._session, self._key = session, protocol.FRAMES.format(client=name)
        self._calibration: Calibration | None = None
        self._count = 0
        self._unconfirmed: deque[tuple[int, int]] = deque()
        """The number of each packet that the client has not yet confirmed, and when it was queued."""
        self._outbox: SimpleQueue[tuple[int, protocol.Packet] | None] = SimpleQueue()
        threading.Thread(target=self._send, name="kinectviz-client", daemon=True).start()

    @property
    def has_everything(self) -> bool:
        """Whether the client has confirmed every packet that was queued for it."""
        return not self._unconfirmed

    def hear(self, request: protocol.Request) -> None:
        """Records a request from this client: when it came, which streams it wants, and which packets it confirms
        as received.
        """
        self.streams, self.heard_ns = protocol.streams_in(request.streams), now_ns()
        self._round_trip_ns = min(max(request.round_trip_ns, 0), SECOND)
        while self._unconfirmed and self._unconfirmed[0][0] <= min(
            request.received, self._count - self._outbox.qsize()
        ):
            self._unconfirmed.popleft()

    def keeps_up_with(self, stream: Stream) -> bool:
        """Returns whether the client should be sent a frame of this stream. It should not if its oldest unconfirmed
        packet has waited longer than a round trip plus the stream's allowed delay.
        """
        return self.has_everything or now_ns() - self._unconfirmed[0][1] < self._round_trip_ns + _BEHIND_NS[stream]

    def queue(self, packet: protocol.Packet, calibration: Calibration | None = None) -> None:
        """Queues a packet for sending, after the calibration if the client does not have that one yet."""
        if calibration not in (None, self._calibration):
            self._calibration = calibration
            self.queue(protocol.Packet.of_calibration(calibration))
        self._count += 1
        self._unconfirmed.append((self._count, now_ns()))
        self._outbox.put((self._count, packet))

    def dismiss(self) -> None:
        """Ends the sending thread, and drops whatever is still queued."""
        self._key = ""
        self._outbox.put(None)

    def _send(self) -> None:
        zenoh = import_extra("zenoh", "network")
        while (item := self._outbox.get()) and (key := self._key):
            try:
                self._session.put(
                    key, item[1].to_bytes(item[0]), congestion_control=zenoh.CongestionControl.BLOCK, express=True
                )
            except zenoh.ZError as error:
                if self._key:
                    log.warning("A frame could not be sent: %s", error)


def _listen(address: Address, key: Key | None) -> tuple[Any, Gate | None]:
    """Starts listening on the address, and returns (Zenoh session, gate). The gate is the helper process that
    checks clients' TLS keys; it is None if there is no key or loopback does not work.
    """
    if key is None:
        return links.listen(address, None, protocol.LARGEST_TALK), None
    key.tls_context(is_server=True)  # so that a damaged key is blamed, and not the address
    try:
        session, inner = links.listen_on_loopback(key, protocol.LARGEST_TALK)
    except LinkError as error:  # as in a bare network namespace. The key still keeps strangers out.
        log.warning(
            "Loopback does not work here (%s). Until it does, clients with a wrong key are not reported, "
            "and many of them can hold up the others.",
            error,
        )
        return links.listen(address, key, protocol.LARGEST_TALK), None
    try:
        return session, Gate(address, key, inner)
    except BaseException:
        links.close(session)
        raise


class Server:
    """Listens on an address, and sends each client the frames that it asks for and can keep up with.

    Each frame is encoded once, and each client has a thread of its own, so a slow client delays no other.
    """

    def __init__(self, address: Address, key: Key | None, describe: Describe) -> None:
        self.has_had_client = threading.Event()
        self.sent: Counter[Stream] = Counter()
        """How many frames of each stream were sent, counted once for each client."""
        self.shed: Counter[Stream] = Counter()
        """How many frames of each stream were dropped, because an encoder or a client was behind."""
        self._key, self._describe = key, describe
        self._clients: dict[str, _Client] = {}
        self._changed = threading.Condition()
        self._failure = Failure()
        self._has_refused = False
        try:
            self._session, self._gate = _listen(address, key)
        except LinkError as error:
            raise KinectVizError(
                f"Cannot listen on {address}: {error}. Choose a free port, on an address that this machine has."
            ) from error
        self._color_queue: _FrameQueue = SimpleQueue()
        self._other_queue: _FrameQueue = SimpleQueue()
        self._queues = self._color_queue, self._other_queue
        self._threads = [
            threading.Thread(target=self._encode, args=(queue,), name="kinectviz-server", daemon=True)
            for queue in self._queues
        ]
        for thread in self._threads:
            thread.start()
        self._queryable = self._session.declare_queryable(protocol.ASK, links.at_once(self._answer))

    def offer(self, frame: Frame, calibration: Calibration) -> None:
        """Queues a frame for the clients, or drops it if its encoder is behind. Returns at once."""
        if frame.stream is Stream.COLOR:
            queue, backlog = self._color_queue, _COLOR_BACKLOG
        else:
            queue, backlog = self._other_queue, _OTHER_BACKLOG
        if queue.qsize() < backlog:
            queue.put((frame, calibration))
        else:
            self.shed[frame.stream] += 1

    def raise_failure(self) -> None:
        """Raises any exception from the threads that encode frames. It also warns if the helper process that checks
        clients' TLS keys has ended.
        """
        if self._gate is not None:
            self._gate.report()
        self._failure.raise_once()

    def say_farewell(self) -> None:
        """Tells the clients that the source has ended for good, after the frames that are still queued. It waits up
        to two seconds for them to confirm.
        """
        self._finish_encoding()
        with self._changed:
            for client in self._clients.values():
                client.queue(protocol.Packet(protocol.END))
            self._changed.wait_for(
                lambda: all(each.has_everything for each in self._clients.values()), _FAREWELL_SECONDS
            )

    def close(self) -> None:
        self._finish_encoding()
        with self._changed:
            clients, self._clients = list(self._clients.values()), {}
        for client in clients:
            client.dismiss()
        links.close(self._session)
        if self._gate is not None:
            self._gate.close()
        self._failure.raise_once()

    def _finish_encoding(self) -> None:
        for queue, thread in zip(self._queues, self._threads, strict=True):
            queue.put(None)
            thread.join()

    def _encode(self, queue: _FrameQueue) -> None:
        jpeg_encoder = JpegEncoder()
        with self._failure.caught():
            for frame, calibration in iter(queue.get, None):
                if recipients := self._recipients(frame.stream):
                    packet = protocol.Packet.of_frame(frame, jpeg_encoder)
                    with self._changed:
                        for client in recipients:
                            client.queue(packet, calibration)
                        self.sent[frame.stream] += len(recipients)

    def _recipients(self, stream: Stream) -> list[_Client]:
        """Returns the clients that want a frame of this stream and are keeping up."""
        with self._changed:
            self._dismiss_the_gone()
            wanting = [client for client in self._clients.values() if stream in client.streams]
            recipients = [client for client in wanting if client.keeps_up_with(stream)]
            self.shed[stream] += len(wanting) - len(recipients)
            return recipients

    def _dismiss_the_gone(self) -> None:
        """Drops the clients that have sent no request for a few seconds."""
        for name in [name for name, client in self._clients.items() if now_ns() - client.heard_ns > _GONE_NS]:
            self._clients.pop(name).dismiss()
            log.info("A client has left: %d remain.", len(self._clients))

    def _answer(self, query: Any) -> None:
        """Replies to one client's request. It runs on Zenoh's thread."""
        with query:
            try:
                request = protocol.Request.from_bytes(bytes(query.payload or b""))
                knows_client = self._hear(request)
            except protocol.WireError as error:
                if not self._has_refused:
                    log.warning("A client was refused, as %s. Further refusals are not reported.", error)
                self._has_refused = True
                query.reply_err(str(error))
                return
            streams, provenance, status = self._describe()
            proof = self._key.proof(request.client) if self._key else ""
            assumed = protocol.assumed_to_text(provenance.assumed)
            facts = provenance.simulated, provenance.bodies_from, proof, knows_client, assumed
            query.reply(
                protocol.ASK,
                protocol.Answer(now_ns(), ",".join(streams), " ".join(status.split()), *facts).to_bytes(),
            )

    def _hear(self, request: protocol.Request) -> bool:
        """Records a client's request for frames, adding the client if it is new, and returns True.

        Returns False for a client that the server has already dropped, which must connect again.
        """
        if not re.fullmatch("[0-9a-f]{32}", request.client):
            raise protocol.WireError("the other end is not kinectviz")
        with self._changed:
            self._dismiss_the_gone()
            if request.client not in self._clients:
                if request.received:
                    return False
                if len(self._clients) >= MAX_CLIENTS:
                    raise protocol.WireError(f"the server has its most clients, {MAX_CLIENTS}")
                self._clients[request.client] = _Client(self._session, request.client)
                log.info("A client has come: %d in all.", len(self._clients))
            self._clients[request.client].hear(request)
            if request.streams:
                self.has_had_client.set()
            self._changed.notify_all()
        return True
