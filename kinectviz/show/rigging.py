"""Calibrates the rig that a show is playing, and saves its sensors' poses."""

import logging
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import is_settings_file
from kinectviz.show.switcher import SourceSwitcher
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.rigs.calibration import calibrate, save_poses
from kinectviz.util.background import in_background

log = logging.getLogger(__name__)


class RigCalibration:
    """Finds the poses of a rig's sensors on a thread of its own, while the show goes on."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._path = _rig_file(pipeline)
        self.result = in_background(lambda: calibrate(pipeline, self._path))

    def apply(self, sources: SourceSwitcher) -> None:
        """Gives the rig's sensors their calibrated poses, or raises the error that the calibration failed with.

        If it also found time offsets between the sensors' recordings, the rig is reopened. Call it once `result` is
        done.
        """
        placements = self.result.result()
        if sources.source.pipeline is self._pipeline:
            self._pipeline.place({name: each.pose for name, each in placements.items()})
            if any(each.shift for each in placements.values()):  # takes are lined up as they are opened
                sources.open(str(self._path), self._pipeline.options)
        log.info("Saved %s. %s.", self._path, "; ".join(f"{name}: {each}" for name, each in placements.items()))


def save_rig(pipeline: Pipeline, copy: Path | None = None) -> None:
    """Writes the sensors' current poses into the rig's file, or into a `copy` of that file.

    The first sensor has none, as it is the origin.
    """
    path = copy or _rig_file(pipeline)
    _, *others = pipeline.provenance.sensors.items()
    save_poses(path, dict(others))
    log.info("Saved %s.", path)


def _rig_file(pipeline: Pipeline) -> Path:
    """Returns the rig file that the pipeline was opened from. Raises KinectVizError if there is none."""
    if not is_settings_file(pipeline.name) or len(pipeline.provenance.sensors) < 2:
        raise KinectVizError(
            f"{pipeline.name} is no rig file. Open one, with a [sensors.NAME] table for each sensor."
        )
    return Path(pipeline.name)
