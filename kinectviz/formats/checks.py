"""Checks that the depth, frame rate and bodies read from a file are plausible for a real sensor.

Every file is checked once when it is opened, whatever its format. This catches a wrong unit, axis or rate.
"""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.recording import SkeletonRecording
from kinectviz.model.bodies import known_positions
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import BodyFrame, DepthFrame, Frame, Stream, anchor_of
from kinectviz.model.stamps import period_of

log = logging.getLogger(__name__)

_BODY_FRAMES_SAMPLED = 16
_ANY_SENSORS_METERS = (0.06, 15.0)
_KINECTS_METERS = (0.15, 8.0)
_V1_METERS = (0.15, 4.5)
_V1_SIZE = (640, 480)
_NEAREST_IN_TUMS_UNIT = 2.2
"""Depth in the TUM RGB-D data set's unit looks five times too far when it is read as millimeters. A Kinect v1 sees
nothing nearer than 0.45 m, which then reads as about this many meters.
"""
_TUM_UNITS_PER_MILLIMETER = 5
_FEWEST_STEPS = 8
"""How many steps between neighboring depth values it takes to show a pattern."""
_MILLIMETER_STEPS = (0.7e-6, 3.5e-6)
"""The range of a step between neighboring depth values, divided by the depth squared, that shows millimeters.

A sensor that measures disparity has one such constant. A Kinect v1's is 2.9e-6 in millimeters, and 0.58e-6 in TUM's
unit.
"""
_SENSORS_FPS = (1.9, 95.0)
_HUMAN_SIZES = (anatomy.SMALLEST_PERSON, 2.0)
_DEFAULT_REMEDY = "It is stored that way, so check the program or the options that it was made with."

_Doubts = Iterator[tuple[str, str]]
"""The problems that a check finds: each is a key of `Recording.remedies` and a clause that says what is wrong."""


def check(take: Recording, streams: Collection[str] | None) -> None:
    """Warns about implausible data in a recording, and stores each warning in its notes and provenance.

    Only the given streams are checked, or all of them if `streams` is None.
    """
    if take.simulated:
        return
    doubts: list[tuple[str, str]] = []
    if not streams or Stream.DEPTH in streams:
        doubts += _check_depth(take)
    if not streams or Stream.BODIES in streams:
        doubts += _check_bodies(take)
    doubts += _check_rate(take)
    for key, problem in doubts:
        take.notes.append(message := _message(take, key, problem))
        log.warning("%s", message)
        doubt = {f"doubtful {key}": f"The source is read as it is, though {problem}."}
        take.provenance = replace(take.provenance, assumed={**take.provenance.assumed, **doubt})


def _message(take: Recording, key: str, problem: str) -> str:
    return f"{take.name}: {problem}. {take.remedies.get(key, _DEFAULT_REMEDY)}"


def _check_depth(take: Recording) -> _Doubts:
    """Yields ("depth", what is wrong) if the depth is empty or outside a sensor's range.

    The first frame is checked, and up to two more if it fails, since a sensor that has just started may see little.
    Raises KinectVizError if millimeters were only assumed, and the depth looks as if it had a finer unit.
    """
    problem = refusal = None
    for frame in _sample(take, Stream.DEPTH, 3):
        assert isinstance(frame, DepthFrame)
        readings = frame.millimeters[frame.millimeters > 0]
        if not len(readings):
            problem = problem or "its depth has no reading from 1 mm to 65 m"
            continue
        nearest, usual = np.quantile(readings[::7] / 1000, (0.01, 0.5))
        assumed = _V1_METERS if frame.size == _V1_SIZE else _KINECTS_METERS
        low, high = assumed if take.assumes_depth_unit else _ANY_SENSORS_METERS
        whose = "a Kinect's" if take.assumes_depth_unit else "a depth sensor's"
        outside = f"most of its depth lies around {usual:.3g} m, outside {whose} range of {low:g} to {high:g} m"
        if take.assumes_depth_unit and usual > _NEAREST_IN_TUMS_UNIT:
            levels = np.flatnonzero(np.bincount(readings))
            is_named_as_tum = frame.size == _V1_SIZE and frame.time > 1e9
            if _has_steps_of_five(levels):
                refusal = "its depth goes up in steps of 5, as whole millimeters do in TUM's unit"
                break
            if _has_millimeter_steps(levels):
                return
            if usual > high:
                refusal = outside
                continue
            if is_named_as_tum and nearest > _NEAREST_IN_TUMS_UNIT:
                refusal = f"its images are named as TUM's are, and nothing in them is nearer than {nearest:.3g} m"
                continue
        if low <= usual <= high:
            return
        problem = outside
    if refusal:
        raise KinectVizError(f"{_message(take, 'depth', refusal)} To keep this unit, state it explicitly.")
    if problem:
        yield "depth", problem


