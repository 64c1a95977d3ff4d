"""Tells which addresses and paths are on this machine, and makes UDP sockets for the addresses that users type."""

import re
import socket
from ipaddress import ip_address
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import os_reason

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\]\s]+)\]|(?P<host>[^:\s\[\]/\x00]+)):(?P<port>[0-9]{1,5})")
_NETWORK_PATH = re.compile(r"(?i)[/\\]{2}|[/\\]\?\?[/\\]|/(net|network)/")


def is_loopback(host: str) -> bool:
    """Returns whether a host is this machine, judged by its text with no lookup. An IPv6 address is in brackets."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_network_path(path: str) -> bool:
    """Returns whether a path names another machine, as a UNC path or an automounted one does.

    Windows hands that machine the user's login as soon as anything looks at such a path.
    """
    return _NETWORK_PATH.match(path) is not None


def split_address(address: str, flag: str) -> tuple[str, int]:
    """Returns the (host, port) of a HOST:PORT address. `flag` is the option that it came from, which errors
    name.
    """
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < int(match["port"]) < 65536:
        raise KinectVizError(
            f"{flag} must be HOST:PORT with a port from 1 to 65535, as in 127.0.0.1:12345, not '{address}'."
        )
    return match["host"] or match["ipv6"], int(match["port"])


def udp_socket(address: str, flag: str) -> tuple[socket.socket, Any]:
    """Returns a UDP socket for a HOST:PORT address, and the address in the form that the socket takes.

    `flag` is the option that the address came from, which errors name.
    """
    host, port = split_address(address, flag)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
        # Most programs use IPv4 alone, and "localhost" often names ::1 first.
        family, kind, protocol, _, place = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.socket(family, kind, protocol), place
    except (OSError, UnicodeError) as error:
        reason = os_reason(error) if isinstance(error, OSError) else "it is not a valid name"
        raise KinectVizError(f"{flag} cannot reach '{host}': {reason}. Check it, or give an IP address.") from error
