"""Compresses depth, infrared and body index images without loss. Unpacking damaged data raises ValueError."""

import numpy as np
import zstandard

from kinectviz.model.arrays import U8Array, U16Array


def pack_words(image: U16Array) -> bytes:
    """Compresses a 16-bit image.

    The result is one Zstandard frame of three planes: a mask of the nonzero pixels, and then the low and the high
    bytes of the differences between those pixels.
    """
    valid = image.reshape(-1) != 0
    values = image.reshape(-1)[valid].astype(np.uint16, copy=False)
    steps = np.diff(values, prepend=np.uint16(0)).view(np.int16)
    zigzag = ((steps << 1) ^ (steps >> 15)).astype("<u2").view(np.uint8)
    return _compress(np.packbits(valid), zigzag[0::2], zigzag[1::2])


def unpack_words(data: bytes, width: int, height: int) -> U16Array:
    """Returns the 16-bit image that `pack_words` compressed."""
    pixels = width * height
    mask_bytes = -(-pixels // 8)
    planes = np.frombuffer(decompress(data, mask_bytes + 2 * pixels), np.uint8)
    valid = np.unpackbits(planes[:mask_bytes], count=pixels).view(bool)
    _check_length(planes, mask_bytes + 2 * int(np.count_nonzero(valid)))
    low, high = planes[mask_bytes:].reshape(2, -1).astype(np.uint16)
    zigzag = high << 8 | low
    image = np.zeros(pixels, np.uint16)
    image[valid] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), dtype=np.uint16)
    return image.reshape(height, width)


def pack_bytes(image: U8Array) -> bytes:
    """Compresses an 8-bit image."""
    return _compress(image)


def unpack_bytes(data: bytes, width: int, height: int) -> U8Array:
    """Returns the 8-bit image that `pack_bytes` compressed."""
    pixels = np.frombuffer(decompress(data, width * height), np.uint8)
    _check_length(pixels, width * height)
    return pixels.reshape(height, width)


def decompress(data: bytes, max_bytes: int) -> bytes:
    """Decompresses Zstandard data to at most `max_bytes`, whatever size the data itself states."""
    try:
        if zstandard.frame_content_size(data) > max_bytes:
            raise ValueError("it unpacks to more than its stated size")
        return zstandard.ZstdDecompressor().decompress(data, max_output_size=max(max_bytes, 1))
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from error


def _check_length(unpacked: U8Array, length: int) -> None:
    if len(unpacked) != length:
        raise ValueError("it holds another number of pixels than its size says")


def _compress(*planes: U8Array) -> bytes:
    """Compresses the planes as one Zstandard frame. Each ends a block, and so gets an entropy table of its own."""
    stream = zstandard.ZstdCompressor(level=1).compressobj(size=sum(plane.size for plane in planes))
    blocks = [
        stream.compress(plane.tobytes()) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK) for plane in planes
    ]
    return b"".join(blocks) + stream.flush()