def _has_steps_of_five(levels: NDArray[np.intp]) -> bool:
    """Returns whether an image's distinct depth values, in ascending order, are whole millimeters times five.

    TUM's own images were also scaled by a small correction, which makes about one step in ten longer by 1.
    """
    steps = np.diff(levels)
    # A disparity sensor's steps may be 5 mm at one distance, but they grow by half within a quarter more.
    if len(steps) < _FEWEST_STEPS or levels[-1] < 1.25 * levels[0]:
        return False
    millimeters, rest = np.divmod(steps, _TUM_UNITS_PER_MILLIMETER)
    are_centimeters = (millimeters % 2 == 0).all()
    return bool((rest == 0).mean() > 0.7 and not are_centimeters)


def _has_millimeter_steps(levels: NDArray[np.intp]) -> bool:
    """Returns whether an image's distinct depth values, in ascending order, are as far apart as a disparity
    sensor's are in millimeters.
    """
    steps = np.diff(levels)
    if len(steps) < _FEWEST_STEPS:
        return False
    low, high = _MILLIMETER_STEPS
    constants = steps / (levels[1:] * levels[:-1])
    return bool(((steps > 1) & (constants > low) & (constants < high)).mean() > 0.7)


def _check_rate(take: Recording) -> _Doubts:
    """Yields ("rate", what is wrong) if the frame times were inferred, and give a rate that no sensor has."""
    stamps = {stream: own for stream, own in take.stamps.items() if len(own) > 1}
    if stamps and take.assumes_rate:
        fps = SECOND / period_of(stamps[anchor_of(stamps)])
        if not _SENSORS_FPS[0] <= fps <= _SENSORS_FPS[1]:
            yield "rate", f"it plays at {fps:.3g} frames a second, which no depth sensor gives"


def _check_bodies(take: Recording) -> _Doubts:
    """Checks a sample of the recording's bodies, and yields (topic, what is wrong) if they are implausible.

    They are if their proportions or size are not human, or if they are upside down or below the floor.
    """
    frames = [frame for frame in _sample(take, Stream.BODIES, _BODY_FRAMES_SAMPLED) if isinstance(frame, BodyFrame)]
    seen = [(body, frame.floor) for frame in frames for body in frame.bodies]
    if not seen:
        return
    positions = np.array([known_positions(body.positions, body.tracking) for body, _ in seen], np.float64)
    positions[~positions.any(axis=2)] = np.nan
    floors = np.array([np.full(4, np.nan) if floor is None else floor for _, floor in seen])
    misfit, size = anatomy.median(anatomy.misfits(positions)), anatomy.size_of(positions)
    if misfit > anatomy.WORST_MISFIT:
        yield "joints", "its bodies do not have human proportions"
    elif misfit >= 0 and not _HUMAN_SIZES[0] <= size <= _HUMAN_SIZES[1]:
        yield "size", f"its people are about {1.7 * size:.2g} m tall"
    elif anatomy.uprightness(positions) < -0.5:
        yield "axes", "its people are upside down"
    elif depth := anatomy.depth_under_floor(positions, floors):
        yield "floor", f"its people stand {depth:.2g} m under its floor"


def _sample(take: Recording, stream: Stream, count: int) -> Iterator[Frame]:
    """Yields up to `count` of a stream's frames, evenly spread over the recording and skipping damaged ones.

    For a skeleton file, they are picked only from the frames that hold a body.
    """
    table = take.body_table() if isinstance(take, SkeletonRecording) and stream is Stream.BODIES else None
    positions = range(len(take.stamps.get(stream, ()))) if table is None else table.frames
    for position in positions[:: len(positions) // count + 1]:
        try:
            yield take.load(stream, int(position))
        except KinectVizError:
            continue  # reported when that frame is read
