"""The process of the server's gate, which takes each connection, checks its key, and relays it to Zenoh."""

import asyncio
import json
import os
import socket
import sys
import threading
from contextlib import ExitStack, closing, suppress

from kinectviz.model.errors import KinectVizError
from kinectviz.network.keys import Key
from kinectviz.util.os_errors import os_reason
from kinectviz.util.subprocesses import DATA, READY, say, serve

KEY_VARIABLE = "KINECTVIZ_GATE_KEY"
"""The environment variable that carries the key here. An argument would show in every user's process list."""
MAX_HANDSHAKES = 128
"""The most handshakes at once. With one more the oldest is dropped, so silent connections keep nobody out."""

_HANDSHAKE_SECONDS = 5.0
_CHUNK_BYTES = 2**18
_BACKLOG = 1024


class _Relay:
    """Accepts TLS connections, and forwards the traffic of each client that has the server's key to Zenoh's port on
    loopback.
    """

    def __init__(self, key: Key, inner_port: int) -> None:
        self._as_server, self._as_client = key.tls_context(is_server=True), key.tls_context(is_server=False)
        self._inner_port = inner_port
        self._tasks: set[asyncio.Task[None]] = set()
        self._shaking_hands: dict[socket.socket, asyncio.Task[None]] = {}

    async def run(self, listener: socket.socket) -> None:
        """Accepts connections for as long as the process lives."""
        loop = asyncio.get_running_loop()
        while True:
            try:
                connection, (host, *_) = await loop.sock_accept(listener)
            except OSError:  # the other end has gone again, or handles are short for a while
                await asyncio.sleep(0.01)
                continue
            if len(self._shaking_hands) >= MAX_HANDSHAKES:
                self._shaking_hands.pop(next(iter(self._shaking_hands))).cancel()
            self._shaking_hands[connection] = task = loop.create_task(self._admit(connection, host))
            self._tasks.add(task)  # the loop itself holds tasks only weakly
            task.add_done_callback(self._tasks.discard)
            await asyncio.sleep(0)  # in a flood, accepting never has to wait, and nothing else would run

    async def _admit(self, connection: socket.socket, host: str) -> None:
        """Checks one connection's key, then copies its bytes both ways until either end closes."""
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_CHUNK_BYTES)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport, protocol = await loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader),
                connection,
                ssl=self._as_server,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS,
            )
        except OSError:
            connection.close()
            say(DATA, host.removeprefix("::ffff:"))
            return
        finally:
            self._shaking_hands.pop(connection, None)
        # Either end may go at any time. The other is then closed, and Zenoh tells the server or the client.
        with suppress(OSError), ExitStack() as ends:
            writer = ends.enter_context(closing(asyncio.StreamWriter(transport, protocol, reader, loop)))
            inner_reader, inner_writer = await asyncio.open_connection(
                "127.0.0.1", self._inner_port, ssl=self._as_client, limit=_CHUNK_BYTES
            )
            ends.callback(inner_writer.close)
            copies = [loop.create_task(_copy(*way)) for way in ((reader, inner_writer), (inner_reader, writer))]
            await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
            for copy in copies:
                copy.cancel()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()


def _end_with_the_server() -> None:
    """Ends this process when its standard input closes, which happens however the server ends."""
    sys.stdin.buffer.read()
    os._exit(0)


def _main(host: str, port: str, inner_port: str) -> None:
    try:
        relay = _Relay(Key(*json.loads(os.environ[KEY_VARIABLE])), int(inner_port))
        family, *_, place = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(place, family=family, backlog=_BACKLOG, dualstack_ipv6=place[0] == "::")
    except (OSError, ValueError) as error:
        raise KinectVizError(os_reason(error) if isinstance(error, OSError) else error) from error
    listener.setblocking(False)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    say(READY, f"listening on {host}:{port}")
    asyncio.run(relay.run(listener))


if __name__ == "__main__":
    serve(_main)
