"""Applies `--mirrored` to a source. The images stay as they are, and only their lenses change."""

import logging

from kinectviz.drivers.device import Device
from kinectviz.formats.recording import Recording
from kinectviz.model.body_table import BodyTable
from kinectviz.model.calibration import Calibration, reflected
from kinectviz.model.frames import Stream
from kinectviz.model.usual_calibration import V2_DEPTH, color_only_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.skeletons.floors import TakeWrapper

log = logging.getLogger(__name__)


def with_mirroring(source: Device | Recording, options: SourceOptions) -> Device | Recording:
    """Applies `--mirrored`, by which the user says whether the images are mirrored, and returns the source.

    A recording is wrapped so that its calibration says so. Where the option can have no effect, the source is
    returned as it is, with a warning that says why.
    """
    if options.mirrored is None:
        return source
    if reason := _why_no_effect(source, options):
        message = f"--{'' if options.mirrored else 'no-'}mirrored has no effect on {source.name}: {reason}."
        source.notes.append(message)
        log.warning("%s", message)
        return source
    return _MirroredTake(source, options.mirrored) if isinstance(source, Recording) else source


def _why_no_effect(source: Device | Recording, options: SourceOptions) -> str | None:
    """Returns the reason why `--mirrored` cannot apply to this source, or None if it can."""
    if isinstance(source, Device):
        # Webcams and streams cannot know, so they take the option themselves and list it among their details.
        return None if "mirrored" in source.details else "it knows its own left and right"
    if source.stamps.keys() <= {Stream.BODIES, Stream.HANDS}:
        return "it has no images"
    if source.others:
        return "a rig's sensors were placed with their images as recorded"
    keeps_bodies = Stream.BODIES in source.stamps and options.skeletons not in ("model", "none")
    is_changed = source.calibration.color.mirrored != options.mirrored
    if is_changed and Stream.HANDS in source.stamps.keys() & set(options.streams or Stream):
        return "its fingers are already read. Leave hands out of --streams, and add --fingers to read them again"
    if keeps_bodies and is_changed and source.provenance.bodies_from == "model":
        return "its bodies are already estimated. Add --skeletons model to estimate them again"
    return None


class _MirroredTake(TakeWrapper):
    """A recording whose calibration has the mirroring that the user stated, in place of its own."""

    def __init__(self, take: Recording, mirrored: bool) -> None:
        super().__init__(take)
        self._mirrored = mirrored
        self.calibration = self._as_stated(take.calibration)

    def calibration_at(self, time_ns: int) -> Calibration:
        return self._as_stated(super().calibration_at(time_ns))

    def body_table(self) -> BodyTable | None:
        return self.inner.body_table()

    def _as_stated(self, calibration: Calibration) -> Calibration:
        """Returns a calibration of the inner recording with the stated mirroring."""
        if self.stamps.keys() == {Stream.COLOR} and calibration.depth == V2_DEPTH and not self.simulated:
            # Takes and folders that earlier releases made of plain video hold a Kinect v2's optics in place of any.
            return color_only_calibration((calibration.color.width, calibration.color.height), None, self._mirrored)
        if calibration.color.mirrored == self._mirrored:
            return calibration
        return reflected(calibration, "color lens" in self.provenance.assumed)
