"""The messages that a server and its clients exchange over Zenoh. docs/rigs.md describes the protocol."""

import json
import struct
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Self

from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.formats.json_values import MISSHAPEN
from kinectviz.formats.mcap.manifest import assumed_in
from kinectviz.formats.mcap.messages import decode_calibration, decode_frame, encode_calibration, encode_frame
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import DepthCameraFrame, Frame, Stream

VERSION = 1
ASK = "kinectviz/ask"
FRAMES = "kinectviz/frames/{client}"
LARGEST_MESSAGE = 2**28
"""The most bytes in a message that a client accepts from a server."""
LARGEST_TALK = 2**16
"""The most bytes in a message that a server accepts from a client, and in a source's description."""
CALIBRATION = "calibration"
"""The kind of the packet that carries a calibration. A frame's packet has its stream's name as its kind."""
END = "end"
"""The kind of the packet that says that the source has ended."""

_HEAD = struct.Struct("<16s Q q q")
_MOST_NS = 2**62


class WireError(KinectVizError):
    """The other end sent something invalid. The message is a clause, for the caller to put into a sentence."""


@dataclass(frozen=True)
class _JsonMessage:
    """The base of requests and answers, which travel as JSON with the protocol's version."""

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self) | {"version": VERSION}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Returns the message that these bytes hold. Raises WireError if any field is missing or invalid."""
        try:
            table = {"assumed": "{}"} | json.loads(data[:LARGEST_TALK])
            if table["version"] != VERSION:
                raise WireError("the other end is another version of kinectviz. Install the same on both")
            values = {field.name: table[field.name] for field in fields(cls)}
        except MISSHAPEN as error:
            raise WireError("the other end is not kinectviz") from error
        for field in fields(cls):
            value = values[field.name]
            is_wild = (
                abs(value) > _MOST_NS if type(value) is int else type(value) is str and not value.isprintable()
            )
            if type(value) is not field.type or is_wild:
                raise WireError(f"the other end sent a {field.name} that cannot be")
        return cls(**values)


@dataclass(frozen=True)
class Request(_JsonMessage):
    """The message that a client sends to the server many times a second. It names the streams that the client wants
    and the last packet that it has received. The server sends frames only while these keep coming.
    """

    client: str
    streams: str
    """The names of the streams that the client wants, separated by commas."""
    received: int
    """The number of the last packet that the client has received."""
    round_trip_ns: int


@dataclass(frozen=True)
class Answer(_JsonMessage):
    """The server's reply to a client's request: the server's time, a description of its source, and proof that it
    holds the shared TLS key.
    """

    now_ns: int
    streams: str
    status: str
    simulated: bool
    bodies_from: str
    proof: str
    knows_client: bool
    """False if the server has given this client up, which must then start anew."""
    assumed: str = "{}"
    """What was assumed about the source, from `assumed_to_text`. An answer may leave it out."""


def assumed_to_text(assumed: Mapping[str, str]) -> str:
    """Returns the values that were guessed about a source, such as its lens, as JSON text for the server's reply.
    Entries are dropped from the end until the text fits in a message.
    """
    kept = dict(assumed)
    while len(text := json.dumps(kept)) > LARGEST_TALK // 4:
        kept.popitem()
    return text


def assumed_from_text(text: str) -> dict[str, str]:
    """Parses the server's JSON text of what was guessed about its source. Returns a dict from each subject, such as
    "lens", to a sentence on the guess. Raises WireError if the text is invalid.
    """
    try:
        return assumed_in({"assumed": json.loads(text)})
    except (KinectVizError, *MISSHAPEN) as error:
        raise WireError("the other end sent assumptions that cannot be") from error


def streams_in(text: str) -> frozenset[Stream]:
    """Returns the streams named in a comma-separated list. Unknown names are ignored."""
    return frozenset(stream for stream in Stream if stream in text.split(","))


@dataclass(frozen=True)
class Packet:
    """One message from the server to a client: an encoded frame, a calibration, or the end of the source."""

    kind: str
    data: bytes = b""
    time_ns: int = 0
    arrival_ns: int = 0

    @classmethod
    def of_frame(cls, frame: Frame, jpeg_encoder: JpegEncoder) -> "Packet":
        return cls(frame.stream, encode_frame(frame, jpeg_encoder), frame.time_ns, frame.arrival_ns)

    @classmethod
    def of_calibration(cls, calibration: Calibration) -> "Packet":
        return cls(CALIBRATION, encode_calibration(calibration))

    @classmethod
    def from_bytes(cls, message: bytes) -> tuple[int, "Packet"]:
        """Parses a message from the server into (sequence number, packet). Raises WireError if it is invalid."""
        if len(message) < _HEAD.size:
            raise WireError("a message is cut short")
        kind, number, time_ns, arrival_ns = _HEAD.unpack_from(message)
        if max(number, abs(time_ns), abs(arrival_ns)) > _MOST_NS:
            raise WireError("a message has a time that cannot be")
        return number, cls(kind.rstrip(b"\0").decode("latin-1"), message[_HEAD.size :], time_ns, arrival_ns)

    def to_bytes(self, number: int) -> bytes:
        """Serializes the packet for sending. `number` is its sequence number, which is counted separately for each
        client.
        """
        return _HEAD.pack(self.kind.encode(), number, self.time_ns, self.arrival_ns) + self.data

    def calibration(self) -> Calibration:
        """Decodes and returns the calibration in this packet, whose kind must be CALIBRATION."""
        return decode_calibration(self.data, "a message")

    def frame(self, calibration: Calibration, arrival_ns: int) -> Frame:
        """Returns the frame that the packet holds. Raises WireError if it does not fit the calibration."""
        if self.kind not in list(Stream):
            raise WireError("a message is of no known kind")
        frame = decode_frame(Stream(self.kind), self.time_ns, arrival_ns, self.data)
        if isinstance(frame, DepthCameraFrame) and frame.size != (
            calibration.depth.width,
            calibration.depth.height,
        ):
            raise WireError(f"a {self.kind} frame is not of its calibration's size")
        return frame
