"""Reads one image file (PNG, JPEG, PGM, TIFF, BMP, EXR or .npy), and converts it to a frame."""

import io
import re
import struct
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kinectviz.formats.depth_values import millimeters_of
from kinectviz.formats.exr import EXR_START, exr_pixels
from kinectviz.formats.folder.snapshots import Snapshot
from kinectviz.formats.jpeg import decode_jpeg, jpeg_size
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BodyIndexFrame, ColorFrame, DepthFrame, Frame, InfraredFrame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.util.os_errors import reading_from

MAX_IMAGE_BYTES = 512 * 2**20
_NUMPY_START = b"\x93NUMPY"
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_Channels = Literal["gray", "gray and alpha", "color", "palette", "unknown"]
_PNG_CHANNELS: dict[int, _Channels] = {0: "gray", 2: "color", 3: "palette", 4: "gray and alpha", 6: "color"}
_PGM_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\n]*+)++(\d{1,5})" * 3 + rb"(?:\r\n(?=(?s:..)*\Z)|\s)")
PILLOW_FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "BMP")
WIDE_BITS = (16, 32, 64)
"""The sample sizes that can hold depth."""
LEAST_ARRAY_SIDE = 5
"""The shortest side of an array that counts as an image. Smaller arrays are poses and lenses."""


@dataclass(frozen=True)
class ImageFile:
    """An image whose header has been checked. A PNG's or JPEG's pixels are not yet decoded."""

    name: str
    data: bytes
    size: tuple[int, int]
    bits: int
    """The size of one sample."""
    channels: _Channels
    file_type: str
    """The name of the file's format, such as "PNG"."""
    decoded: NDArray[Any] | None = None
    is_jpeg: bool = False
    is_low_byte_first: bool = False
    """Whether this is a PGM whose bytes are in the opposite order to the standard's."""

    @classmethod
    def read(cls, path: Path, stream: Stream | None = None) -> "ImageFile":
        """Reads an image file. If `stream` is given, the image must be of a kind that can hold that stream."""
        with reading_from(path):
            if path.stat().st_size > MAX_IMAGE_BYTES:
                raise KinectVizError(f"{path} is larger than the limit of {MAX_IMAGE_BYTES >> 20} MB for an image.")
            if path.suffix.lower() == ".raw" and (snapshot := Snapshot.of(path)):
                with damage_named(str(path)):
                    return cls._of_pixels(snapshot.pixels(), "RealSense snapshot", str(path))._for(stream)
            return cls.of(path.read_bytes(), str(path), stream)

    @classmethod
    def of(cls, data: bytes, name: str, stream: Stream | None = None) -> "ImageFile":
        """Parses an image's bytes. If `stream` is given, the image must be of a kind that can hold that stream."""
        if data.startswith(b"\xff\xd8"):
            image = cls(name, data, jpeg_size(data, name), 8, "color", "JPEG", is_jpeg=True)
        elif data.startswith(_PNG_START) and len(data) >= 26:
            width, height, bits, kind = struct.unpack_from(">IIBB", data, len(_PNG_START))
            check_image_size(width, height, name)
            image = cls(name, data, (width, height), bits, _PNG_CHANNELS.get(kind, "unknown"), "PNG")
        else:
            with damage_named(name):
                if (header := _PGM_HEADER.match(data)) and int(header[4]) > 255:  # Pillow would stretch it to 65535
                    pixels, is_low_byte_first = _wide_pgm(header, data[header.end() :], name)
                    image = replace(cls._of_pixels(pixels, "PGM", name), is_low_byte_first=is_low_byte_first)
                else:
                    image = cls._of_pixels(*_other_pixels(data, name, stream), name)
        return image._for(stream)

    @classmethod
    def _of_pixels(cls, pixels: NDArray[Any], file_type: str, name: str) -> "ImageFile":
        channels: _Channels = "gray" if pixels.ndim == 2 else "color"
        return cls(name, b"", (pixels.shape[1], pixels.shape[0]), 8 * pixels.itemsize, channels, file_type, pixels)

    def _for(self, stream: Stream | None) -> "ImageFile":
        """Returns the image itself, or raises KinectVizError if its kind cannot hold this stream."""
        is_index = self.bits == 8 and (self.is_gray or self.channels == "palette")
        if (stream is Stream.DEPTH and not self.holds_depth) or (stream is Stream.BODY_INDEX and not is_index):
            raise KinectVizError(
                f"{self.name} is stored as {self.kind}, and {stream} must be "
                f"{16 if stream is Stream.DEPTH else 8}-bit gray. Save the sensor's own values, not a picture "
                "of them."
            )
        return self

    @property
    def kind(self) -> str:
        """How the image is stored, for messages, as in "16-bit gray PNG"."""
        if self.is_jpeg:
            return self.file_type
        order = " with the low byte first" if self.is_low_byte_first else ""
        return f"{self.bits}-bit {self.channels} {self.file_type}{order}"

    @property
    def is_gray(self) -> bool:
        """Whether the image is gray, with or without alpha."""
        return self.channels in ("gray", "gray and alpha")

    @property
    def holds_depth(self) -> bool:
        """Whether the image could be depth: it has a single gray channel of 16, 32 or 64 bits."""
        return self.channels == "gray" and self.bits in WIDE_BITS

    def pixels(self, keep_palette: bool = False) -> NDArray[Any]:
        """Decodes the image, and returns its (H, W) gray values as stored, or its (H, W, 3) bytes of color.

        With `keep_palette`, an image that has a palette gives its indices instead of their colors.
        """
        if self.decoded is not None:
            return self.decoded
        with damage_named(self.name):
            # Decoding alone does not look at a PNG's checksums.
            Image.open(io.BytesIO(self.data), formats=PILLOW_FORMATS).verify()
            image = Image.open(io.BytesIO(self.data), formats=PILLOW_FORMATS)
            if image.size != self.size:
                raise ValueError("it has two headers that disagree")
            return np.asarray(image) if keep_palette else _plain(image)

    def frame(self, stream: Stream, time_ns: int, units_per_meter: float) -> Frame:
        """Decodes the image as a frame of this stream. `units_per_meter` applies only to depth."""
        if stream is Stream.COLOR and self.is_jpeg:
            return decode_jpeg(self.data, time_ns, time_ns, self.name)
        return frame_of(self.pixels(stream is Stream.BODY_INDEX), stream, time_ns, units_per_meter)


