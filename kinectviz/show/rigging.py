"""Placing a rig's sensors while it is shown: by hand, or from a walk."""

import logging
import threading
from pathlib import Path

from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.poses import Pose
from kinectviz.settings.files import is_settings_file
from kinectviz.show.show import Show
from kinectviz.sources.rigs.calibration import calibrate, save_poses
from kinectviz.sources.wiring import Pipeline

log = logging.getLogger(__name__)

_THREAD = "kinectviz-calibration"


def is_calibrating() -> bool:
    return any(thread.name == _THREAD for thread in threading.enumerate())


def start_calibration(show: Show) -> None:
    """The show goes on meanwhile."""
    pipeline, path = show.pipeline, _rig_file(show.pipeline)

    def run() -> None:
        with reported():
            placements = calibrate(pipeline, path)
            pipeline.place({name: each.pose for name, each in placements.items()})
            if any(each.shift for each in placements.values()):  # takes are lined up as they are opened
                show.open(str(path), pipeline.options)
            log.info("Saved %s. %s.", path, "; ".join(f"{name}: {each}" for name, each in placements.items()))

    if not is_calibrating():
        threading.Thread(target=run, name=_THREAD, daemon=True).start()


def place_sensor(show: Show, name: str, pose: Pose) -> None:
    show.pipeline.place({name: pose})


def save_rig(show: Show) -> None:
    path, (_, *others) = _rig_file(show.pipeline), show.pipeline.provider.provenance.sensors.items()
    save_poses(path, dict(others))
    log.info("Saved %s.", path)


def _rig_file(pipeline: Pipeline) -> Path:
    if not is_settings_file(pipeline.name) or len(pipeline.provider.provenance.sensors) < 2:
        raise KinectVizError(
            f"{pipeline.name} is no rig file. Open one, with a [sensors.NAME] table for each sensor."
        )
    return Path(pipeline.name)
