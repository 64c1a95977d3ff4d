"""Gives access to a ROS bag's topics and messages, whether the bag is complete or its recording was interrupted."""

import logging
import os
import shutil
import struct
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import zstandard

from kinectviz.formats.rosbag.interrupted import has_unmerged_log, open_interrupted
from kinectviz.formats.rosbag.storage import ZSTD_START, IndexedStorage, Message, Storage, parts_in, unpacked
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError

log = logging.getLogger(__name__)

_ORBBECS_TYPES = "custom_msg/msg/OB"


class Bag:
    """An open ROS bag, which may be one file or a folder of files. Its methods raise only KinectVizError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._absolute = path.absolute()  # the program may change its working folder
        self.is_interrupted = False
        """Whether part of it had to be read without an index."""
        self._opened: dict[int, tuple[list[Storage], ExitStack]] = {}
        """The open storages by process id. A forked process opens its own, since it would share the file position.
        """
        self.types: dict[str, str] = {
            topic: kind.rpartition("/")[2] for each in self._storages() for topic, kind in each.types.items()
        }
        """The message type of each topic, without its package, as in "CameraInfo"."""

    def first(self, topic: str) -> Any:
        """Returns the topic's first message, or None if it has none."""
        return next(self.messages(topic), None)

    def messages(self, topic: str, at_ns: int | None = None) -> Iterator[Any]:
        """Yields a topic's decoded messages: all of them, or only those that were stored at the time `at_ns`."""
        with self._translating_errors():
            for storage, message in self._stored([topic], at_ns):
                yield storage.decode(message.data, storage.types[topic])

    def times(self, topics: Collection[str]) -> Iterator[tuple[str, int, int]]:
        """Yields (topic, time at which the recorder stored it, stamp in its header) for each message of these
        topics. Both times are in nanoseconds.
        """
        with self._translating_errors():
            for storage, (topic, stored_ns, data) in self._stored(topics, None):
                # The stamp follows ROS 1's sequence number, or the four bytes in which ROS 2 says its byte order.
                layout = ">iI" if storage.is_ros2 and not data[1] & 1 else "<iI"
                seconds, rest_ns = struct.unpack_from(layout, data, 4)
                yield topic, stored_ns, seconds * SECOND + rest_ns

    def close(self) -> None:
        if opened := self._opened.pop(os.getpid(), None):
            opened[1].close()

    def _stored(self, topics: Collection[str], at_ns: int | None) -> Iterator[tuple[Storage, Message]]:
        """Yields (file reader, undecoded message) for each message of these topics, or only for those recorded at
        the time `at_ns`. The reader is the `Storage` that can decode that message.
        """
        for storage in self._storages():
            for message in storage.messages(topics, at_ns):
                # Only metadata.yaml says that each message is compressed, and a file may be opened without it.
                if storage.is_ros2 and message.data[:4] == ZSTD_START:
                    message = message._replace(data=unpacked(message.data, "zstd"))
                yield storage, message

    def _storages(self) -> list[Storage]:
        """Returns the `Storage` objects that read the bag's files. Each process opens its own on first use."""
        if os.getpid() not in self._opened:
            with self._translating_errors(), ExitStack() as closing:
                self._opened[os.getpid()] = self._open(self._absolute, closing), closing.pop_all()
        return self._opened[os.getpid()][0]

    def _open(self, path: Path, closing: ExitStack) -> list[Storage]:
        """Opens a bag's file or folder through its index, and returns the `Storage` objects that read its messages.

        Without a usable index, a folder is opened file by file, and a file is scanned. `closing` closes what is
        opened.
        """
        if path.suffix.lower() == ".zstd" and path.is_file():
            path = _unpacked_copy(path, closing)
        files = parts_in(path) if path.is_dir() else [path]
        try:
            if any(map(has_unmerged_log, files)):
                raise ValueError("its database was never closed")
            storage: Storage = IndexedStorage(path)
        except KinectVizError:
            raise
        except Exception as error:  # rosbags passes on whatever its containers and codecs raise
            if path.is_dir() and files:
                return self._open_parts(files, closing)
            scanned = None if path.is_dir() or _ORBBECS_TYPES in str(error) else open_interrupted(path)
            if scanned is None or not scanned.types:
                if scanned is not None:
                    scanned.close()
                raise
            storage, self.is_interrupted = scanned, True
        closing.callback(storage.close)
        return [storage]

    def _open_parts(self, files: list[Path], closing: ExitStack) -> list[Storage]:
        """Opens the files of a split bag, and leaves out unreadable ones with a warning.

        The last file may have been begun just before the recorder stopped.
        """
        storages = []
        for file in files:
            try:
                with self._translating_errors(file):
                    storages += self._open(file, closing)
            except KinectVizError as error:
                if not storages and file == files[-1]:
                    raise
                log.warning("Part of %s is left out. %s", self.path, error)
        return storages

    @contextmanager
    def _translating_errors(self, path: Path | None = None) -> Iterator[None]:
        """Turns any library's exception in the block into a KinectVizError about the bag, or about `path`."""
        path = path or self.path
        try:
            yield
        except KinectVizError:
            raise
        except Exception as error:  # rosbags passes on whatever its containers and codecs raise
            if _ORBBECS_TYPES in str(error):
                raise KinectVizError(f"{path} is an Orbbec SDK recording. Open it as orbbec:{path}") from error
            remedy = (
                "Copy its whole folder to one that can be written to, and open it there."
                if has_unmerged_log(path)
                else "It is damaged, or was cut off before its first whole message. Copy or record it again."
            )
            reason = str(error)[:200].rstrip(".") or "it is damaged"
            raise KinectVizError(f"{path} cannot be read as a ROS bag ({reason}). {remedy}") from error


def _unpacked_copy(path: Path, closing: ExitStack) -> Path:
    """Unpacks a .zstd file into a temporary folder that `closing` deletes, and returns the copy's path."""
    copy = Path(closing.enter_context(TemporaryDirectory(prefix="kinectviz-")), path.stem)
    with zstandard.open(path, "rb") as packed, copy.open("wb") as file:
        while piece := packed.read(2**24):
            if shutil.disk_usage(copy.parent).free < 2**28:
                raise KinectVizError(
                    f"There is no room to unpack {path} in {copy.parent}. Unpack it with `zstd -d`."
                )
            file.write(piece)
    return copy
