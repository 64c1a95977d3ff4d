"""Finds where each frame lies in a Matroska file.

FFmpeg can list frames only by reading them all, and an Azure recording grows by gigabytes a minute. This module
reads the few bytes in front of each frame and steps over the rest.
"""

import mmap
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from kinectviz.util.progress import BYTES, Progress

_CLUSTER = 0x1F43B675
_ENTERED = {0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, _CLUSTER, 0xA0}
"""The ids of the elements whose children are read: Segment, Info, Tracks, TrackEntry, Cluster and BlockGroup. Their
sizes are not needed, and may be unknown.
"""
_TIME_SCALE = 0x2AD7B1
_TRACK_NUMBER = 0xD7
_TRACK_NAME = 0x536E
_CLUSTER_TIME = 0xE7
_TRACK_ENTRY = 0xAE
_BLOCKS = (0xA3, 0xA1)


class Block(NamedTuple):
    """The time of one frame, and the offset and size of its data in the file."""

    time_ns: int
    offset: int
    size: int


@dataclass
class Track:
    """One track of a Matroska file, with its frames."""

    number: int = 0
    name: str = ""
    blocks: list[Block] = field(default_factory=list)


def find_blocks(file: BinaryIO) -> tuple[list[Track], bool]:
    """Indexes a Matroska file, and returns (its tracks, whether the file is undamaged). Each track lists the time,
    offset and size of its frames. After a damaged part, reading resumes at the next cluster.
    """
    tracks: list[Track] = []
    scale_ns = 1_000_000
    cluster_time = 0
    at = 0
    is_whole = True
    with (
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        Progress(f"Indexing {file.name}", len(data), BYTES) as progress,
    ):
        while 0 <= at < len(data):
            try:
                _, name_length = _number(data, at)
                size, size_length = _number(data, at + name_length)
                name = int.from_bytes(data[at : at + name_length])
                start = at + name_length + size_length
                if name in _ENTERED:
                    size = 0
                if name_length > 4 or start + size > len(data):
                    raise ValueError("not an element")
                if name in _BLOCKS:
                    number, length = _number(data, start)
                    time = cluster_time + int.from_bytes(data[start + length : start + length + 2], signed=True)
                    block = Block(time * scale_ns, start + length + 3, max(0, size - length - 3))
                    for track in tracks:
                        if track.number == number:
                            track.blocks.append(block)
            except (ValueError, IndexError):
                at = data.find(_CLUSTER.to_bytes(4), at + 1)
                is_whole = False
                continue
            value = data[start : start + min(size, 8)]
            if name == _CLUSTER_TIME:
                cluster_time = int.from_bytes(value)
                progress.advance_to(at)
            elif name == _TIME_SCALE:
                scale_ns = int.from_bytes(value)
            elif name == _TRACK_ENTRY and len(tracks) < 256:
                tracks.append(Track())
            elif name == _TRACK_NUMBER and tracks:
                tracks[-1].number = int.from_bytes(value)
            elif name == _TRACK_NAME and tracks:
                tracks[-1].name = value.rstrip(b"\0").decode(errors="replace")
            at = start + size
    return tracks, is_whole


def _number(data: mmap.mmap, at: int) -> tuple[int, int]:
    """Returns the variable-length integer at this offset, and its length in bytes, which its leading zero bits
    give.
    """
    length = 9 - data[at].bit_length()
    if length > 8:
        raise ValueError("not a number")
    return int.from_bytes(data[at : at + length]) & (1 << 7 * length) - 1, length
