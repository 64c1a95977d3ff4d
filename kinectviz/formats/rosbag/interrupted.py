"""Reads the bag files that a killed recorder leaves, which have no index, in place and without changing them."""

import os
import sqlite3
import struct
import zlib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from kinectviz.formats.mcap.layout import MAX_CHUNK_BYTES
from kinectviz.formats.recording import read_bytes
from kinectviz.formats.rosbag.storage import Message, Storage, unpacked
from kinectviz.formats.stamps import MAX_FRAMES
from kinectviz.model.clock import SECOND
from kinectviz.util.extras import import_extra
from kinectviz.util.progress import with_progress

_ROS1_START = b"#ROSBAG V2.0\n"
_SQLITE_START = b"SQLite format 3\0"
_ROS1_MESSAGE = b"\x02"
_ROS1_CHUNK = b"\x05"
_ROS1_CONNECTION = b"\x07"
_LONGEST_HEADER = 2**16


def open_interrupted(path: Path) -> Storage | None:
    """Opens a bag file whose recording was interrupted, and returns a `Storage` that reads its complete messages.
    Returns None if the file is not a ROS 1 bag, an MCAP file or an SQLite database.
    """
    with path.open("rb") as file:
        start = file.read(len(_SQLITE_START))
    if start.startswith(_ROS1_START):
        return _Ros1Storage(path)
    if start.startswith(MCAP0_MAGIC):
        return _McapStorage(path)
    return _SqliteStorage(path) if start == _SQLITE_START else None


class _ScannedStorage(Storage):
    """The base of storages that scan their file once, and remember where each message is so that `_load` can read
    it.
    """

    def __init__(self, path: Path) -> None:
        self._channels: dict[int, tuple[str, str]] = {}
        """The topic and message type of each channel, by the channel's number."""
        self._places: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        """The locations of the messages, by topic and then by the time at which they were stored."""
        self.types = {}
        try:
            scan = with_progress(self._scan(), f"Recovering {path.name}")
            for count, (channel, stored_ns, place) in enumerate(scan):
                if count > MAX_FRAMES:
                    raise ValueError(f"it has no index, and more than the limit of {MAX_FRAMES} messages for that")
                if channel in self._channels:
                    topic, kind = self._channels[channel]
                    self.types[topic] = kind
                    self._places[topic][stored_ns].append(place)
        except BaseException:
            self.close()
            raise

    def messages(self, topics: Collection[str], at_ns: int | None) -> Iterator[Message]:
        for topic in topics:
            places = self._places.get(topic, {})
            for stored_ns in places if at_ns is None else [at_ns]:
                for place in places.get(stored_ns, ()):
                    yield Message(topic, stored_ns, self._load(place))

    @abstractmethod
    def _scan(self) -> Iterator[tuple[int, int, Any]]:
        """Yields each complete message's channel, time and location, and fills in `_channels` on the way."""

    @abstractmethod
    def _load(self, place: Any) -> bytes:
        """Returns the bytes of the message at a location that `_scan` yielded."""


class _SqliteStorage(_ScannedStorage):
    """An interrupted ROS 2 bag in SQLite. rosbags cannot serve here: it leaves out the write-ahead log, where the
    last messages are, and refuses a file that is cut short.
    """

    def __init__(self, path: Path) -> None:
        mode = "mode=ro" if has_unmerged_log(path) else "immutable=1"
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)
        super().__init__(path)

    def close(self) -> None:
        self._database.close()

    def _scan(self) -> Iterator[tuple[int, int, Any]]:
        """Yields (topic id, time in nanoseconds, row id) for each row of the messages table, up to the first
        damaged row.
        """
        self._database.execute("PRAGMA writable_schema = ON")  # which lets SQLite open a file that is cut short
        topics = self._database.execute("SELECT id, name, type FROM topics")
        self._channels = {number: (str(topic), str(kind)) for number, topic, kind in topics}
        # One row at a time: Python reads a row ahead, and would lose the last whole one to the next one's fault.
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1", -1
        with suppress(sqlite3.DatabaseError):  # the whole messages end here
            # A damaged table can lead back to an earlier row.
            while (row := self._database.execute(query, [last]).fetchone()) and row[0] > last:
                last, topic, stored_ns, data = row
                if isinstance(stored_ns, int) and isinstance(data, bytes):
                    yield topic, stored_ns, last

    def _load(self, place: Any) -> bytes:
        return bytes(self._database.execute("SELECT data FROM messages WHERE id = ?", [place]).fetchone()[0])


def has_unmerged_log(path: Path) -> bool:
    """Returns whether an SQLite database has a write-ahead log with something in it."""
    log = path.with_name(f"{path.name}-wal")
    return log.is_file() and log.stat().st_size > 0


class _Chunk(NamedTuple):
    """The offset, length and compression of a block of consecutive records in a bag file."""

    start: int
    length: int
    compression: str


class _ChunkedStorage(_ScannedStorage):
    """The base of storages whose file is a series of records, some of which are chunks of further records.

    A message's location is a chunk, and its start and end within that chunk.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._size = os.fstat(self._file.fileno()).st_size
        self._last: tuple[_Chunk, bytes] | None = None
        super().__init__(path)

    def close(self) -> None:
        self._file.close()

    def _load(self, place: Any) -> bytes:
        chunk, start, end = place
        if chunk.compression in ("", "none"):
            return read_bytes(self._file, chunk.start + start, end - start)
        return self._content(chunk)[start:end]

    def _content(self, chunk: _Chunk) -> bytes:
        """Returns a chunk's unpacked bytes. The last chunk is cached."""
        if self._last is None or self._last[0] != chunk:
            data = read_bytes(self._file, chunk.start, min(chunk.length, self._size - chunk.start, MAX_CHUNK_BYTES))
            self._last = chunk, unpacked(data, chunk.compression)
        return self._last[1]


