"""Reads the chunks of an MCAP file that may be damaged.

The mcap library's readers cannot serve: they stop at the first damage, and believe any length.
"""

import os
import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from mcap.opcode import Opcode

from kinectviz.formats.mcap.image_codec import decompress
from kinectviz.formats.mcap.layout import MAX_CHUNK_BYTES
from kinectviz.formats.recording import read_bytes

RECORD_HEAD = struct.Struct("<BQ")

_CHUNK_HEAD = struct.Struct("<BQ 16x QII")
_MESSAGE_HEAD = struct.Struct("<HIqq")
_CHANNEL_HEAD = struct.Struct("<H 2x I")
_CHUNK_START = re.compile(rb"\x06....\0{4}.{20}\0{4}....(?:\0{4}....\0{4}|\x04\0{3}zstd|\x03\0{3}lz4)", re.DOTALL)
_PLAIN_HEAD_BYTES = _CHUNK_HEAD.size + 8
_SEARCH_BYTES = 2**16


class DamageError(Exception):
    """Part of an MCAP file is damaged. The message is a clause that says what is wrong."""


class CutShortError(DamageError):
    """The file ends before a record does, as it will if its recording was interrupted."""

    def __init__(self) -> None:
        super().__init__("the file ends too soon")


class StoredMessage(NamedTuple):
    """One message as it was read from a chunk, with its data still encoded."""

    channel: int
    sequence: int
    time_ns: int
    arrival_ns: int
    data: memoryview


class Chunk(NamedTuple):
    """The contents of one chunk, and the offset in the file at which it ends."""

    messages: list[StoredMessage]
    topics: dict[int, str]
    """The topic of each channel that the chunk declares."""
    end: int


def read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    """Returns exactly `length` bytes at `offset`, or raises DamageError if they are not all in the file."""
    if not 0 <= offset <= offset + length <= os.fstat(file.fileno()).st_size:
        raise CutShortError
    return read_bytes(file, offset, length)


def read_chunk(file: BinaryIO, offset: int) -> Chunk:
    """Returns the chunk that starts at `offset`. Raises DamageError if it is malformed or fails its checksum."""
    try:
        opcode, length, size, checksum, name_length = _CHUNK_HEAD.unpack(read_at(file, offset, _CHUNK_HEAD.size))
        if opcode != Opcode.CHUNK or name_length > 4 or max(length, size) > MAX_CHUNK_BYTES:
            raise DamageError("its chunk's header is broken")
        rest = read_at(file, offset + _CHUNK_HEAD.size, name_length + 8)
        start, end = offset + _CHUNK_HEAD.size + len(rest), offset + RECORD_HEAD.size + length
        if int.from_bytes(rest[name_length:], "little") != end - start:
            raise DamageError("its chunk's header is broken")
        records = _unpack(read_at(file, start, end - start), rest[:name_length], size)
        if checksum and zlib.crc32(records) != checksum:  # ROS tools write 0 for none
            raise DamageError("its chunk's checksum does not match")
        return _parse(memoryview(records), end)
    except (ValueError, struct.error) as error:
        raise DamageError(f"its chunk is malformed: {error}") from error


def topics_in(summary: bytes) -> dict[int, str]:
    """Returns the topic of each channel that an MCAP summary section declares."""
    try:
        return _parse(memoryview(summary), 0).topics
    except (ValueError, struct.error) as error:
        raise DamageError(f"its summary is malformed: {error}") from error


def find_chunk(file: BinaryIO, offset: int) -> int | None:
    """Returns the next offset at or after `offset` that looks like the start of a chunk, or None."""
    while True:
        block = read_bytes(file, offset, _SEARCH_BYTES)
        if match := _CHUNK_START.search(block):
            return offset + match.start()
        if len(block) < _SEARCH_BYTES:
            return None
        offset += _SEARCH_BYTES - _PLAIN_HEAD_BYTES


def only_other_records(file: BinaryIO, offset: int, next_chunk: int) -> bool:
    """Returns whether the bytes from `offset` to `next_chunk` are complete records, none of which is a chunk.

    A chunk that has lost its opcode is recognized by its shape.
    """
    while offset < next_chunk:
        opcode, length, size, *_ = _CHUNK_HEAD.unpack(read_at(file, offset, _CHUNK_HEAD.size))
        has_chunks_shape = RECORD_HEAD.size + length == _PLAIN_HEAD_BYTES + size
        if opcode in (0, Opcode.CHUNK) or has_chunks_shape:
            return False
        offset += RECORD_HEAD.size + length
    return offset == next_chunk


def _unpack(data: bytes, compression: bytes, size: int) -> bytes:
    """Returns a chunk's records, decompressed.

    We do not compress chunks, but MCAP's tools do when they rewrite one.
    """
    if compression not in (b"", b"zstd"):
        raise DamageError(f"its chunk is compressed with {compression.decode('latin-1')!r}, not with zstd")
    return decompress(data, size) if compression else data


def _parse(records: memoryview, end: int) -> Chunk:
    """Returns a `Chunk` with the messages and channel declarations among these consecutive MCAP records. `end` is
    stored in it as the file offset at which the chunk ends.
    """
    chunk = Chunk([], {}, end)
    for opcode, record in _split(records):
        if opcode == Opcode.MESSAGE:
            channel, sequence, time_ns, arrival_ns = _MESSAGE_HEAD.unpack_from(record)
            data = record[_MESSAGE_HEAD.size :]
            chunk.messages.append(StoredMessage(channel, sequence, time_ns, arrival_ns, data))
        elif opcode == Opcode.CHANNEL:
            channel, length = _CHANNEL_HEAD.unpack_from(record)
            chunk.topics[channel] = str(record[_CHANNEL_HEAD.size :][:length], "utf-8")
    return chunk


def _split(records: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Yields (opcode, content) for each of these consecutive MCAP records."""
    while records:
        opcode, length = RECORD_HEAD.unpack_from(records)
        if not opcode or RECORD_HEAD.size + length > len(records):
            raise ValueError("a record does not fit in it")
        yield opcode, records[RECORD_HEAD.size : RECORD_HEAD.size + length]
        records = records[RECORD_HEAD.size + length :]
