"""Finds the one floor of a whole recording: the floor that the user gave, the source's own, or an estimate."""

import logging
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinectviz.formats.readers import open_take
from kinectviz.model.bodies import ANKLES
from kinectviz.model.described import Described
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace, NoFloorError, find_floor, objection_to
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.recording_index import RecordingIndex
from kinectviz.sources.skeletons.floors import with_floor
from kinectviz.tracking.depth_floor import FOUND_IN_DEPTH, steady_floor

log = logging.getLogger(__name__)

_SAMPLED_FRAMES = 1024
"""About how many frames, spread over a recording, are sampled to find its floor."""
_CHECKED_FRAMES = 32
"""About how many frames, spread over a recording, are used to check a floor that the user gave."""
_AFLOAT_METERS = 0.4
_CHECK = "Check --floor, whose tilt is negative for a sensor that looks down, or --floor-from."
_HOW_TO_READ = ("intrinsics", "depth_scale", "mirrored", "columns", "layout", "topics")
"""The options that also apply to the take of --floor-from, if that is the same kind of file as the source."""


def floor_of(index: RecordingIndex) -> FloorSpace | None:
    """Returns the floor for a whole recording: the one that the user specified, or else one found from its body
    frames or its depth. It returns None if none can be found.
    """
    if index.given_floor is not None:
        return index.given_floor
    if Stream.BODIES not in index.stamps:
        return _floor_in_depth(index)
    count = _body_frames_in(index)
    for stride in dict.fromkeys((count // _SAMPLED_FRAMES + 1, 1)):
        with suppress(NoFloorError):
            frames = index.body_frames(range(0, count, stride))
            floor = find_floor((index.set_of(0, frame.time_ns, frame) for frame in frames), index.take.name)
            # A floor that comes with the frames may itself be an estimate, made when they were read or recorded.
            earlier = index.take.provenance.assumed.get("floor")
            return replace(floor, origin=earlier, is_assumed=True) if earlier and not floor.is_assumed else floor
    return None


def given_floor(options: SourceOptions, source: str) -> FloorSpace | None:
    """Returns the floor that --floor states or --floor-from names, or None if neither is given."""
    if options.floor is not None and options.floor_from is not None:
        raise KinectVizError("--floor and --floor-from each give the floor. Leave one of them out.")
    if options.floor is not None:
        return FloorSpace.under_sensor(*options.floor)
    if options.floor_from is None:
        return None
    path = Path(options.floor_from)
    if not path.exists():
        raise KinectVizError(f"--floor-from {path} does not exist. Name a take from the same sensor position.")
    shared = _HOW_TO_READ if path.suffix.lower() == Path(source).suffix.lower() else ()
    own = SourceOptions(**{name: value for name, value in options.given().items() if name in shared})
    with closing(open_take(str(path), own)) as take:
        floor = floor_of(RecordingIndex(with_floor(take)))
    if floor is None:
        raise KinectVizError(
            f"--floor-from {path} shows no floor. Name a take in which someone stands in full view, or use --floor."
        )
    return replace(floor, origin=f"Taken from {path.resolve().name}. {floor.origin}")


def _check_given_floor(floor: FloorSpace, index: RecordingIndex) -> None:
    """Raises KinectVizError if the people in this recording cannot be on the floor that the user gave."""
    count = _body_frames_in(index)
    sets: list[FrameSet] = []
    for position in range(0, count, count // _CHECKED_FRAMES + 1):
        with suppress(KinectVizError):  # damage is reported when that frame is read
            frame = index.frame(Stream.BODIES, position)
            sets.append(index.set_of(0, frame.time_ns, frame))
    if objection := objection_to(floor, sets):
        raise KinectVizError(
            f"The floor that was given cannot be that of {index.take.name}: {objection}. "
            f"By it, {floor.describe()}. {_CHECK}"
        )
    _warn_if_afloat(floor, sets, index.take.name)


def _warn_if_afloat(floor: FloorSpace, sets: list[FrameSet], name: str) -> None:
    """Warns if people stand well above the floor that the user gave.

    They may be on a raised platform, but more often the sensor's tilt was given with the wrong sign.
    """
    bodies = [body for frames in sets for body in frames.bodies if body.tracking[ANKLES].all()]
    heights = [floor.points(body.positions[ANKLES])[:, 1].min() for body in bodies]
    if heights and (height := np.median(heights)) > _AFLOAT_METERS:
        log.warning("The people in %s stand %.1f m above the floor that was given. %s", name, height, _CHECK)


def _body_frames_in(index: RecordingIndex) -> int:
    """Returns how many of a recording's body frames may be sampled to find or check the floor. For an endless
    recording, such as the simulated demo, only the start counts.
    """
    stamps = index.stamps.get(Stream.BODIES, ())
    return len(index.span()) if index.is_endless and len(stamps) else len(stamps)


def _floor_in_depth(index: RecordingIndex) -> FloorSpace | None:
    """Returns the floor that the first, middle and last depth frames agree on, or None."""
    last = len(index.span()) - 1
    sets = (index.load_what_is_sound(number, (Stream.DEPTH,)) for number in (0, last // 2, last))
    if (plane := steady_floor((each.depth, each.calibration) for each in sets if each.depth)) is None:
        return None
    log.info("%s has no floor of its own. Its depth shows one %.2f m below the sensor.", index.take.name, plane[3])
    return FloorSpace(plane.astype(np.float64), FOUND_IN_DEPTH, is_assumed=True)


def use_given_floor(floor: FloorSpace | None, index: RecordingIndex, origin: Described) -> None:
    """Makes a recording use the floor that the user gave, if any, after checking that its people could stand on it.

    It also replaces what the provenance says was assumed about the floor. A live sensor needs no such step: its
    frames keep their own floor for recording, and a pipeline stage puts the user's floor into its frame sets.
    """
    if floor is None:
        return
    _check_given_floor(floor, index)
    index.given_floor = floor
    assumed = {what: why for what, why in origin.provenance.assumed.items() if what != "floor"}
    if floor.is_assumed:
        assumed["floor"] = floor.origin
    origin.provenance = replace(origin.provenance, assumed=assumed)
