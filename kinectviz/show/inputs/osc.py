"""Receives OSC messages over UDP.

The receiving thread only sorts packets by address. A packet is parsed when it is served, so a flood costs little.
"""

import re
import select
import socket
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from pythonosc.osc_message import OscMessage, ParseError

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.show.inputs.inbox import MAX_ADDRESSES, Inbox
from kinectviz.util.addresses import udp_socket
from kinectviz.util.os_errors import os_reason

PREFIX = "/kinectviz/"
MAX_MESSAGE_BYTES = 1024

_BUNDLE = b"#bundle\0"
_BUNDLE_HEADER = 16
_PARAM, _COMMAND = (f"{PREFIX}{word}".encode() for word in ("param/", "command"))
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 0.1
_BUFFER_BYTES = 2**22
_LARGEST_DATAGRAM = 2**16
_MOST_IN_A_TURN = 400
_ROOM_FOR_UNKNOWN = 24
_COMMANDS_IN_A_ROW = 8
_TYPES = re.compile(rb"[^\0]+\0+(?:,([ihfdsTFN]*|r)\0|\Z)")
_MARK = re.compile(re.escape(_COMMAND) + rb"(?:/|\0+,s[^\0]*\0+)(?:mark|stretch)\0")
_NUMBER_BYTES = {"i": 4, "f": 4, "h": 8, "d": 8}


class Receiver(Protocol):
    """The interface of the object that handles an `OscInput`'s messages. `Remote` implements and documents it."""

    def paths(self) -> Collection[str]: ...

    def is_costly(self, path: str) -> bool: ...

    def handle_message(self, path: str, values: Sequence[Any]) -> None: ...


class OscInput:
    """Listens for OSC on one address. Call `update` regularly on the thread that draws."""

    def __init__(self, address: str, remote: Receiver, is_recording: Callable[[], bool] = lambda: False) -> None:
        """Starts listening on `address`, a [HOST:]PORT, for messages to pass to `remote`.

        While `is_recording` returns true, messages that mark a time or a time span in the take are not queued. They
        are passed on at once, on the listening thread.
        """
        self.address = f"127.0.0.1:{address}" if address.isdigit() else address
        self.inbox = Inbox("OSC", self._handle, lambda key: remote.is_costly(_path(key[0])))
        self._remote = remote
        self._is_recording = is_recording
        self._commands = 0
        self._paths: Collection[str] = ()
        self._known: set[bytes] = set()
        self._socket, place = udp_socket(self.address, "--osc-in")
        try:
            self._socket.bind(place)
        except OSError as error:
            self._socket.close()
            raise KinectVizError(
                f"--osc-in cannot listen on {self.address}: {os_reason(error)}. "
                "Choose a free port, and an address of this machine."
            ) from error
        with suppress(OSError):  # the most that a system allows may be less, and is enough but for floods
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self._socket.setblocking(False)
        self.update()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kinectviz-osc-in", daemon=True)
        self._thread.start()

    def update(self) -> None:
        """Refreshes the list of OSC addresses that the message handler accepts, and then passes it the waiting
        messages.
        """
        if (paths := self._remote.paths()) is not self._paths:
            self._paths, self._known = paths, {f"{PREFIX}{path}".encode() for path in paths}
        self.inbox.serve()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._socket.close()

    def _run(self) -> None:
        # Waking for every message would take the GIL from the drawing thread thousands of times a second.
        receive = self._socket.recv
        while not self._closing.wait(_GATHER_SECONDS):
            select.select([self._socket], [], [], _IDLE_SECONDS)
            packets: list[bytes] = []
            with suppress(BlockingIOError):
                for _ in range(_MOST_IN_A_TURN):
                    packets.append(receive(_LARGEST_DATAGRAM))
            self._sort(packets)

    def _sort(self, packets: list[bytes]) -> None:
        """Queues the OSC messages in these packets by address, and counts the bad and unknown ones.

        It must stay fast, because it is the only work that is done for every message of a flood.
        """
        known, inbox = self._known, self.inbox
        by_address: dict[bytes, list[bytes]] = {}
        unknown: list[bytes] = []
        bad = 0
        is_recording = self._is_recording()
        for packet in _unbundled(packets, inbox):
            address = packet.partition(b"\0")[0]
            if len(packet) > MAX_MESSAGE_BYTES or address[:1] != b"/":
                bad += 1
            elif is_recording and _MARK.match(packet):
                inbox.serve_at_once((address, 0), packet)
            elif address in known or (
                address.startswith(_PARAM) and len(unknown) + len(by_address) < _ROOM_FOR_UNKNOWN
            ):
                by_address[address] = same = by_address.pop(address, [])
                same.append(packet)
            else:
                unknown.append(address)
        for address, same in by_address.items():
            if address.startswith(_COMMAND):
                inbox.count("skipped", max(len(same) - _COMMANDS_IN_A_ROW, 0))
                for packet in same[-_COMMANDS_IN_A_ROW:]:
                    self._commands += 1
                    inbox.put((address, self._commands % _COMMANDS_IN_A_ROW), [packet])
            else:  # an unknown parameter's effect may be on its way
                inbox.put((address, 0), same, MAX_ADDRESSES if address in known else _ROOM_FOR_UNKNOWN)
        inbox.count("bad", bad)
        inbox.count("unknown", len(unknown))
        if bad:
            inbox.report(None, lambda: f"a packet was not OSC, or a message over {MAX_MESSAGE_BYTES} bytes.")
        if inbox.may_report:
            for address in unknown:
                inbox.report(address, partial(self._advice, address))

    def _advice(self, address: bytes) -> str:
        """Returns the warning for an unknown address, with the nearest known address if there is one."""
        nearest = suggestion(_path(address)[:80], self._paths).replace("'", f"'{PREFIX}", 1)
        advice = nearest if nearest.startswith("Did") else f"Addresses are as in {PREFIX}dim."
        return f"there is no address {address[:80].decode(errors='replace')}. {advice}"

    def _handle(self, key: tuple[bytes, int], packet: bytes) -> None:
        path = _path(key[0])
        if (values := _values_in(packet)) is None:
            raise KinectVizError(f"{PREFIX}{path} is cut short, or holds other than numbers and text.")
        # 32 bits hold about seven digits, and the rest could put 0.1 outside a range that ends there.
        self._remote.handle_message(
            path, [float(f"{each:.7g}") if isinstance(each, float) else each for each in values]
        )


