"""Decodes any picture of a video by its number, exactly after a seek, and with one decode each when
read in order.
"""

import ctypes
import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from weakref import WeakSet

import av

from kinectviz.formats.video.containers import SOFTWARE, hardware_for, open_file, videos_in
from kinectviz.formats.video.index import VideoIndex
from kinectviz.model.errors import KinectVizError
from kinectviz.util.forks import after_fork

log = logging.getLogger(__name__)

_CHEAPER_THAN_A_SEEK = 8
_Packets = Iterator["av.Packet[av.VideoStream]"]
_decoders: "WeakSet[VideoDecoder]" = WeakSet()


class VideoDecoder:
    """Decodes any frame of one video track by its number. It uses a hardware decoder until that fails."""

    def __init__(self, path: Path, index: VideoIndex, codec: str, track: int, tries_hardware: bool = True) -> None:
        self._track = track
        self._path = path.absolute()  # the program may change its working folder
        self._index = index
        self.kind, self._hardware = hardware_for(codec) if tries_hardware else SOFTWARE
        self._container: av.container.InputContainer | None = None
        self._codec: av.VideoCodecContext | None = None
        self._pictures: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._held: tuple[int, av.VideoFrame] | None = None
        self._asked: int | None = None
        _decoders.add(self)

    def picture(self, number: int) -> av.VideoFrame:
        """Returns the decoded video frame with this number. Raises KinectVizError if it cannot be decoded."""
        try:
            if (picture := self._find(number)) is not None:
                return picture
            reason = "it is damaged"
        except av.FFmpegError as error:
            reason = error.strerror or "it is damaged"
            self._asked = None
        if self._hardware is None:
            raise KinectVizError(f"Frame {number} of {self._path} cannot be decoded: {reason}.")
        log.info("Hardware decoding (%s) failed on %s, so software takes over.", self.kind, self._path)
        self.close()
        self.kind, self._hardware = SOFTWARE
        return self.picture(number)

    def close(self) -> None:
        self._pictures = iter(())
        self._held = self._asked = self._codec = None
        self._close_file()

    def reset_after_fork(self) -> None:
        """Resets the decoder in a forked child, which shares the parent's file position and lacks the codec's
        threads.

        Freeing the codec would wait for those threads forever, so everything that was inherited is kept alive
        instead.
        """
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(dict(vars(self))))
        self.kind, self._hardware = SOFTWARE
        self._container = None
        self.close()

    def _close_file(self) -> None:
        if self._container is not None:
            self._container.close()
            self._container = None

    def _find(self, number: int) -> av.VideoFrame | None:
        """Returns the decoded frame with this number, or None if the decoder does not produce it. It seeks to the
        keyframe before it, unless decoding onward from the current position is cheaper.
        """
        key = self._keyframe_before(number)
        if (
            self._asked is None
            or number < self._asked
            or self._position_of(key) > self._asked + _CHEAPER_THAN_A_SEEK
        ):
            self._pictures = self._decode(self._packets_from(key))
            self._held = None
        self._asked = number
        while self._held is None or self._held[0] < number:
            self._held = next(self._pictures, None)
            if self._held is None:
                return None
        return self._held[1] if self._held[0] == number else None

    def _keyframe_before(self, number: int) -> int:
        """Returns the index, in the list of keyframes, of the last keyframe at or before the frame with this
        number.
        """
        if self._index.pts is None:
            return 0
        return max(0, bisect_right(self._index.keyframes, self._index.pts[number], key=lambda each: each.pts) - 1)

    def _position_of(self, key: int) -> int:
        """Returns the frame number of the keyframe at index `key` in the list of keyframes."""
        return bisect_left(self._index.pts or [], self._index.keyframes[key].pts) if key else 0

    def _packets_from(self, key: int) -> _Packets:
        """Returns the packets from a keyframe on.

        Some containers seek only roughly, so a seek that overshoots is tried again from an earlier keyframe.
        """
        keyframes = self._index.keyframes
        for earlier in (key, key - 1, key - 4):
            if earlier > 0:
                container, stream = self._opened()
                try:
                    container.seek(keyframes[earlier].seek_to, stream=stream)
                except av.FFmpegError:
                    break  # a file without an index may refuse; reading from the start always works
                if packets := _from_keyframe(container.demux(stream), keyframes[key].pts):
                    return packets
        self._close_file()
        container, stream = self._opened()
        if not key:
            return container.demux(stream)
        return _from_keyframe(container.demux(stream), keyframes[key].pts) or iter(())

    def _opened(self) -> tuple[av.container.InputContainer, av.VideoStream]:
        """Returns the container and the track, and opens the file if it is closed.

        The codec of the first opening serves all later ones, since hardware is slow to start.
        """
        hardware = self._hardware if self._codec is None else None
        container = self._container = self._container or open_file(self._path, hardware)
        stream = videos_in(container).get(self._track)
        if stream is None:
            raise KinectVizError(f"{self._path} has changed since it was opened. Open it again.")
        if self._codec is None:
            self._codec = stream.codec_context
            if hardware is None:
                self._codec.thread_type = "AUTO"
        return container, stream

    def _decode(self, packets: _Packets) -> Iterator[tuple[int, av.VideoFrame]]:
        """Decodes these packets, and yields (frame number, decoded frame) for each frame."""
        times = self._index.pts if self._index.keyframes else None
        codec = self._codec
        counted = 0
        assert codec is not None, "whatever gave the packets has opened the file"
        codec.flush_buffers()
        for packet in packets:
            try:
                pictures = codec.decode(packet)
            except av.InvalidDataError:
                if self._hardware is not None:
                    raise
                if counted:
                    counted += 1
                continue  # its frame is reported as damaged when it is asked for
            for picture in pictures:
                if times is None:
                    yield counted, picture
                    counted += 1
                elif picture.pts is not None:
                    number = bisect_left(times, picture.pts)
                    if times[number : number + 1] == [picture.pts]:
                        yield number, picture


def _reset_decoders() -> None:
    for decoder in _decoders:
        decoder.reset_after_fork()


after_fork(_reset_decoders)


def _from_keyframe(packets: _Packets, pts: int) -> _Packets | None:
    """Skips ahead to the keyframe whose presentation time is `pts`, and returns the packets from there on. Returns
    None if that keyframe is not among them, as after a seek that went too far.
    """
    for packet in packets:
        if packet.is_keyframe and packet.pts is not None and packet.pts >= pts:
            return chain([packet], packets) if packet.pts == pts else None
    return None
