"""Opens Zenoh sessions that listen on one address or connect to one, and never search the network."""

import json
import logging
import re
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.network.keys import Key
from kinectviz.util.addresses import is_loopback
from kinectviz.util.extras import import_extra

log = logging.getLogger(__name__)

_CLOSE_SECONDS = 0.5
_ADDRESS = re.compile(r"(?:([A-Za-z0-9._-]{1,253}|\[[0-9A-Fa-f:.]{2,45}\]):)?([0-9]{1,5})")
_PORT_TRIES = 3
_LEASE_MS = 3000
"""How long a peer may stay silent before its link counts as lost."""
_CONNECT_MS = 1500
"""How long an attempt to connect may take."""


class LinkError(KinectVizError):
    """A Zenoh network session could not be opened, or has failed. The message is only the reason, for the caller to
    put into a sentence.
    """


@dataclass(frozen=True)
class Address:
    """A host and a TCP port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Returns the address that `[HOST:]PORT` names. A bare port means loopback."""
        if not (found := _ADDRESS.fullmatch(text)) or not 0 < int(found[2]) < 2**16:
            raise KinectVizError(f"{text!r} is no address. Give HOST:PORT, as in stage-pc:7447, or only the port.")
        return cls(found[1] or "127.0.0.1", int(found[2]))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


def listen(address: Address, key: Key | None, largest_message: int) -> Any:
    """Returns a Zenoh session that listens on the address, over TLS if there is a key. Raises LinkError if it
    cannot listen there.
    """
    return _open("router", "listen", address, key, largest_message)


def listen_on_loopback(key: Key, largest_message: int) -> tuple[Any, Address]:
    """Starts listening on a free loopback port, and returns (Zenoh session, its address). The port is chosen here,
    because Zenoh cannot report a port that it chose itself.
    """
    for _ in range(_PORT_TRIES):
        try:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = Address(*probe.getsockname())
                socket.create_connection((address.host, address.port), _CONNECT_MS / 1000).close()
            return listen(address, key, largest_message), address
        except (LinkError, OSError) as error:  # another program may have taken the port in between
            failure = error
    raise LinkError(str(failure)) from failure


def connect(address: Address, key: Key | None, largest_message: int) -> Any:
    """Connects to the server at the address, and returns the Zenoh session. Raises LinkError, in a second or two,
    if nobody answers.
    """
    return _open("client", "connect", address, key, largest_message)


def close(session: Any) -> None:
    """Closes a Zenoh session on a background thread, and waits only briefly for that. Zenoh takes ten seconds to
    close if the other end cannot be reached.
    """

    def run() -> None:
        try:
            session.close()
        except import_extra("zenoh", "network").ZError as error:
            log.debug("A session ended without the other end knowing: %s", error)

    closing = threading.Thread(target=run, name="kinectviz-hang-up", daemon=True)
    closing.start()
    closing.join(_CLOSE_SECONDS)


def at_once(callback: Callable[[Any], None]) -> Any:
    """Returns a Zenoh handler that runs the callback on Zenoh's own thread, so it must return promptly."""
    return import_extra("zenoh", "network").handlers.Callback(callback, indirect=False)


def _open(mode: str, role: str, address: Address, key: Key | None, largest_message: int) -> Any:
    zenoh, protocol = import_extra("zenoh", "network"), "tcp" if key is None else "tls"
    link = {"protocols": [protocol], "tx": {"lease": _LEASE_MS}, "rx": {"max_message_size": largest_message}}
    config = {
        "mode": mode,
        "listen": {"endpoints": []},
        role: {"endpoints": [f"{protocol}/{address}"], "timeout_ms": 0, "exit_on_failure": True},
        "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
        "adminspace": {"enabled": False},
        "transport": {
            "shared_memory": {"enabled": False},
            "unicast": {"open_timeout": _CONNECT_MS},
            "link": link | ({} if key is None else {"tls": key.tls_settings()}),
        },
    }
    try:
        return zenoh.open(zenoh.Config.from_json5(json.dumps(config)))
    except zenoh.ZError as error:
        reason = re.sub(r"\s+at \S+\.rs:\d+\.?", "", str(error))  # without Zenoh's own source lines
        raise LinkError(reason.rstrip(".!")) from error