def _values_in(packet: bytes) -> list[Any] | None:
    """Returns a message's arguments, or None if it is damaged or has types that no setting takes."""
    if not (match := _TYPES.match(packet)):
        return None
    try:
        values: list[Any] = OscMessage(packet).params
    except (ParseError, UnicodeError):
        return None
    tags = (match[1] or b"").decode()
    if len(tags) != len(values):
        return None
    if tags == "r":
        return [level / 255 for level in values[0].to_bytes(4)[:3]]
    # The library reads a float that is not there as 0. Some senders do leave off a float's final zeros.
    texts = [
        packet.partition(b"\0")[0],
        f",{tags}".encode(),
        *(each.encode() for each in values if type(each) is str),
    ]
    length = sum(len(text) // 4 * 4 + 4 for text in texts) + sum(_NUMBER_BYTES.get(tag, 0) for tag in tags)
    return values if "f" not in tags or len(packet) > length - 4 else None


def _path(address: bytes) -> str:
    """Returns an OSC address as text, without its /kinectviz/."""
    return address.decode(errors="replace").removeprefix(PREFIX)


def _unbundled(packets: list[bytes], inbox: Inbox) -> Iterator[bytes]:
    """Yields the messages in these packets and their bundles, in order. A damaged bundle is yielded whole."""
    stack = packets[::-1]
    for _ in range(4 * _MOST_IN_A_TURN):
        if not stack:
            return
        packet = stack.pop()
        if packet[:1] == b"#" and packet.startswith(_BUNDLE) and (elements := _elements(packet)) is not None:
            stack += reversed(elements)
        else:
            yield packet
    inbox.count("skipped", len(stack))


def _elements(bundle: bytes) -> list[bytes] | None:
    """Returns a bundle's elements, or None if the bundle is damaged. Its time is ignored."""
    elements = []
    at = _BUNDLE_HEADER
    while at < len(bundle):
        size = int.from_bytes(bundle[at : at + 4])
        elements.append(bundle[at + 4 : at + 4 + size])
        at += 4 + size
        if not size:
            return None
    return elements if at == len(bundle) else None
