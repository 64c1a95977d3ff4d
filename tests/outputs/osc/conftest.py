import socket
import threading
import time
from contextlib import contextmanager

import pytest
from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer
from pythonosc.udp_client import SimpleUDPClient


class Receiver:
    """A real OSC server on loopback."""

    def __init__(self):
        self.messages, self.times = [], []
        self._flushed = threading.Event()
        dispatcher = Dispatcher()
        dispatcher.set_default_handler(self._hear)
        self.server = BlockingOSCUDPServer(("127.0.0.1", 0), dispatcher)
        self.server.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        self.port = self.server.server_address[1]
        self.address = f"127.0.0.1:{self.port}"

    def _hear(self, address, *arguments):
        if address == "/flush":
            self._flushed.set()
        else:
            self.times.append(time.perf_counter())
            self.messages.append((address, arguments))

    def received(self):
        """All that has been sent so far."""
        self._flushed.clear()
        with SimpleUDPClient("127.0.0.1", self.port) as client:
            client.send_message("/flush", [])
        assert self._flushed.wait(30)
        return self.messages

    def values(self, address):
        return [arguments for heard, arguments in self.received() if heard == address]


@contextmanager
def serving(receiver):
    """Runs a receiver's OSC server on a thread for the length of the block."""
    thread = threading.Thread(target=receiver.server.serve_forever, args=(0.02,))
    thread.start()
    try:
        yield receiver
    finally:
        receiver.server.shutdown()
        thread.join()
        receiver.server.server_close()


@pytest.fixture
def receiver():
    with serving(Receiver()) as made:
        yield made
