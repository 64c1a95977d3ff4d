"""Opens a video file as a recording of color, and of depth or infrared where a track is 16-bit gray.

A file of no known kind is also tried here.
"""

import logging
import re
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from kinectviz.formats.azure.calibration import azure_calibration
from kinectviz.formats.folder.calibration_files import calibrate, calibrate_color
from kinectviz.formats.image_file import frame_of
from kinectviz.formats.recording import Recording
from kinectviz.formats.stamps import MAX_STAMP_NS, stamps_at_rate, tell_rate
from kinectviz.formats.unread import unread_error
from kinectviz.formats.video.capture_rate import as_captured
from kinectviz.formats.video.colors import color_frame, is_mirror_image, names_its_matrix, planes_of
from kinectviz.formats.video.containers import open_file, videos_in
from kinectviz.formats.video.decoder import VideoDecoder
from kinectviz.formats.video.index import index_video
from kinectviz.formats.video.orientation import Orientation
from kinectviz.formats.video.tone_mapping import wide_color_name
from kinectviz.model.arrays import U16Array
from kinectviz.model.calibration import reflected, with_intrinsics
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.limits import check_image_size
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_FRAMES_TRIED = 30
WORD_LAYOUTS = {"gray16le": "<u2", "gray16be": ">u2"}
_INFRARED = re.compile(r"infrared|(?<![a-z])ir(?![a-z])", re.IGNORECASE)


def open_take(path: Path, options: SourceOptions) -> Recording:
    return VideoRecording(path, options)


