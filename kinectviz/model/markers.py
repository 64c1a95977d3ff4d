"""Checks the markers and metadata that users add to a take, and finds the markers that remain after a trim."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from kinectviz.model.clock import ROUNDING_SECONDS, SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Marker
from kinectviz.model.stamps import period_of

MAX_MARKERS = 100_000
MAX_METADATA_KEYS = 1000
MAX_LABEL_LENGTH = 1000
"""The most characters in a marker's label or a metadata key."""
MAX_VALUE_LENGTH = 10_000


def check_metadata(metadata: Mapping[str, str], noun: str = "metadata") -> None:
    """Raises KinectVizError if the metadata cannot be stored in a recording.

    That is so if it has too many keys, or if a key or value is too long or is not text. A recording's list of
    assumptions has the same limits, so `noun` says what the error calls the data.
    """
    if len(metadata) > MAX_METADATA_KEYS:
        raise KinectVizError(f"A take holds at most {MAX_METADATA_KEYS} {noun} keys. Remove some.")
    for key, value in metadata.items():
        _check_text(key, f"A take's {noun} key", MAX_LABEL_LENGTH)
        _check_text(value, f"The {noun} for {key!r}", MAX_VALUE_LENGTH)


def check_markers(markers: Sequence[Marker], checked: Sequence[Marker] = ()) -> None:
    """Raises KinectVizError if there are too many markers for one recording, or one has an invalid label or time.

    `checked` is a list that passed earlier. Markers at the start that match it are not checked again.
    """
    if len(markers) > MAX_MARKERS:
        raise KinectVizError(f"A take holds at most {MAX_MARKERS} markers. Remove some, or begin another take.")
    for marker in markers[count_shared(markers, checked) :]:
        _check_text(marker.label, "A marker's label", MAX_LABEL_LENGTH)
        times = (marker.time, marker.time if marker.end is None else marker.end)
        if not all(isinstance(time, Real) and math.isfinite(time) for time in times) or times[1] < times[0]:
            raise KinectVizError(f"The marker {marker.label!r} needs a time in seconds, and no end before that.")


def count_shared(markers: Sequence[Marker], others: Sequence[Marker]) -> int:
    """Returns how many leading markers the two sequences have in common."""
    if markers[: len(others)] == others:  # the usual case, which needs no loop in Python
        return len(others)
    pairs = enumerate(zip(markers, others, strict=False))
    return next(
        (place for place, (one, other) in pairs if one is not other and one != other),
        min(len(markers), len(others)),
    )


def markers_within(markers: Iterable[Marker], begin: float, end: float) -> tuple[Marker, ...]:
    """Returns the markers from `begin` until `end` seconds. An interval that reaches outside is clipped."""
    kept = []
    for marker in markers:
        is_inside = marker.time >= begin - ROUNDING_SECONDS
        reaches_in = marker.end is not None and marker.end > begin + ROUNDING_SECONDS
        if (is_inside or reaches_in) and marker.time < end - ROUNDING_SECONDS:
            clipped = marker if is_inside else replace(marker, time=begin)
            kept.append(replace(clipped, end=end) if marker.end is not None and marker.end > end else clipped)
    return tuple(kept)


def markers_during(markers: Iterable[Marker], first_ns: int, last_ns: int, period_ns: int) -> tuple[Marker, ...]:
    """Returns the markers between `first_ns` and the end of the last frame, which is `last_ns + period_ns`."""
    return markers_within(markers, first_ns / SECOND, (last_ns + period_ns) / SECOND)


def markers_among(markers: Iterable[Marker], times_ns: Sequence[int]) -> tuple[Marker, ...]:
    """Returns the markers between the first of these frame times and one frame period after the last."""
    return markers_during(markers, times_ns[0], times_ns[-1], period_of(np.array(times_ns)))


def markers_moved(markers: Iterable[Marker], seconds: float) -> tuple[Marker, ...]:
    """Returns the markers with their times made later by `seconds`."""
    if not seconds:
        return tuple(markers)
    return tuple(
        replace(each, time=each.time + seconds, end=None if each.end is None else each.end + seconds)
        for each in markers
    )


def _check_text(text: object, what: str, limit: int) -> None:
    if not isinstance(text, str):
        raise KinectVizError(f"{what} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise KinectVizError(f"{what} has {len(text)} characters, and the limit is {limit}. Shorten it.")
