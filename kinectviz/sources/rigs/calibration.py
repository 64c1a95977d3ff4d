"""Calibrates a rig: finds its sensors' poses from what each of them saw of one person's walk."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.drivers.registry import pose_option_of
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet, body_frames_of
from kinectviz.model.frames import BACKGROUND, BodyFrame, Stream
from kinectviz.model.poses import IDENTITY, Pose, moved, pose_of
from kinectviz.settings.declared import flag_name
from kinectviz.settings.files import read_config
from kinectviz.settings.rig_file import save_sensors
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.rigs.stored import RigIndex
from kinectviz.sources.sink import Sink
from kinectviz.tracking.cloud_fit import refined
from kinectviz.tracking.pose_fit import PoseFit, fit_pose
from kinectviz.tracking.tracks import Track, offset_by_motion, tracks_of
from kinectviz.util.extras import install_command
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_WALK_SECONDS = 20.0
_FARTHEST_METERS = 6.0
_WORSE_JOINTS = 1.5
"""The factor by which a refined pose may fit the joints worse, and still be accepted.

Each sensor puts joints toward the skin that it sees, so the true pose does not fit them best.
"""


@dataclass(frozen=True)
class Placement:
    """The pose that was found for one sensor, with how well it fits and how many frames it rests on."""

    pose: Pose
    error: float
    """The median distance in meters between this sensor's joints and the other sensors'."""
    frames: int
    is_refined: bool
    shift: float
    """The seconds to add to the sensor's offset."""

    def __str__(self) -> str:
        how = "joints, refined on the clouds" if self.is_refined else "joints"
        shift = f", {self.shift:+.3f} s in time" if self.shift else ""
        return f"{self.error * 100:.1f} cm of error remains (from {self.frames} frames of {how}{shift})"


class _Walk(Sink):
    """Collects what a rig's sensors see while a person walks about for calibration.

    For each sensor, it keeps all the body frames, and one frame set that has depth.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = list(names)
        self._bodies: dict[str, dict[int, BodyFrame]] = defaultdict(dict)
        self._heard: set[str] = set()
        self._depth_sets: dict[str, FrameSet] = {}

    def on_set(self, frames: FrameSet) -> None:
        self.see(frames.views)

    def see(self, views: Mapping[str, FrameSet]) -> None:
        """Stores the bodies, and a sample of depth, from the sensors' simultaneous frame sets, given by name."""
        self._heard.update(views)
        for name, view in views.items():
            self._bodies[name].update({frame.time_ns: frame for frame in body_frames_of(view)})
            if view.depth is not None and (name not in self._depth_sets or len(views) == len(self.names)):
                self._depth_sets[name] = view

    def placements(self, may_shift: bool = False) -> dict[str, Placement]:
        """Fits the pose of each sensor relative to the first, and returns the results by sensor name.

        With `may_shift`, each sensor's time offset is fitted too. A sensor whose view does not overlap the first's
        is placed by way of those whose views do.
        """
        if silent := [name for name in self.names if name not in self._heard]:
            raise KinectVizError(
                f"No frames came from {' or '.join(silent)}. Try it alone with `kinectviz info SOURCE`."
            )
        if unseeing := [
            name for name in self.names if not any(f.bodies for f in tuple(self._bodies[name].values()))
        ]:
            raise KinectVizError(
                f"Nobody was seen by {' or '.join(unseeing)}. Walk where each sensor sees all of you. "
                "One without skeletons of its own needs --skeletons model."
            )
        first, *waiting = self.names
        tracks = {name: tracks_of(tuple(self._bodies[name].values())) for name in self.names}
        known, cloud, placements = tracks[first], self._cloud(first, IDENTITY), {}
        while waiting:
            name, fit, shift = _best_placed({name: tracks[name] for name in waiting}, known, may_shift)
            better = self._refined(name, fit, cloud)
            pose = fit.pose if better is None else better
            placements[name] = Placement(pose_of(pose), fit.error(pose), fit.frames, better is not None, shift)
            known = known + [Track(each.times + shift, moved(each.joints, pose)) for each in tracks[name]]
            cloud = np.concatenate([cloud, self._cloud(name, pose)])
            waiting.remove(name)
        return {name: placements[name] for name in self.names[1:]}

    def _refined(self, name: str, fit: PoseFit, known: F64Array) -> F64Array | None:
        """Refines the named sensor's pose by aligning its point cloud with the `known` one, and returns the new
        pose matrix. It returns None if that is impossible, or if the new pose fits the people's joints much worse
        than `fit` does.
        """
        if not len(known) or name not in self._depth_sets:
            return None
        if not find_spec("small_gicp"):
            log.info("%s is not refined on the clouds. For that: %s", name, install_command("network"))
            return None
        better = refined(fit.pose, known, self._cloud(name, IDENTITY))
        return better if better is not None and fit.error(better) < _WORSE_JOINTS * fit.error() else None

    def _cloud(self, name: str, pose: F64Array) -> F64Array:
        """Returns a sensor's points of the room, moved by a pose. People are left out, because they move."""
        if (frames := self._depth_sets.get(name)) is None:
            return np.empty((0, 3))
        points = frames.points()
        is_room = True if frames.body_index is None else frames.body_index == BACKGROUND
        return moved(points[(points[..., 2] < _FARTHEST_METERS) & is_room], pose)


