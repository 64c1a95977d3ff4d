"""Finds where each message of a take lies: from the take's index, or failing that by scanning its chunks."""

import os
import struct
import zlib
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from numpy.typing import NDArray

from kinectviz.formats.mcap.chunks import (
    RECORD_HEAD,
    Chunk,
    CutShortError,
    DamageError,
    find_chunk,
    only_other_records,
    read_at,
    read_chunk,
    topics_in,
)
from kinectviz.formats.mcap.layout import INDEX_MEDIA_TYPE, INDEX_NAME, INDEX_ROW, MANIFEST, MAX_CHUNK_BYTES, TOPICS
from kinectviz.util.progress import BYTES, Progress

Rows = NDArray[np.void]

_FOOTER = struct.Struct("<B 8x Q 8x I 8s")
_UNCHECKED_BYTES = 4 + len(MCAP0_MAGIC)
_INDEX_TAIL = struct.Struct("<QI")
_DATA_END_BYTES = RECORD_HEAD.size + 4
_ATTACHMENT_HEAD_BYTES = 8 + 8 + 4 + len(INDEX_NAME) + 4 + len(INDEX_MEDIA_TYPE) + 8
_OUR_CHANNELS = {topic: channel for channel, topic in TOPICS.items()}
_MANIFEST_WITHIN_BYTES = 2**28
"""How far a scan looks for a manifest, before it concludes that the file is another program's."""


def read_index(file: BinaryIO) -> Rows | None:
    """Returns a recording's index, which has a row for each message with its time, its place in the file and its
    channel.

    Returns None if the recording was never closed, or if its index is damaged or was moved by a tool that rewrote
    the file.
    """
    try:
        end = _read_footer(file)[0] - _DATA_END_BYTES
        start, checksum = _INDEX_TAIL.unpack(read_at(file, end - _INDEX_TAIL.size, _INDEX_TAIL.size))
        length = end - start - RECORD_HEAD.size
        if RECORD_HEAD.unpack(read_at(file, start, RECORD_HEAD.size)) != (Opcode.ATTACHMENT, length):
            return None
        attachment = memoryview(read_at(file, start + RECORD_HEAD.size, length))
    except DamageError:
        return None
    rows = attachment[_ATTACHMENT_HEAD_BYTES : -_INDEX_TAIL.size]
    if zlib.crc32(attachment[:-4]) != checksum or len(rows) % INDEX_ROW.itemsize:
        return None
    return np.frombuffer(rows, INDEX_ROW)


def read_topics(file: BinaryIO) -> dict[int, str]:
    """Returns each channel's topic from the summary of a closed file, or nothing if that is missing or damaged."""
    try:
        start, checksum = _read_footer(file)
        if not start or _size_of(file) - start > MAX_CHUNK_BYTES:
            return {}
        summary = read_at(file, start, _size_of(file) - _UNCHECKED_BYTES - start)
        is_valid = checksum in (0, zlib.crc32(summary))
        return topics_in(summary[: _UNCHECKED_BYTES - _FOOTER.size]) if is_valid else {}
    except DamageError:
        return {}


@dataclass
class ChunkScan:
    """Rebuilds a recording's message index by searching its MCAP file for intact chunks. Call `run`, then read
    `rows`.
    """

    topics: dict[int, str]
    damage: list[tuple[int, str]] = field(default_factory=list)
    """The offsets at which something had to be skipped, and why."""
    has_manifest: bool = False
    _rows: bytearray = field(default_factory=bytearray)

    @property
    def rows(self) -> Rows:
        return np.frombuffer(self._rows, INDEX_ROW)

    def run(self, file: BinaryIO, name: str) -> None:
        """Scans the whole file, and notes in `damage` what it had to skip. `name` labels its progress."""
        intact_until = search_from = len(MCAP0_MAGIC)
        first_error: DamageError | None = None
        with Progress(f"Scanning {name}", _size_of(file), BYTES) as progress:
            while (offset := find_chunk(file, search_from)) is not None:
                progress.advance_to(offset)
                if offset > _MANIFEST_WITHIN_BYTES and not self.has_manifest:
                    return
                try:
                    chunk = read_chunk(file, offset)
                except DamageError as error:
                    first_error = first_error or error.with_traceback(None)  # which would keep its data
                    search_from = offset + 1
                    continue
                if first_error or not only_other_records(file, intact_until, offset):
                    self.damage.append((intact_until, str(first_error or "no chunk can be made out there")))
                self._add(chunk, offset)
                intact_until = search_from = chunk.end
                first_error = None
        if first_error and not isinstance(first_error, CutShortError):
            self.damage.append((intact_until, str(first_error)))

    def _add(self, chunk: Chunk, offset: int) -> None:
        """Adds an index row for each of the chunk's messages that is on one of our topics."""
        self.topics |= chunk.topics
        rows = [
            (message.time_ns, offset, number, channel)
            for number, message in enumerate(chunk.messages)
            if (channel := _OUR_CHANNELS.get(self.topics.get(message.channel, "")))
        ]
        self.has_manifest |= any(
            channel == MANIFEST and b"format_version" in bytes(chunk.messages[number].data)
            for _, _, number, channel in rows
        )
        self._rows += np.array(rows, INDEX_ROW).tobytes()


def _read_footer(file: BinaryIO) -> tuple[int, int]:
    """Returns the offset and the checksum of the summary section, from the file's footer."""
    opcode, start, checksum, magic = _FOOTER.unpack(read_at(file, _size_of(file) - _FOOTER.size, _FOOTER.size))
    if (opcode, magic) != (Opcode.FOOTER, MCAP0_MAGIC):
        raise CutShortError
    return start, checksum


def _size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size
