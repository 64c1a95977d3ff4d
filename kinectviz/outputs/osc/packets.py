"""Encodes OSC messages and bundles as UDP datagrams."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import OscMessageBuilder

MAX_BUNDLE_BYTES = 1400
"""The size of the largest bundle, which fits one Ethernet packet."""
_BUNDLE_HEADER_BYTES = 16
_SIZE_FIELD_BYTES = 4

Message = tuple[str, tuple[float | int | str, ...]]
"""An OSC address and its arguments."""


@dataclass(frozen=True)
class Bundle:
    """OSC messages that must reach the receiver together, in one datagram."""

    messages: tuple[Message, ...]

    @property
    def size(self) -> int:
        """The datagram's length in bytes."""
        return _BUNDLE_HEADER_BYTES + sum(map(size_in_bundle, self.messages))


def size_in_bundle(message: Message) -> int:
    """Returns how many bytes a message adds to a bundle."""
    return _SIZE_FIELD_BYTES + _built(message).size


def datagrams(packets: Iterable[Message | Bundle], in_bundles: bool) -> Iterator[bytes]:
    """Yields the datagrams for these messages and bundles.

    A bundle is always one datagram. So is a lone message, unless `in_bundles` gathers those into bundles too.
    """
    gathered: list[OscMessage] = []
    size = _BUNDLE_HEADER_BYTES
    for packet in packets:
        if isinstance(packet, Bundle):
            yield _bundled(map(_built, packet.messages))
        elif not in_bundles:
            yield _built(packet).dgram
        else:
            message = _built(packet)
            if size + _SIZE_FIELD_BYTES + message.size > MAX_BUNDLE_BYTES:
                yield _bundled(gathered)
                gathered = []
                size = _BUNDLE_HEADER_BYTES
            gathered.append(message)
            size += _SIZE_FIELD_BYTES + message.size
    if gathered:
        yield _bundled(gathered)


def _built(message: Message) -> OscMessage:
    address, arguments = message
    builder = OscMessageBuilder(address)
    for argument in arguments:
        builder.add_arg(argument)
    return builder.build()


def _bundled(messages: Iterable[OscMessage]) -> bytes:
    bundle = OscBundleBuilder(IMMEDIATELY)
    for message in messages:
        bundle.add_content(message)
    return bundle.build().dgram
