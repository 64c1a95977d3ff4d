"""Checks each client's key before Zenoh hears of the client, and reports those that are refused.

Zenoh stops accepting for 0.1 s after each handshake that fails, and tells nobody. A few clients that retry with a
revoked key would so keep out all others. Zenoh therefore listens on loopback, behind a process that takes the
connections. That inner link asks for the key too, so other users of this machine get no further there.
"""

import json
import logging
import time
from collections import Counter
from dataclasses import astuple

from kinectviz.model.errors import KinectVizError
from kinectviz.network import gate_process
from kinectviz.network.keys import Key
from kinectviz.network.links import Address, LinkError
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

MAX_NAMED_HOSTS = 64
SUMMARY_SECONDS = 60.0


class Gate:
    """Starts and owns the helper process that checks each connecting client for the server's TLS key. The process
    relays the clients that have it to the server's Zenoh session, at the loopback address `inner`.
    """

    def __init__(self, address: Address, key: Key, inner: Address) -> None:
        """Listens on the address. Raises LinkError if it cannot."""
        self._refusals = Refusals()
        self._helper = Subprocess(
            f"Listening on {address}",
            gate_process.__name__,
            *(address.host, address.port, inner.port),
            on_data=self._refusals.add,
            env={gate_process.KEY_VARIABLE: json.dumps(astuple(key))},
        )
        try:
            self._helper.wait_ready()
        except BaseException as error:
            self._helper.close()
            if isinstance(error, KinectVizError):
                raise LinkError(str(error).rstrip(".")) from None
            raise

    def report(self) -> None:
        """Logs a warning if the helper process that checks clients' TLS keys has ended. That process is restarted
        automatically.
        """
        self._helper.report()

    def close(self) -> None:
        self._helper.close()
        self._refusals.summarize()


class Refusals:
    """Reports refused clients. It names each machine once and then counts, so that retries cannot flood the log."""

    def __init__(self) -> None:
        self._named: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._summarized_at = time.perf_counter()

    def add(self, host: str) -> None:
        """Notes that a client at this host was refused."""
        if host not in self._named and len(self._named) < MAX_NAMED_HOSTS:
            self._named.add(host)
            log.warning(
                "A client at %s was refused, as it did not show this server's key. "
                "If it should watch, give it the same file as --key.",
                host,
            )
            return
        if not self._counts:
            self._summarized_at = time.perf_counter()
        self._counts[host if host in self._named else "other machines"] += 1
        if time.perf_counter() - self._summarized_at >= SUMMARY_SECONDS:
            self.summarize()

    def summarize(self) -> None:
        """Logs how many clients were refused since the last summary, if any were."""
        counts, self._counts = self._counts, Counter()
        if counts:
            listed = ", ".join(f"{count} from {host}" for host, count in counts.most_common())
            log.warning("More connections without this server's key were refused: %s.", listed)
