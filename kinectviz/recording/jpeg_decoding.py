"""JPEG to its own planes, which go to the GPU unconverted."""

import av

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import ColorFrame
from kinectviz.model.limits import check_image_size
from kinectviz.recording.av_frames import color_from_av

_START_OF_FRAME = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def jpeg_size(data: bytes, name: str) -> tuple[int, int]:
    """Width and height from the header, within our limits."""
    at = 2
    while data[:2] == b"\xff\xd8" and at + 9 <= len(data) and data[at] == 0xFF:
        if data[at + 1] in _START_OF_FRAME:
            width, height = int.from_bytes(data[at + 7 : at + 9]), int.from_bytes(data[at + 5 : at + 7])
            check_image_size(width, height, name)
            return width, height
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    raise KinectVizError(f"{name} is not a readable JPEG image: its header is damaged.")


def own_jpeg(frame: ColorFrame) -> bytes | None:
    """The file that a frame came from, unless its colors are read otherwise than JPEG's."""
    return frame.jpeg if (frame.matrix, frame.color_range) == ("bt601", "full") else None


def decode_jpeg(data: bytes, time_ns: int, arrival_ns: int, name: str) -> ColorFrame:
    jpeg_size(data, name)
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode"}
    decoder.thread_count = 1
    try:
        frames = [*decoder.decode(av.Packet(data)), *decoder.decode(None)]
    except av.FFmpegError as error:
        raise KinectVizError(f"{name} is a damaged JPEG image: {error.strerror}.") from error
    if not frames:
        raise KinectVizError(f"{name} is a damaged JPEG image: it holds no picture.")
    return color_from_av(frames[0], time_ns, arrival_ns, "bt601", "full", data)
