"""Writes PNG pictures: a single one, or a numbered sequence named by a pattern such as shot_%04d.png."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.sequences import existing, numbered
from kinectviz.model.arrays import U8Array, U16Array
from kinectviz.util.output_paths import replacing, replacing_entries
from kinectviz.util.parallel import in_parallel, worker_count

COPIES_WHILE_ENCODING = 4
"""About how many times an image's own size it takes in memory to write it as a PNG."""

_COMPRESSION_LEVEL = 2
_PIXEL_FORMATS = {("uint8", 1): "gray", ("uint16", 1): "gray16be", ("uint8", 3): "rgb24", ("uint8", 4): "rgba"}
"""FFmpeg's name for each NumPy type and number of channels."""


def png_bytes(image: U8Array | U16Array) -> bytes:
    """Returns an 8-bit gray, RGB or RGBA image, or a 16-bit gray one, as the contents of a PNG file.

    FFmpeg encodes it with one filter for all rows, in half the time that Pillow takes to try each.
    """
    import av

    height, width = image.shape[:2]
    channels = np.atleast_3d(image).shape[2]
    frame = av.VideoFrame(width, height, _PIXEL_FORMATS[image.dtype.name, channels])
    plane: Any = frame.planes[0]  # a buffer, though PyAV's stubs do not say so
    strides = (plane.line_size, channels * image.itemsize, image.itemsize)
    samples = np.ndarray((height, width, channels), image.dtype.newbyteorder(">"), plane, strides=strides)
    for channel in range(channels):  # several times faster than one strided copy
        samples[..., channel] = np.atleast_3d(image)[..., channel]
    codec = av.CodecContext.create("png", "w")
    codec.width, codec.height, codec.pix_fmt = width, height, frame.format.name
    codec.sample_aspect_ratio = Fraction(1)
    codec.thread_count = 1
    codec.options = {"compression_level": str(_COMPRESSION_LEVEL), "pred": "paeth"}
    return b"".join(map(bytes, codec.encode(frame)))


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
