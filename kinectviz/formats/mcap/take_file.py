"""Gives access to the raw messages of an open take, for all of its sensors."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.writer import MCAP0_MAGIC

from kinectviz.formats.mcap.chunks import Chunk, DamageError, StoredMessage, read_chunk
from kinectviz.formats.mcap.index import ChunkScan, Rows, read_index, read_topics
from kinectviz.formats.mcap.layout import MANIFEST, TOPICS
from kinectviz.formats.mcap.manifest import read_manifest
from kinectviz.formats.recording import read_bytes
from kinectviz.model.errors import KinectVizError

log = logging.getLogger(__name__)


class ForeignMcapError(KinectVizError):
    """The file is a valid MCAP file, but not one of kinectviz's own recordings. It may be a ROS 2 bag."""


class TakeFile:
    """An open .mcap recording, with its message index and the manifest that describes it. Different channels may be
    read from different threads at once.
    """

    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name = name
        self._file = file
        self._identity = os.fstat(file.fileno())
        self._last_chunks: dict[int, tuple[int, Chunk]] = {}
        self._scan: ChunkScan | None = None
        if (rows := read_index(file)) is None:
            self._scan = self._scanned()
            rows = self._scan.rows
        self._rows = rows
        self.manifest = read_manifest(self.intact(self.rows_of(MANIFEST)[::-1], "manifest"), name)

    def is_at_its_name(self) -> bool:
        """Returns whether `name` still leads to the file that was opened."""
        try:
            return os.path.samestat(Path(self.name).stat(), self._identity)
        except FileNotFoundError:
            return False

    def rows_of(self, channel: int) -> Rows:
        """Returns the index rows of one channel, in the order in which they were written."""
        rows: Rows = self._rows[self._rows["channel"] == channel]
        return rows

    def message(self, time_ns: int, offset: int, number: int, channel: int) -> StoredMessage:
        """Returns the message that one row of the index points to. Raises DamageError or OSError."""
        last = self._last_chunks.get(channel)
        if last is None or last[0] != offset:
            last = self._last_chunks[channel] = offset, read_chunk(self._file, offset)
        messages = last[1].messages
        if number >= len(messages) or messages[number].time_ns != time_ns:
            raise DamageError("it is not where the index says")
        return messages[number]

    def intact(self, copies: Rows, what: str) -> Iterator[bytes]:
        """Reads a message that the file stores several times, and yields the data of each undamaged copy.

        `copies` are their index rows, and `what` names the message for the user, as in "manifest". Raises
        KinectVizError if no copy is intact.
        """
        is_found = False
        for row in copies:
            try:
                yield bytes(self.message(*row.item()).data)
                is_found = True
            except DamageError as error:
                log.warning("A copy of the %s in %s is damaged: %s.", what, self.name, error)
        if not is_found:
            raise KinectVizError(f"No copy of the {what} in {self.name} is intact. Use another copy of the file.")

    def finish_opening(self) -> None:
        """Frees the file's message index, and warns if the index had to be rebuilt by scanning the file. Call it
        once each sensor's reader has fetched its own rows.
        """
        scan, self._scan = self._scan, None
        self._rows = self._rows[:0].copy()
        if scan is None:
            return
        log.warning(
            "%s has no usable index, as when a recording is cut short, so it was scanned for the frames that are "
            "intact. `kinectviz record` makes a copy that opens at once.",
            self.name,
        )
        if damage := scan.damage:
            offset, reason = damage[0]
            where = f"in {len(damage)} places, first " if len(damage) > 1 else ""
            log.warning(
                "%s is damaged %snear byte %d: %s. Frames there are left out.", self.name, where, offset, reason
            )

    def close(self) -> None:
        self._last_chunks.clear()
        self._file.close()

    def _scanned(self) -> ChunkScan:
        """Scans a file that has no usable index for its messages, and returns the finished scan. Raises
        KinectVizError if the file turns out not to be a kinectviz recording.
        """
        declared = read_topics(self._file)
        if declared and TOPICS[MANIFEST] not in declared.values():
            raise ForeignMcapError(f"{self.name} is another program's MCAP file, not a kinectviz recording.")
        scan = ChunkScan(TOPICS | declared)
        scan.run(self._file, self.name)
        if scan.has_manifest:
            return scan
        if not MCAP0_MAGIC.startswith(read_bytes(self._file, 0, len(MCAP0_MAGIC))):
            raise KinectVizError(f"{self.name} is not an MCAP file. Check that it is the right file.")
        cause = f" (near byte {scan.damage[0][0]}, {scan.damage[0][1]})" if scan.damage else ""
        raise KinectVizError(
            f"{self.name} holds no readable kinectviz recording{cause}. It is another program's MCAP file that "
            "was never closed, or it was cut off before its first frame."
        )
