"""The base class of recordings that have a file for each image, however the images were found and timed."""

import logging
from bisect import bisect_right
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinectviz.formats.folder.calibration_files import calibrate, calibrate_color
from kinectviz.formats.folder.image_names import left_out, stream_named
from kinectviz.formats.image_file import WIDE_BITS, ImageFile
from kinectviz.formats.recording import Recording
from kinectviz.formats.stamps import stretched
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream, anchor_of
from kinectviz.model.provenance import Marker
from kinectviz.model.stamps import period_of
from kinectviz.model.usual_calibration import Size, usual_calibration
from kinectviz.settings.source import SourceOptions

log = logging.getLogger(__name__)

_SIZES_SAMPLED = 5
_PLACES_NAMED = 8


class ImageRecording(Recording):
    """A recording with a file for each image. A subclass sets `stamps`, and calls `calibrate_by`."""

    def __init__(self, source: Path, images: dict[Stream, list[Path]]) -> None:
        super().__init__(str(source))
        self._images = images
        self._working_folder = Path() if source.is_absolute() else Path.cwd()
        """Where the images' relative paths start, even if the program changes its working folder later."""
        self._units_per_meter = 1000.0
        self.later_calibrations: list[tuple[int, Calibration]] = []
        """The calibrations after the first, in order, each with the time from which it applies."""

    def load(self, stream: Stream, position: int) -> Frame:
        time_ns = int(self.stamps[stream][position])
        image = ImageFile.read(self._working_folder / self._images[stream][position], stream)
        lens = self.calibration.depth
        if stream is not Stream.COLOR and image.size != (lens.width, lens.height):
            raise KinectVizError(
                f"{image.name} is {image.size[0]}x{image.size[1]}, and the folder's depth is "
                f"{lens.width}x{lens.height}. Keep images of one size in a folder."
            )
        return image.frame(stream, time_ns, self._units_per_meter)

    def calibration_at(self, time_ns: int) -> Calibration:
        place = bisect_right(self.later_calibrations, time_ns, key=lambda each: each[0])
        return self.later_calibrations[place - 1][1] if place else self.calibration

    def retime(self, fps: float) -> None:
        """Scales all stamps, markers and calibration times so that the recording plays at this rate."""
        own = self.stamps[anchor_of(self.stamps)]
        start_ns, factor = int(own[0]), SECOND / fps / period_of(own)

        def moved(time: float) -> float:
            return start_ns / SECOND + (time - start_ns / SECOND) * factor

        self.stamps = {stream: stretched(stamps, start_ns, factor) for stream, stamps in self.stamps.items()}
        self.later_calibrations = [
            (int(stretched(np.array(since), start_ns, factor)), each) for since, each in self.later_calibrations
        ]
        markers = [
            Marker(moved(each.time), each.label, None if each.end is None else moved(each.end))
            for each in self.provenance.markers
        ]
        self.provenance = replace(self.provenance, markers=tuple(markers))
        self.note(f"{self.name} plays at {fps:g} fps (--fps).")

    def report_left_out(self, folder: Path) -> None:
        """Tells the user about the folder's files that look like images but are not read."""
        unused = left_out(folder, {path for paths in self._images.values() for path in paths})
        for home, paths in list(unused.items())[:_PLACES_NAMED]:
            depths = [path for path in paths if stream_named(f"{home.name} {path.name}") is Stream.DEPTH]
            lacks_depth = bool(depths) and Stream.DEPTH not in self._images
            message = (
                f"Left out {len(paths)} image(s) in {home}, such as {(depths if lacks_depth else paths)[0].name}"
            )
            if lacks_depth:
                log.warning("%s. Depth is read from 16-bit PNG, PGM, TIFF, EXR and .npy, so convert them.", message)
            else:
                self.note(f"{message}: they are not named, listed or stored like those that are read.")
        if len(unused) > _PLACES_NAMED:
            self.note(f"Left out the images in {len(unused) - _PLACES_NAMED} more folders.")

    def usual_images(self, needs_color: bool = True) -> tuple[ImageFile | None, Size | None]:
        """Returns (a typical depth, infrared or body-index image, the typical size of the color images).

        Each is None if there are no such images. The size is also None unless `needs_color`.
        """
        aligned = [stream for stream in Stream if stream in self._images and stream is not Stream.COLOR]
        depth = self._usual_image(aligned[0]) if aligned else None
        if not needs_color or Stream.COLOR not in self._images:
            return depth, None
        try:
            return depth, self._usual_image(Stream.COLOR).size
        except KinectVizError:
            if depth is None:
                raise
            return depth, None  # each color frame gives its warning when it is read

    def calibrate_by(
        self,
        folder: Path,
        depth: ImageFile | None,
        color: Size | None,
        options: SourceOptions,
        own: Calibration | None,
        is_unit_known: bool,
    ) -> None:
        """Sets the calibration to `own`, or else to the one in the folder's files, and works out
        the depth's unit.
        """
        if depth is None and color and own is None:
            calibrate_color(self, color, options.intrinsics)
        elif depth is None:
            self.calibration = own or usual_calibration()
        else:
            values = np.zeros(0, np.uint16) if depth.decoded is None else depth.decoded
            first = values if Stream.DEPTH in self._images else None
            self._units_per_meter = calibrate(self, folder, depth.size, color, first, options, own, is_unit_known)

    def _usual_image(self, stream: Stream) -> ImageFile:
        """Returns an image of the most common size among a stream's first few readable ones.

        Raises the first image's error if none is readable.
        """
        images, errors = [], []
        for path in self._images[stream]:
            try:
                images.append(ImageFile.read(path, stream))
            except KinectVizError as error:
                errors.append(str(error))
            if len(images) == _SIZES_SAMPLED:
                break
        if not images:
            raise KinectVizError(errors[0])
        image = max(images, key=lambda image: sum(image.size == other.size for other in images))
        if stream is Stream.COLOR and image.bits in WIDE_BITS:
            self.note(f"{self.name} has color as {image.kind}, of which only the top 8 bits are used.")
        elif image.is_low_byte_first:
            self.note(f"{self.name} has {stream} as {image.kind}.")
        return image