def frame_of(pixels: NDArray[Any], stream: Stream, time_ns: int, units_per_meter: float) -> Frame:
    """Wraps an image's pixels in a frame of this stream. Depth is converted to millimeters by `units_per_meter`,
    infrared to 16 bits, and color to 8 bits.
    """
    if stream is Stream.DEPTH:
        return DepthFrame(time_ns, time_ns, millimeters_of(pixels, units_per_meter))
    if stream is Stream.BODY_INDEX:
        return BodyIndexFrame(time_ns, time_ns, pixels)
    if pixels.itemsize > 1:
        words = np.nan_to_num(pixels).clip(0, 0xFFFF).astype(np.uint16)
        pixels = words if stream is Stream.INFRARED else (words >> 8).astype(np.uint8)
    elif stream is Stream.INFRARED:
        pixels = np.asarray(Image.fromarray(pixels).convert("L")).astype(np.uint16) * np.uint16(257)
    if stream is Stream.INFRARED:
        return InfraredFrame(time_ns, time_ns, pixels)
    height, width = pixels.shape[:2]
    layout = PIXEL_FORMATS["gray" if pixels.ndim == 2 else "rgb24"]
    return ColorFrame(time_ns, time_ns, width, height, layout, (pixels.reshape(height, -1),))


@contextmanager
def damage_named(name: str) -> Iterator[None]:
    """Turns a decoder's exception in the `with` block into a KinectVizError that says `name` is damaged."""
    try:
        yield
    except (
        OSError, SyntaxError, ValueError, LookupError, TypeError, EOFError, OverflowError, MemoryError,
        RuntimeError, tokenize.TokenError, Image.DecompressionBombError,
    ) as error:  # fmt: skip
        raise KinectVizError(
            f"{name} is damaged, or not a PNG, JPEG, PGM, TIFF, EXR or NumPy image that kinectviz reads. Copy it "
            "again, or remove it."
        ) from error


def _other_pixels(data: bytes, name: str, stream: Stream | None) -> tuple[NDArray[Any], str]:
    """Decodes an EXR, a NumPy array or another image that Pillow reads, and returns its pixels and file type."""
    if data.startswith(EXR_START):
        return exr_pixels(data, name, MAX_IMAGE_BYTES, stream is Stream.COLOR), "EXR"
    if data.startswith(_NUMPY_START):
        pixels = np.load(io.BytesIO(data)).squeeze()
        is_image = pixels.ndim == 2 or (pixels.shape[2:] == (3,) and pixels.dtype == np.uint8)
        if not is_image or pixels.dtype.kind not in "uif" or min(pixels.shape[:2]) < LEAST_ARRAY_SIDE:
            raise KinectVizError(
                f"{name} holds {pixels.dtype} of shape {pixels.shape}, not one image. Open it by itself."
            )
        check_image_size(pixels.shape[1], pixels.shape[0], name)
        return np.ascontiguousarray(pixels), "NumPy array"
    image = Image.open(io.BytesIO(data), formats=PILLOW_FORMATS)
    check_image_size(*image.size, name)
    if getattr(image, "is_animated", False):
        raise KinectVizError(f"{name} holds several images. Open it by itself, or remove it.")
    return _plain(image), str(image.format)


def _wide_pgm(header: re.Match[bytes], data: bytes, name: str) -> tuple[NDArray[Any], bool]:
    """Decodes a 16-bit PGM, and returns (its pixels, whether they were stored with the low byte first).

    The standard has the high byte first, but many recorders write their memory as it is. The wrong byte order looks
    like noise, so the low byte is assumed to be first if that gives a far smoother image.
    """
    width, height = int(header[2]), int(header[3])
    check_image_size(width, height, name)
    if header[1] == b"2":
        return np.array(data.split(), np.uint16).reshape(height, width), False
    big, little = (np.frombuffer(data, order, width * height).reshape(height, width) for order in (">u2", "<u2"))
    big_noise, little_noise = (np.abs(np.diff(each[::8].astype(np.int32))).sum() for each in (big, little))
    return (little, True) if 16 * little_noise < big_noise else (big, False)


def _plain(image: Image.Image) -> NDArray[Any]:
    """Returns a Pillow image as an array of gray values or of RGB, without transparency."""
    image.info.pop("transparency", None)
    return np.asarray(image if image.mode in ("L", "RGB", "F") or image.mode[0] == "I" else image.convert("RGB"))
