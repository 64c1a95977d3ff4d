"""Writes PNG pictures: a single one, or a numbered sequence named by a pattern such as shot_%04d.png."""

import struct
import zlib
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from pathlib import Path

import numpy as np

from kinectviz.formats.sequences import existing, numbered
from kinectviz.model.arrays import U8Array, U16Array
from kinectviz.util.output_paths import replacing, replacing_entries
from kinectviz.util.parallel import in_parallel, worker_count

COPIES_WHILE_ENCODING = 4
"""About how many times an image's own size it takes in memory to write it as a PNG."""

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">2I 2B 3x")
"""The width, height, bit depth and color type, and zeros for the standard compression, filters and row order."""
_COLOR_TYPES = {1: 0, 3: 2, 4: 6}
"""PNG's number for gray, RGB and RGBA, by the number of channels."""
_UP_FILTER = 2
_COMPRESSION_LEVEL = 1


def png_bytes(image: U8Array | U16Array) -> bytes:
    """Returns an 8-bit gray, RGB or RGBA image, or a 16-bit gray one, as the contents of a PNG file.

    Each row is stored as its difference from the row above, and compressed by ISA-L. That is several times as quick
    as any encoder that is bound to zlib, and the files are somewhat larger.
    """
    from isal import isal_zlib

    height, width, channels = np.atleast_3d(image).shape
    if not image.flags.c_contiguous:  # Channel by channel is several times as quick as one strided copy.
        image = np.dstack(list(np.moveaxis(np.atleast_3d(image), -1, 0)))
    samples = np.ascontiguousarray(image, image.dtype.newbyteorder(">"))
    rows = samples.view(np.uint8).reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    header = _HEADER.pack(width, height, 8 * image.itemsize, _COLOR_TYPES[channels])
    pixels = isal_zlib.compress(filtered.data, _COMPRESSION_LEVEL)
    return b"".join((_SIGNATURE, _chunk(b"IHDR", header), _chunk(b"IDAT", pixels), _chunk(b"IEND", b"")))


def _chunk(kind: bytes, data: bytes) -> bytes:
    """Returns a PNG chunk: the data's length, the four letters of `kind`, the data and a checksum."""
    checksum = zlib.crc32(data, zlib.crc32(kind))
    return b"".join((len(data).to_bytes(4), kind, data, checksum.to_bytes(4)))


def write_png(path: Path, rgb: U8Array) -> None:
    with replacing(path) as partial:
        partial.write_bytes(png_bytes(rgb))


def write_sequence(pattern: Path, pictures: Iterable[U8Array], alpha: bool = False) -> int:
    """Writes the images as PNG files named by a pattern such as shot_%04d.png, numbered from 0, and returns their
    count. A fourth channel is kept only with `alpha`.

    An earlier sequence with the same pattern is replaced as a whole, and only once the new one is complete.
    """
    if not (earlier := {path.name for path in existing(pattern).values()}):
        return _write_each(pattern, pictures, alpha)
    with replacing_entries(pattern.parent, earlier.__contains__) as folder:
        return _write_each(folder / pattern.name, pictures, alpha)


def _write_each(pattern: Path, pictures: Iterable[U8Array], alpha: bool) -> int:
    """Writes the images as PNG files numbered from 0, and returns their count. A fourth channel is kept only with
    `alpha`.

    It uses a thread for each core, since compressing a PNG takes far longer than rendering its image.
    """

    def write(numbered_picture: tuple[int, U8Array]) -> None:
        number, picture = numbered_picture
        write_png(numbered(pattern, number), picture if alpha else picture[..., :3])

    pictures = iter(pictures)
    if (first := next(pictures, None)) is None:
        return 0
    workers = worker_count(first.nbytes * COPIES_WHILE_ENCODING)
    with closing(in_parallel(write, enumerate(chain([first], pictures)), workers, "png")) as written:
        return sum(1 for _ in written)
