"""Defines the storages that hold a ROS bag's messages, and finds the files in a ROS 2 bag's folder."""

import bz2
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from mcap.writer import MCAP0_MAGIC

from kinectviz.formats.mcap.layout import MAX_CHUNK_BYTES
from kinectviz.util.extras import import_extra

ZSTD_START = b"\x28\xb5\x2f\xfd"
_PART_NAME = re.compile(r"(.+?)(?:_([0-9]+))?\.(?:db3|mcap)(\.zstd)?")


class Message(NamedTuple):
    """One undecoded message, with the time at which the recorder stored it."""

    topic: str
    stored_ns: int
    data: bytes


class Storage(ABC):
    """The interface for reading messages from one file of a bag, or from a whole bag that has its metadata."""

    types: dict[str, str]
    """For each topic that has messages, their type, as in "sensor_msgs/msg/Image"."""
    is_ros2 = True

    @abstractmethod
    def messages(self, topics: Collection[str], at_ns: int | None) -> Iterator[Message]:
        """Yields the messages of these topics: all of them, or only those that were stored at the time `at_ns`."""

    def decode(self, data: bytes, kind: str) -> Any:
        """Deserializes a message of the ROS type `kind`, and returns it as an object. The standard type definitions
        are enough, since the types that kinectviz reads are the same in every release of ROS 2.
        """
        return standard_types().deserialize_cdr(data, kind)

    @abstractmethod
    def close(self) -> None: ...


class IndexedStorage(Storage):
    """A bag that was closed properly, which the rosbags library reads through its index."""

    def __init__(self, path: Path) -> None:
        self._reader = import_extra("rosbags.highlevel", "ros").AnyReader(
            [path], default_typestore=standard_types()
        )
        self._reader.open()
        self.is_ros2 = self._reader.is2
        self.types = {each.topic: each.msgtype for each in self._reader.connections if each.msgcount}

    def messages(self, topics: Collection[str], at_ns: int | None) -> Iterator[Message]:
        span = () if at_ns is None else (at_ns, at_ns + 1)
        if connections := [each for each in self._reader.connections if each.topic in topics]:
            for connection, stored_ns, data in self._reader.messages(connections, *span):
                yield Message(connection.topic, stored_ns, data)

    def decode(self, data: bytes, kind: str) -> Any:
        return self._reader.deserialize(data, kind)

    def close(self) -> None:
        self._reader.close()


@cache
def standard_types() -> Any:
    """Returns rosbags' definitions of the standard ROS 2 message types."""
    types = import_extra("rosbags.typesys", "ros")
    return types.get_typestore(types.Stores.LATEST)


def is_take(path: Path) -> bool:
    """Returns whether a file should be read as one of kinectviz's own recordings, and not as a ROS 2 bag.

    That is so for an MCAP file that names kinectviz as its writer, or that lacks ROS 2's profile.
    """
    with path.open("rb") as file:
        start = file.read(48)
    return start.startswith(MCAP0_MAGIC) and (b"kinectviz" in start or b"\x04\0\0\0ros2" not in start)


def parts_in(folder: Path) -> list[Path]:
    """Returns the files of the one ROS 2 bag in a folder, in order. Empty if it holds none, or several."""
    names = {
        path: name for path in folder.iterdir() if (name := _PART_NAME.fullmatch(path.name)) and path.is_file()
    }
    names = {path: name for path, name in names.items() if not path.name.startswith(".")}
    if len({name[1] for name in names.values()}) != 1 or any(map(is_take, names)):
        return []
    # A recorder that was stopped while it compressed a file leaves both forms.
    parts = [path for path, name in names.items() if not (name[3] and path.with_suffix("") in names)]
    return sorted(parts, key=lambda path: int(names[path][2] or 0))


def unpacked(data: bytes, compression: str) -> bytes:
    """Decompresses as much as possible of data that may be cut short. Raises ValueError past MAX_CHUNK_BYTES."""
    if compression in ("", "none"):
        return data
    openers = {"zstd": zstandard.open, "bz2": bz2.open, "lz4": import_extra("lz4.frame", "ros").open}
    whole = bytearray()
    with (
        suppress(EOFError, OSError, RuntimeError, zstandard.ZstdError),
        openers[compression](io.BytesIO(data)) as file,
    ):
        while piece := file.read1(2**16):
            whole += piece
            if len(whole) > MAX_CHUNK_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_CHUNK_BYTES >> 20} MB at once")
    return bytes(whole)
