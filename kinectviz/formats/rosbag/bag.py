"""A bag's topics and messages, whether it is whole or its recording was interrupted."""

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
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_interrupted = False
        """Whether part of it had to be read without an index."""
        self._opened: dict[int, tuple[list[Storage], ExitStack]] = {}
        """By process, since forks would share a position in the file."""
        self.types: dict[str, str] = {
            topic: kind.rpartition("/")[2] for each in self._storages() for topic, kind in each.types.items()
        }
        """By topic, as in "CameraInfo"."""

    def first(self, topic: str) -> Any:
        return next(self.messages(topic), None)

    def messages(self, topic: str, at_ns: int | None = None) -> Iterator[Any]:
        """Yields all messages of a topic, or those that were stored at this time."""
        with self._faults():
            for storage, message in self._stored([topic], at_ns):
                yield storage.decode(message.data, storage.types[topic])

    def times(self, topics: Collection[str]) -> Iterator[tuple[str, int, int]]:
        """Yields each message's topic, when it was stored, and its header's stamp."""
        with self._faults():
            for storage, (topic, stored_ns, data) in self._stored(topics, None):
                # The stamp follows ROS 1's sequence number, or the four bytes in which ROS 2 says its byte order.
                layout = ">iI" if storage.is_ros2 and not data[1] & 1 else "<iI"
                seconds, rest_ns = struct.unpack_from(layout, data, 4)
                yield topic, stored_ns, seconds * SECOND + rest_ns

    def close(self) -> None:
        if opened := self._opened.pop(os.getpid(), None):
            opened[1].close()

    def _stored(self, topics: Collection[str], at_ns: int | None) -> Iterator[tuple[Storage, Message]]:
        for storage in self._storages():
            for message in storage.messages(topics, at_ns):
                # Only metadata.yaml says that each message is compressed, and a file may be opened without it.
                if storage.is_ros2 and message.data[:4] == ZSTD_START:
                    message = message._replace(data=unpacked(message.data, "zstd"))
                yield storage, message

    def _storages(self) -> list[Storage]:
        if os.getpid() not in self._opened:
            with self._faults(), ExitStack() as closing:
                self._opened[os.getpid()] = self._open(self.path, closing), closing.pop_all()
        return self._opened[os.getpid()][0]

    def _open(self, path: Path, closing: ExitStack) -> list[Storage]:
        """Opens a file or folder by its index. What has none that serves is taken file by file, and scanned."""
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
        """The last file of a split bag may have been begun just before the recorder stopped."""
        storages = []
        for file in files:
            try:
                with self._faults(file):
                    storages += self._open(file, closing)
            except KinectVizError as error:
                if not storages and file == files[-1]:
                    raise
                log.warning("Part of %s is left out. %s", self.path, error)
        return storages

    @contextmanager
    def _faults(self, path: Path | None = None) -> Iterator[None]:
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
    copy = Path(closing.enter_context(TemporaryDirectory(prefix="kinectviz-")), path.stem)
    with zstandard.open(path, "rb") as packed, copy.open("wb") as file:
        while piece := packed.read(2**24):
            if shutil.disk_usage(copy.parent).free < 2**28:
                raise KinectVizError(
                    f"There is no room to unpack {path} in {copy.parent}. Unpack it with `zstd -d`."
                )
            file.write(piece)
    return copy
