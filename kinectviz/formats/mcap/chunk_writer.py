"""Writes messages to an MCAP file in chunks, so that everything flushed is readable even if it is never closed."""

from collections import Counter, defaultdict
from typing import BinaryIO, NamedTuple

import numpy as np
from mcap.writer import LIBRARY_IDENTIFIER, CompressionType, Writer

from kinectviz.formats.mcap.layout import (
    CALIBRATION,
    INDEX_MEDIA_TYPE,
    INDEX_NAME,
    INDEX_ROW,
    KINDS,
    MANIFEST,
    MAX_CHUNK_BYTES,
    TOPICS,
    channel_of,
)
from kinectviz.formats.mcap.manifest import Manifest, encode_manifest
from kinectviz.formats.mcap.messages import JSON_SCHEMA, SCHEMAS, encode_calibration
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.util.disks import sync

_CHUNK_BYTES = 2**19
_CHUNK_NS = SECOND // 4

ROS_CHANNEL = {"offered_qos_profiles": ""}
"""The metadata of every channel. MCAP's ros2 profile requires this key."""


class Message(NamedTuple):
    """One encoded message to write, with its sensor time and its time of arrival."""

    time_ns: int
    arrival_ns: int
    data: bytes


class ChunkWriter:
    """Writes a recording to an open MCAP file: its frames, its calibrations, an index, and the manifest that
    describes its origin and sensors.

    Each chunk holds one channel, so that bodies can be read without the images. Only one thread at a time may use a
    writer.
    """

    def __init__(self, file: BinaryIO, manifest: Manifest) -> None:
        self.manifest = manifest
        """The take's manifest. Replace it to have it written again at the next flush."""
        self.has_frames = False
        """Whether any frame has reached the file."""
        self._file = file
        self._mcap = Writer(file, chunk_size=2 * MAX_CHUNK_BYTES, compression=CompressionType.NONE)
        self._pending: dict[int, list[Message]] = defaultdict(list)
        self._index = bytearray()
        self._counts: Counter[int] = Counter()
        self._schema_ids: dict[str, int] = {}
        self._declared = 0
        self._ids: dict[int, int] = {}
        """The id in the file of each declared channel. They differ only from the first channel of hands onward."""
        self._calibrations: dict[int, Message] = {}
        self._written_manifest: Manifest | None = None
        self._newest_ns = 0
        self._repeat_at = 0

    def set_calibration(self, sensor: int, calibration: Calibration, since_ns: int) -> None:
        """Writes a sensor's calibration, which applies from `since_ns`.

        Call it before the first frame it applies to.
        """
        self._newest_ns = max(self._newest_ns, since_ns) if self._declared else since_ns
        channel = channel_of(CALIBRATION, sensor)
        self._declare_channels()
        if channel in self._calibrations:
            self._write_chunk(channel, [self._calibrations[channel]])
        self._calibrations[channel] = Message(since_ns, since_ns, encode_calibration(calibration))
        self._write_chunk(channel, [self._calibrations[channel]])
        self._repeat_at = 0

    def add(self, channel: int, message: Message) -> None:
        """Queues a frame's message on its channel. The channel's queued messages are written as one chunk once they
        reach half a megabyte or span a quarter of a second.
        """
        self._newest_ns = max(self._newest_ns, message.time_ns)
        pending = self._pending[channel]
        pending.append(message)
        is_long = message.time_ns - pending[0].time_ns >= _CHUNK_NS
        if is_long or sum(len(each.data) for each in pending) >= _CHUNK_BYTES:
            self._write_frames(channel)
            self._repeat_if_due()

    def flush(self) -> None:
        """Hands all queued messages to the operating system, where they outlive this process."""
        if self._pending:
            self._write_pending()
            self._repeat_if_due()
        if self._written_manifest not in (None, self.manifest):
            self._write_manifest(self._written_manifest)

    def finish(self) -> None:
        """Writes the remaining messages, the index and MCAP's summary, and syncs the file to disk."""
        self._declare_channels()
        self._write_pending()
        self._repeat_essentials()
        own_offset = self._file.tell().to_bytes(8, "little")
        self._mcap.add_attachment(0, 0, INDEX_NAME, INDEX_MEDIA_TYPE, bytes(self._index) + own_offset)
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        sync(self._file.fileno())

    def _declare_channels(self) -> None:
        """Declares the MCAP channels of any sensors that were added to the manifest since the last call.

        The mcap library numbers channels in the order in which they are declared, so they are declared in the order
        that makes its ids match those from `channel_of`.
        """
        sensors = range(self._declared, 1 + len(self.manifest.others))
        if not sensors:
            return
        if not self._declared:
            self._mcap.start(profile="ros2", library=f"kinectviz, {LIBRARY_IDENTIFIER}")
            self._declare(MANIFEST, *JSON_SCHEMA)
        for sensor in sensors:
            for kind in KINDS:
                self._declare(channel_of(kind, sensor), *SCHEMAS.get(kind, JSON_SCHEMA))
        self._declared = sensors.stop
        self._write_manifest()

    def _declare(self, channel: int, schema: str, definition: str) -> None:
        if schema not in self._schema_ids:
            self._schema_ids[schema] = self._mcap.register_schema(schema, "ros2msg", definition.encode())
        self._ids[channel] = self._mcap.register_channel(
            TOPICS[channel], "cdr", self._schema_ids[schema], ROS_CHANNEL
        )

    def _write_pending(self) -> None:
        for channel in sorted(self._pending):
            self._write_frames(channel)

    def _write_frames(self, channel: int) -> None:
        if channel not in self._ids:  # only a channel of hands is not declared with its sensor
            self._declare(channel, *SCHEMAS[Stream.HANDS])
        self._write_chunk(channel, self._pending.pop(channel))
        self.has_frames = True

    def _repeat_if_due(self) -> None:
        """Writes the calibrations and manifest again each time that the file has doubled in size.

        The copies then lie far apart, so that damage spares one, and they cost next to nothing.
        """
        if self._file.tell() >= self._repeat_at:
            self._repeat_essentials()
            self._repeat_at = 2 * self._file.tell()

    def _repeat_essentials(self) -> None:
        """Writes another copy of each calibration and of the manifest, without which no frame can be used."""
        for channel, calibration in self._calibrations.items():
            self._write_chunk(channel, [calibration])
        self._write_manifest()

    def _write_manifest(self, previous: Manifest | None = None) -> None:
        data = encode_manifest(self.manifest, previous)
        self._write_chunk(MANIFEST, [Message(self._newest_ns, self._newest_ns, data)])
        self._written_manifest = self.manifest

    def _write_chunk(self, channel: int, messages: list[Message]) -> None:
        """Writes the messages as one chunk, and adds them to the index."""
        if len(messages[-1].data) > MAX_CHUNK_BYTES - 2 * _CHUNK_BYTES:
            raise KinectVizError(f"A message on {TOPICS[channel]} is over the limit of {MAX_CHUNK_BYTES >> 20} MB.")
        offset = self._file.tell()
        for time_ns, arrival_ns, data in messages:
            self._counts[channel] += 1
            self._mcap.add_message(
                self._ids[channel], time_ns % 2**64, data, arrival_ns % 2**64, self._counts[channel] % 2**32
            )
        self._mcap.flush()  # type: ignore[no-untyped-call]
        rows = [(message.time_ns, offset, number, channel) for number, message in enumerate(messages)]
        self._index += np.array(rows, INDEX_ROW).tobytes()