class _McapStorage(_ChunkedStorage):
    """An interrupted ROS 2 bag in MCAP. Chunks whose checksum is wrong are skipped."""

    def _scan(self) -> Iterator[tuple[int, int, Any]]:
        """Yields (channel, time in nanoseconds, location) for each complete message in the file, whether it lies in
        a chunk or between chunks.
        """
        self._schemas: dict[int, str] = {}
        at = len(MCAP0_MAGIC)
        while len(head := read_bytes(self._file, at, 64)) > 9 and head[0] not in (0, Opcode.DATA_END):
            end = at + 9 + int.from_bytes(head[1:9], "little")
            if head[0] == Opcode.CHUNK and len(head) == 64:
                name, after = _sized(head, 37)
                chunk = _Chunk(at + after + 8, max(0, end - at - after - 8), name.decode("ascii"))
                checksum = int.from_bytes(head[33:37], "little")
                if end > self._size or checksum in (0, zlib.crc32(self._content(chunk))):
                    yield from self._records(chunk)
            elif head[0] in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
                yield from self._records(_Chunk(at, end - at, ""))
            at = min(end, self._size)

    def _records(self, chunk: _Chunk) -> Iterator[tuple[int, int, Any]]:
        """Yields (channel, time in nanoseconds, (chunk, start, end)) for each complete message in one chunk. It
        also stores the schemas and channels that the chunk defines.
        """
        data, at = self._content(chunk), 0
        while (end := at + 9 + int.from_bytes(data[at + 1 : at + 9], "little")) <= len(data) and data[at]:
            number = int.from_bytes(data[at + 9 : at + 11], "little")
            if data[at] == Opcode.SCHEMA:
                self._schemas[number] = _sized(data, at + 11)[0].decode()
            elif data[at] == Opcode.CHANNEL:
                topic, after = _sized(data, at + 13)
                kind = self._schemas.get(int.from_bytes(data[at + 11 : at + 13], "little"), "")
                if _sized(data, after)[0] == b"cdr":
                    self._channels[number] = topic.decode(), kind
            elif data[at] == Opcode.MESSAGE:
                yield number, int.from_bytes(data[at + 15 : at + 23], "little"), (chunk, at + 31, end)
            at = end


class _Ros1Storage(_ChunkedStorage):
    """An interrupted ROS 1 bag, whose messages are decoded by the definitions stored in it."""

    is_ros2 = False

    def decode(self, data: bytes, kind: str) -> Any:
        if kind not in self._types.types:
            self._types.register(self._typesys.get_types_from_msg(self._definitions[kind], kind))
        return self._types.deserialize_ros1(data, kind)

    def _scan(self) -> Iterator[tuple[int, int, Any]]:
        """Yields (connection number, time in nanoseconds, location) for each complete message in the file's chunks,
        including a last chunk that the recorder never finished.
        """
        self._typesys = import_extra("rosbags.typesys", "ros")
        self._types = self._typesys.get_typestore(self._typesys.Stores.EMPTY)
        self._definitions: dict[str, str] = {}
        at = len(_ROS1_START)
        while at < self._size:
            head = read_bytes(self._file, at, _LONGEST_HEADER)
            header, after = _sized(head, 0)
            fields, start = _fields_of(header), at + after + 4
            if start > self._size or "op" not in fields:
                return
            length = int.from_bytes(head[after : after + 4], "little")
            if fields["op"] == _ROS1_CHUNK:
                length = length or self._size - start  # the recorder fills in the length when it ends the chunk
                yield from self._records(_Chunk(start, length, fields.get("compression", b"").decode("ascii")))
            at = start + length

    def _records(self, chunk: _Chunk) -> Iterator[tuple[int, int, Any]]:
        """Yields (connection number, time in nanoseconds, (chunk, start, end)) for each complete message in one
        chunk. It also stores the topic and message type of each connection that the chunk defines.
        """
        data, at = self._content(chunk), 0
        while True:
            header, after = _sized(data, at)
            body, at = _sized(data, after)
            fields = _fields_of(header)
            if at > len(data) or "op" not in fields:
                return
            number = int.from_bytes(fields.get("conn", b""), "little")
            if fields["op"] == _ROS1_CONNECTION:
                about = _fields_of(body)
                kind = about["type"].decode().replace("/", "/msg/")
                self._channels[number] = fields["topic"].decode(), kind
                self._definitions[kind] = about["message_definition"].decode()
            elif fields["op"] == _ROS1_MESSAGE:
                seconds, rest_ns = struct.unpack("<II", fields["time"])
                yield number, seconds * SECOND + rest_ns, (chunk, after + 4, at)


def _sized(data: bytes, at: int) -> tuple[bytes, int]:
    """Reads the field at offset `at` that starts with a 4-byte length, and returns (its bytes, the offset after
    it). That offset lies past the end of `data` if the field is cut short.
    """
    end = at + 4 + int.from_bytes(data[at : at + 4], "little")
    return data[at + 4 : end], end


def _fields_of(header: bytes) -> dict[str, bytes]:
    """Returns the NAME=VALUE fields of a ROS 1 record's header."""
    fields, at = {}, 0
    while at < len(header):
        field, at = _sized(header, at)
        name, is_field, value = field.partition(b"=")
        if not is_field:
            break
        fields[name.decode("latin-1")] = value
    return fields
