"""Opens a capture app's folder as a recording."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinectviz.formats.folder import timing
from kinectviz.formats.folder.calibration_files import SAME_PLACE, size_seen_by, unless_overridden
from kinectviz.formats.folder.captures import Capture
from kinectviz.formats.folder.image_recording import ImageRecording
from kinectviz.formats.folder.lens_files import Pinhole
from kinectviz.formats.stamps import DEFAULT_FPS, MAX_STAMP_NS, tell_rate
from kinectviz.formats.video.reader import VideoRecording
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.calibration import Calibration, registered, with_intrinsics
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream, anchor_of
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import Size, have_one_shape, refitted
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_NOTICED_CHANGE = 0.005
"""The change of a lens, as a share of its focal length, that makes a new calibration. A phone's lens changes a
little in every frame as it focuses.
"""
_REALSENSE_COLOR_FOCAL = 1.28
"""The focal length of a RealSense D415's or D435's color camera, in image heights."""


class CaptureRecording(ImageRecording):
    """A recording of a folder from a capture app, such as Record3D. Its color may come from a video file."""

    def __init__(self, folder: Path, options: SourceOptions, capture: Capture, source: Path | None = None) -> None:
        """Opens the capture. `source` is the single file that the user opened, if it was not the folder."""
        super().__init__(source or folder, capture.images)
        self._video: VideoRecording | None = None
        own_units = capture.units_per_meter and not options.depth_scale
        self._units = [capture.units_per_meter[each] for each in capture.numbers[Stream.DEPTH]] if own_units else []
        self.note(f"Read {self.name} as {capture.title}.")
        try:
            numbers = capture.numbers | self._open_video(capture, options)
            self._set_stamps(capture, numbers, options.fps)
            self._calibrate(folder, capture, options)
            if source is None:
                self.report_left_out(folder)
        except BaseException:
            self.close()
            raise

    def load(self, stream: Stream, position: int) -> Frame:
        if stream is Stream.DEPTH and self._units:
            self._units_per_meter = self._units[position]
        if stream is not Stream.COLOR or self._video is None:
            return super().load(stream, position)
        time_ns = int(self.stamps[stream][position])
        return replace(self._video.load(stream, position), time_ns=time_ns, arrival_ns=time_ns)

    def close(self) -> None:
        if self._video is not None:
            self._video.close()

    def _open_video(self, capture: Capture, options: SourceOptions) -> dict[Stream, F64Array]:
        """Opens the capture's color video, and returns {Stream.COLOR: the frame number of each video frame}.

        The result is empty if there is no video, if it cannot be read, or if color is not wanted.
        """
        if capture.video is None or Stream.COLOR not in (options.streams or [*Stream]):
            return {}
        coding = {"color_matrix": options.color_matrix, "color_range": options.color_range}
        try:
            # The folder has the lens, so any is given here to keep the video from telling of an assumed one.
            self._video = VideoRecording(
                capture.video, SourceOptions(streams=("color",), intrinsics=(1, 1, 0, 0), **coding)
            )
        except KinectVizError as error:
            log.warning("The color of %s is left out. %s", self.name, error)
            return {}
        self.notes += self._video.notes
        self.details |= self._video.details
        # Stray Scanner stamps its first picture before the video's start, so players hide it.
        numbers = self._video.hidden + np.arange(len(self._video.stamps[Stream.COLOR]), dtype=np.float64)
        last_depth = capture.numbers[Stream.DEPTH][-1]
        if abs(numbers[-1] - last_depth) > 1:
            log.warning(
                "%s has %d pictures, and depth is numbered up to %d. They are paired from the start.",
                *(capture.video, numbers[-1] + 1, last_depth),
            )
        if not capture.seconds and "rate" not in self._video.provenance.assumed:
            seconds = self._video.stamps[Stream.COLOR] / SECOND
            capture.seconds = dict(zip(numbers.tolist(), seconds.tolist(), strict=True))
        return {Stream.COLOR: numbers}

    def _set_stamps(self, capture: Capture, numbers: dict[Stream, F64Array], fps: float | None) -> None:
        """Sets each stream's timestamps from the times that the capture app stored.

        A frame without a time gets one by interpolating between frame numbers. Without usable times, a fixed frame
        rate applies.
        """
        stated = (each for each in capture.seconds.items() if max(map(abs, each)) < MAX_STAMP_NS / SECOND)
        known_at, known = np.array(sorted(stated), np.float64).reshape(-1, 2).T
        is_timed = (np.diff(known) > 0).all() and len(known) >= min(2, len(numbers[anchor_of(numbers)]))
        if len(known) > 1 and not is_timed:
            log.warning("The times in %s do not rise from frame to frame, so they are not used.", self.name)
        if not is_timed:
            first = numbers[anchor_of(numbers)][0]
            rate = fps or capture.fps
            known_at, known = np.array([first, first + 1]), np.array([0, 1 / (rate or DEFAULT_FPS)])
            tell_rate(self, rate)

        def stamps_of(own: F64Array) -> Timestamps:
            times_ns = timing.extrapolate(own, known_at, known) * SECOND
            return np.asarray(np.rint(times_ns.clip(-MAX_STAMP_NS, MAX_STAMP_NS)), np.int64)

        self.stamps = {stream: stamps_of(own) for stream, own in numbers.items()}
        if is_timed and fps:
            self.retime(fps)

    def _calibrate(self, folder: Path, capture: Capture, options: SourceOptions) -> None:
        """Sets the calibrations from the capture's lenses if it has any, and otherwise from the folder's files."""
        depth, color = self.usual_images()
        if self._video is not None:
            color = self._video.calibration.color.width, self._video.calibration.color.height
        size = depth.size if depth else color
        own = None
        assert size is not None, "a capture has images"
        with unless_overridden(self, options):
            own = self._follow_lens(capture, size, color, options.intrinsics)
        self.calibrate_by(folder, depth, color, options, own, capture.is_unit_known)
        if color and depth and not capture.is_registered and Stream.COLOR in (options.streams or [*Stream]):
            self._add_color_camera(capture, color)

    def _follow_lens(
        self, capture: Capture, size: Size, color: Size | None, intrinsics: tuple[float, ...] | None
    ) -> Calibration | None:
        """Builds calibrations from the capture's per-frame lenses, and returns the first, or None if it has none.

        Each noticeable later change of the lens is stored in `later_calibrations`, with its time.
        """
        anchor = anchor_of(capture.numbers)
        changes: list[tuple[int, Calibration]] = []
        last: Pinhole | None = None
        for number, (pinhole, stated) in sorted(capture.lenses.items()):
            if last is None or (
                np.abs(np.subtract(pinhole, last)).max() > _NOTICED_CHANGE * last[0] and not intrinsics
            ):
                lens = Lens(*(stated or size_seen_by(pinhole, size, color)), *pinhole)
                if not have_one_shape((lens.width, lens.height), size):
                    raise KinectVizError(
                        f"The lens in {self.name} is for {lens.width}x{lens.height} images, and those there are "
                        f"{size[0]}x{size[1]}. If they were turned or cropped, give their lens with --intrinsics."
                    )
                place = min(int(np.searchsorted(capture.numbers[anchor], number)), len(self.stamps[anchor]) - 1)
                calibration = Calibration(refitted(lens, size), refitted(lens, color or size))
                changes.append((int(self.stamps[anchor][place]), with_intrinsics(calibration, intrinsics)))
                last = pinhole
        self.later_calibrations = changes[1:]
        return changes[0][1] if changes else None

    def _add_color_camera(self, capture: Capture, size: Size) -> None:
        """Gives each calibration a color lens of its own, for color that is not registered to depth.

        This is for RealSense snapshots. The RealSense Viewer does not save the color camera's position, so it is
        assumed to be the depth camera's.
        """
        if capture.color_lens is None:
            focal = _REALSENSE_COLOR_FOCAL * size[1]
            lens = Lens(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
            doubt = (
                "The color camera's lens and place are not stated, so a D435's lens is assumed, in depth's place."
            )
        else:
            pinhole, stated = capture.color_lens
            lens, doubt = refitted(Lens(*(stated or size), *pinhole), size), SAME_PLACE
        if lens != registered(self.calibration.depth, size).color:
            self.doubt("color lens", doubt, "Color may lie beside its points. A .bag recording has both cameras.")
        self.calibration = replace(self.calibration, color=lens)
        self.later_calibrations = [(since, replace(each, color=lens)) for since, each in self.later_calibrations]
