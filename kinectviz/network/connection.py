"""Holds a client's Zenoh session with a server, from the server's first answer until it falls silent."""

import hmac
import secrets
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from kinectviz.model.clock import MILLISECOND, SECOND, now_ns
from kinectviz.model.frames import Stream
from kinectviz.network import links, protocol
from kinectviz.network.keys import Key
from kinectviz.network.links import Address, LinkError
from kinectviz.network.remote_clock import RemoteClock
from kinectviz.util.extras import import_extra

_ASK_EVERY_NS = 40 * MILLISECOND
_FIRST_ASK_EVERY_NS = 8 * MILLISECOND
_FIRST_READINGS = 20
"""Of the clock, on a quiet link, before frames are asked for."""
_SILENCE_NS = 2 * SECOND
_MOST_WAITING = 1024


class Connection:
    """One session with a server.

    It asks for frames many times a second, and each answer also gives a reading of the server's clock.
    """

    def __init__(self, address: Address, key: Key | None, wanted: frozenset[Stream]) -> None:
        self.clock = RemoteClock()
        self.answer: protocol.Answer | None = None
        """The newest, from a server that has proved itself."""
        self._zenoh = import_extra("zenoh", "network")
        self._wanted = wanted
        self._name = secrets.token_hex(16)
        self._proof = key.proof(self._name) if key else ""
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._bytes_in = self._bytes_out = self._received = self._asked_ns = 0
        self._fault: str | None = None
        self._session = links.connect(address, key, protocol.LARGEST_MESSAGE)
        self._heard_ns = now_ns()
        frames = protocol.FRAMES.format(client=self._name)
        self._subscriber = self._session.declare_subscriber(frames, links.at_once(self._keep))

    def next_packet(self, is_hurried: bool = False) -> protocol.Packet | None:
        """Returns the server's next packet, or None if none comes within a few milliseconds (one if `is_hurried`).

        It also asks the server for more frames when that is due. Raises LinkError once the connection has failed or
        fallen silent.
        """
        if self._fault or now_ns() - self._heard_ns > _SILENCE_NS:
            raise LinkError(self._fault or "the server has stopped answering")
        is_settled = self.clock.readings >= _FIRST_READINGS
        if now_ns() - self._asked_ns >= (_ASK_EVERY_NS if is_settled else _FIRST_ASK_EVERY_NS):
            self.ask(self._wanted if is_settled else frozenset())
        try:
            message = self._inbox.get(timeout=(MILLISECOND if is_hurried else _FIRST_ASK_EVERY_NS) / SECOND)
        except Empty:
            return None
        self._bytes_out += len(message)
        self._received, packet = protocol.Packet.from_bytes(message)
        return packet

    def ask(self, streams: frozenset[Stream]) -> None:
        """Sends the server a request for these streams, which also confirms the packets received so far. It returns
        at once, and the answer comes later on Zenoh's thread.
        """
        request = protocol.Request(self._name, ",".join(streams), self._received, self.clock.round_trip_ns)
        self._asked_ns = now_ns()
        try:
            self._session.get(
                protocol.ASK,
                links.at_once(partial(self._hear, self._asked_ns)),
                payload=request.to_bytes(),
                timeout=_SILENCE_NS / SECOND,
                consolidation=self._zenoh.ConsolidationMode.NONE,
                priority=self._zenoh.Priority.REAL_TIME,
                congestion_control=self._zenoh.CongestionControl.DROP,
                express=True,
            )
        except self._zenoh.ZError as error:
            raise LinkError("the connection has closed") from error

    def close(self) -> None:
        links.close(self._session)

    def _keep(self, sample: Any) -> None:
        """Queues a message from the server, unless too much is waiting. It runs on Zenoh's thread."""
        if self._inbox.qsize() > _MOST_WAITING or self._bytes_in - self._bytes_out > protocol.LARGEST_MESSAGE:
            self._fault = "the server sends more than was asked for"
        elif self.answer is not None:
            message = bytes(sample.payload)
            self._bytes_in, self._heard_ns = self._bytes_in + len(message), now_ns()
            self._inbox.put(message)

    def _hear(self, asked_ns: int, reply: Any) -> None:
        """Checks the server's reply to a request that was sent at `asked_ns`. A valid answer is stored and gives a
        reading of the server's clock; a bad one makes `next_packet` raise LinkError. It runs on Zenoh's thread.
        """
        answered_ns = now_ns()
        if reply.ok is None:
            words = bytes(reply.err.payload)[:200].decode("ascii", "replace")
            if words != "Timeout":
                self._fault = f"the server refuses: {words!r}"
            return
        try:
            answer = protocol.Answer.from_bytes(bytes(reply.ok.payload))
        except protocol.WireError as error:
            self._fault = str(error)
            return
        if not hmac.compare_digest(answer.proof.encode(), self._proof.encode()):
            self._fault = "the server does not hold this key"
        elif not answer.knows_client:
            self._fault = "the server gave up waiting for this machine"
        else:
            self.clock.add(asked_ns, answer.now_ns, answered_ns)
            self.answer = answer
            self._heard_ns = answered_ns