def calibrate(
    pipeline: Pipeline, path: Path, start: float = 0.0, seconds: float | None = None
) -> dict[str, Placement]:
    """Finds the poses of a rig's sensors from a person's walk, and writes them into the rig file at `path`.

    A live rig is watched, and a stored one is read. It returns the fitted pose and its error for each sensor but
    the first, by name.
    """
    walk = _Walk(pipeline.provenance.sensors)
    index = pipeline.stored() if pipeline.has_random_access else None
    has_end = index is not None and not index.is_endless
    if isinstance(index, RigIndex):
        numbers = index.span(start, seconds or (None if has_end else _WALK_SECONDS))
        for number in with_progress(numbers, "Reading bodies", len(numbers)):
            walk.see(index.views(number, (Stream.BODIES,)))
        walk.see(index.views(numbers[len(numbers) // 2], (Stream.DEPTH, Stream.BODY_INDEX)))
    else:
        time.sleep(start)
        log.info("For %g s from now, let one person walk about where the views overlap.", seconds or _WALK_SECONDS)
        pipeline.attach(walk)
        try:
            pipeline.run(seconds or _WALK_SECONDS)
        finally:
            pipeline.detach(walk)
    placements = walk.placements(may_shift=has_end)
    poses = {name: each.pose for name, each in placements.items()}
    save_poses(path, poses, {name: each.shift for name, each in placements.items()})
    return placements


def save_poses(path: Path, poses: Mapping[str, Pose], shifts: Mapping[str, float] = {}) -> None:
    """Writes poses into a rig file, and adds `shifts`, in seconds, to the sensors' offsets."""
    entries, changes = read_config(path)["sensors"], dict[str, dict[str, Any]]()
    for name, pose in poses.items():
        entry, changes[name] = entries[name], {"pose": list(pose)}
        pose_option = pose_option_of(entry.source)
        if pose_option and pose_option not in entry.options:
            changes[name][flag_name(pose_option)] = list(entry.pose)  # it stays where it truly stands
        if shifts.get(name) and entry.offset is not None:
            changes[name]["offset"] = round(entry.offset + shifts[name], 3)
    save_sensors(path, changes)


def _best_placed(
    candidates: Mapping[str, list[Track]], known: list[Track], may_shift: bool
) -> tuple[str, PoseFit, float]:
    """Chooses the sensor to place next, and returns (its name, its pose fit, its time shift in seconds).

    Of the candidates whose pose can be fitted, that is the one that shares the most frames with `known`, the joint
    tracks of the sensors already placed. Raises KinectVizError if none can be fitted.
    """
    fits, refusals = [], []
    for name, tracks in candidates.items():
        own: list[tuple[str, PoseFit, float]] = []
        shifts = _shifts(known, tracks) if may_shift else [0.0]
        for shift in shifts:
            try:
                fit = fit_pose(known, [replace(each, times=each.times + shift) for each in tracks])
            except KinectVizError as error:
                refusals.append(f"Sensor {name} {error}")
            else:
                if not own or fit.error() < 0.9 * own[0][1].error():  # a shift must be clearly better than none
                    own = [(name, fit, shift)]
        fits += own
    if not fits:
        raise KinectVizError(refusals[0])
    return max(fits, key=lambda each: each[1].frames)


def _shifts(known: list[Track], tracks: list[Track]) -> Iterator[float]:
    """Yields the time shifts, in seconds, to try for lining up one sensor's joint `tracks` with the `known` ones.

    The first is 0. The second, if there is one, is the shift at which the people's motion matches.
    """
    yield 0.0
    if (shift := offset_by_motion(known, tracks)) is not None and abs(shift) > 0.01:
        yield round(shift, 3)