class VideoRecording(Recording):
    """A recording of a video file, with up to one track each of color, depth and infrared."""

    def __init__(self, path: Path, options: SourceOptions, azure_json: bytes | None = None) -> None:
        """Opens the file. `azure_json` is the calibration.json of an Azure Kinect recording that has
        been compressed.
        """
        super().__init__(str(path))
        self._options = options
        self._decoders: dict[Stream, VideoDecoder] = {}
        self._pixel_aspect: Fraction | None = None
        self.hidden = 0
        """How many color pictures the file holds before the first that it shows."""
        self.stamps = {}
        try:
            with open_file(path) as container:
                tracks = self._choose_tracks(videos_in(container), path)
        except av.FFmpegError as error:
            raise unread_error(path) from error
        try:
            for stream, track in tracks.items():
                self._add(stream, track, path)
            self._calibrate(path, azure_json)
        except BaseException:
            self.close()
            raise

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns = int(self.stamps[stream][position])
        picture = self._decoders[stream].picture(position)
        if stream is Stream.COLOR:
            return color_frame(picture, time_ns, time_ns, self._options, self._pixel_aspect)
        lens = self.calibration.depth
        words = self._words(picture)
        if words.shape != (lens.height, lens.width):
            raise KinectVizError(
                f"The {stream} frame {position} of {self.name} differs in size from its depth. Split the file."
            )
        return frame_of(words, stream, time_ns, self._units_per_meter)

    def close(self) -> None:
        for decoder in self._decoders.values():
            decoder.close()

    def _choose_tracks(self, videos: dict[int, av.VideoStream], path: Path) -> dict[Stream, int]:
        """Returns the track number for each stream.

        A 16-bit gray track is depth, unless its title or the file's name says infrared, or `--streams` asks for
        something else.
        """
        if not videos:
            raise KinectVizError(f"{path} has no video track that can be decoded. Convert it to H.264 in .mp4.")
        tracks: dict[Stream, int] = {}
        wanted = self._options.streams if len(videos) == 1 else None
        for number, video in videos.items():
            stream = Stream.COLOR
            layout = video.codec_context.format
            if layout is not None and layout.name in WORD_LAYOUTS:
                is_infrared = (
                    _INFRARED.search(video.metadata.get("title") or path.stem) and "depth" not in path.stem
                )
                stream = Stream.INFRARED if is_infrared or video.metadata.get("title") == "IR" else Stream.DEPTH
                if wanted and stream not in wanted:
                    stream = next(
                        (each for each in (Stream.DEPTH, Stream.INFRARED) if each in wanted), Stream.COLOR
                    )
                self.note(f"{path} has 16-bit gray video, which is read as {stream} (--streams).")
            tracks.setdefault(stream, number)
        if len(tracks) < len(videos):
            self.note(f"Left out {len(videos) - len(tracks)} further video track(s) of {path}.")
        return {stream: tracks[stream] for stream in Stream if stream in tracks}

    def _add(self, stream: Stream, track: int, path: Path) -> None:
        """Indexes one track, and sets the stamps and the decoder of its stream."""
        with open_file(path) as container:
            video = videos_in(container)[track]
            if video.codec_context.width:
                check_image_size(video.codec_context.width, video.codec_context.height, str(path))
            codec, rate = video.codec_context.name, video.codec_context.framerate
            index = index_video(container, video, self.name)
            tags = container.metadata | video.metadata
            if stream is Stream.COLOR:
                self._pixel_aspect, self.hidden = video.sample_aspect_ratio, index.hidden
        if not index.count:
            raise unread_error(path)
        if stream is Stream.DEPTH and not self._options.fps:
            self.assumes_rate = True
            self.remedies = {"rate": "Give the rate that it was recorded at with --fps."}
        if index.pts is None or self._options.fps:
            fps = self._options.fps or (float(rate) if rate and 1 <= rate <= 1000 else None)
            self.stamps[stream] = stamps_at_rate(np.arange(index.count), fps)
            if self._options.fps:
                self.note(f"{path} plays at {fps:g} fps (--fps).")
            elif fps:  # FFmpeg makes up 25 for a stream that states none
                self.assume("rate", f"The video has no times, so its header's {fps:.4g} fps is assumed (--fps).")
            else:
                tell_rate(self, None)
        else:
            tick_ns = index.time_base * SECOND
            times_ns = [pts * tick_ns.numerator // tick_ns.denominator for pts in index.pts]
            if max(-times_ns[0], times_ns[-1]) >= MAX_STAMP_NS:
                raise KinectVizError(f"{path} is damaged: its times span centuries. Copy it again.")
            self.stamps[stream] = as_captured(self, np.array(times_ns, np.int64), tags)
        self._decoders[stream] = VideoDecoder(path, index, codec, track)
        self.details["codec"] = codec

    def _calibrate(self, path: Path, azure_json: bytes | None) -> None:
        """Sets the calibration from `azure_json`, from files beside the video, or else from typical values."""
        firsts = {stream: self._first_picture(stream) for stream in self._decoders}
        color = None
        self.details["decoder"] = [*self._decoders.values()][-1].kind
        is_mirrored = any(is_mirror_image(each, self._options) for each in firsts.values())
        if is_mirrored and self._options.mirrored is None:
            self.note(f"{self.name} is shown as a mirror image, as its display matrix says (--no-mirrored).")
        if (picture := firsts.pop(Stream.COLOR, None)) is not None:
            first = color_frame(picture, 0, 0, self._options, self._pixel_aspect)
            color = first.width, first.height
            self._note_colors(picture)
        if not firsts:
            assert color is not None, "there is at least one track"
            calibrate_color(self, color, self._options.intrinsics, is_mirrored)
            return
        stream, picture = next(iter(firsts.items()))
        words = self._words(picture)
        size = words.shape[1], words.shape[0]
        try:
            own = (
                with_intrinsics(azure_calibration(azure_json, size, color), self._options.intrinsics)
                if azure_json
                else None
            )
        except KinectVizError as error:
            log.warning("%s: %s, so that is not used.", self.name, str(error).rstrip("."))
            own = None
        first_depth = words if stream is Stream.DEPTH else None
        self._units_per_meter = calibrate(self, path.parent, size, color, first_depth, self._options, own)
        if is_mirrored and not self.calibration.depth.mirrored:
            self.calibration = reflected(self.calibration, "color lens" in self.provenance.assumed)

    def _note_colors(self, picture: av.VideoFrame) -> None:
        """Adds notes for the user about how this video frame's color is read: whether it is tone mapped, has an
        assumed color matrix, or is cut to 8 bits.
        """
        if kind := wide_color_name(picture):
            self.note(f"{self.name} is {kind} video, which is tone mapped to 8-bit BT.709.")
            return
        if self._options.color_matrix is None and not names_its_matrix(picture):
            self.note(f"{self.name} does not name its color matrix, so bt601 is assumed (--color-matrix).")
        if (bits := max(each.bits for each in picture.format.components)) > 8:
            self.note(f"{self.name} has {bits}-bit color, of which the top 8 bits are used. Depth must be gray16.")

    def _first_picture(self, stream: Stream) -> av.VideoFrame:
        """Returns the stream's first picture that can be decoded."""
        for number in range(min(len(self.stamps[stream]), _FRAMES_TRIED)):
            try:
                return self._decoders[stream].picture(number)
            except KinectVizError:
                continue  # reported when that frame is read
        raise KinectVizError(f"{self.name} is damaged: its first frames cannot be decoded. Copy it again.")

    def _words(self, picture: av.VideoFrame) -> U16Array:
        """Returns the pixel values of a 16-bit gray video frame, rotated and flipped as a video player would
        display them.
        """
        if picture.format.name not in WORD_LAYOUTS:
            raise KinectVizError(f"{self.name} changes from 16-bit gray to {picture.format.name}. Split it there.")
        stored = planes_of(picture)[0].view(WORD_LAYOUTS[picture.format.name])[:, : picture.width]
        return Orientation.of(picture).shown(stored)
