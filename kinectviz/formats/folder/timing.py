"""Works out when a folder's images were taken, and which depth image each frame of its joints table belongs to."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np

from kinectviz.formats.folder.image_names import NUMBER
from kinectviz.formats.stamps import MAX_STAMP_NS, unix_unit_ns
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream, anchor_of


def numbers_in_names(paths: list[Path]) -> list[Decimal] | None:
    """Returns one number from each file's name, choosing the part of the names that increases from file to file.

    Returns None if no part does.
    """
    columns = zip(*(map(Decimal, NUMBER.findall(path.stem)) for path in paths), strict=False)
    rising = [list(column) for column in columns if all(low < high for low, high in pairwise(column))]
    return rising[-1 if len(paths) == 1 else 0] if rising else None


def stamps_in_names(images: Mapping[Stream, list[Path]]) -> dict[Stream, Timestamps] | None:
    """Returns each stream's stamps if all images are named for their time, and otherwise None.

    The time may be a Unix time, or seconds with a fraction.
    """
    stamps = {}
    for stream, paths in images.items():
        numbers = numbers_in_names(paths)
        if numbers is None:
            return None
        unit = unix_unit_ns(numbers[0]) or (SECOND if all("." in str(number) for number in numbers) else None)
        if unit is None or numbers[-1] * unit >= MAX_STAMP_NS:
            return None
        stamps[stream] = np.array([int(number * unit) for number in numbers], np.int64)
    return stamps


def frame_counts(images: Mapping[Stream, list[Path]], note: Callable[[str], None]) -> dict[Stream, F64Array]:
    """Returns each image's offset from the start in frames, by stream, for a folder that has no times.

    Images with the same number in their names count as taken together. Streams whose numbers are unrelated are
    paired in order, and `note` is called to say so.
    """
    anchor = anchor_of(images)
    numbers = {stream: np.array(numbers_in_names(paths) or (), np.float64) for stream, paths in images.items()}
    own = numbers[anchor]
    counts = {anchor: own - own[0] if _is_dense(own) else np.arange(len(images[anchor]), dtype=np.float64)}
    for stream in images.keys() - {anchor}:
        if np.isin(numbers[stream], own).any() or _interleave(numbers[stream], own):
            counts[stream] = extrapolate(numbers[stream], own, counts[anchor])
        else:
            order = np.arange(len(images[stream]), dtype=np.float64)
            counts[stream] = extrapolate(order, np.arange(len(counts[anchor]), dtype=np.float64), counts[anchor])
            note(f"The {stream} and {anchor} images share no numbers, so they are paired in order.")
    return counts


def stored_stamps(stored: object, paths: list[Path], name: str) -> Timestamps:
    """Returns the timestamp of each image in `paths`, from the list `stored` in an export's kinectviz.json.

    If images have been deleted, the rest are looked up by the numbers in their names. `name` is for errors.
    """
    if not isinstance(stored, list) or not all(type(each) is int and abs(each) < MAX_STAMP_NS for each in stored):
        raise KinectVizError(f"{name} must be a list of whole nanoseconds. Correct the file or remove it.")
    if len(stored) != len(paths):
        numbers = numbers_in_names(paths)
        if numbers is None or numbers[-1] >= len(stored):
            raise KinectVizError(
                f"{name} has {len(stored)} stamps for {len(paths)} images. Remove the added images or that file."
            )
        stored = [stored[int(number)] for number in numbers]
    if stored != sorted(stored):
        raise KinectVizError(f"{name} must be in rising order. Correct the file or remove it.")
    return np.array(stored, np.int64)


def depth_frame_numbers(paths: list[Path], wanted: Timestamps) -> Timestamps:
    """Returns, for each depth image, the number by which the `frame` column of joints.csv refers to it.

    That is its index in `paths`, or the number in its name if some images seem to have been deleted. `wanted` holds
    the numbers in that column.
    """
    numbers = np.array(numbers_in_names(paths) or (), np.float64)
    if len(numbers) and numbers[-1] < 2**53 and (numbers == numbers.round()).all():
        past_the_end = np.isin(numbers[numbers >= len(paths)], wanted).any()
        if past_the_end or (numbers[0] == 0 and _is_dense(numbers)):
            return numbers.astype(np.int64)
    return np.arange(len(paths), dtype=np.int64)


def extrapolate(at: F64Array, known_at: F64Array, known: F64Array) -> F64Array:
    """Interpolates the `known` values at the positions `at`, and continues past the ends at the mean slope."""
    slope = (known[-1] - known[0]) / (known_at[-1] - known_at[0]) if known_at[-1] > known_at[0] else 1.0
    return np.asarray(np.interp(at, known_at, known) + (at - at.clip(known_at[0], known_at[-1])) * slope)


def _is_dense(numbers: F64Array) -> bool:
    """Returns whether the numbers mostly go up by one, as a frame counter does, so a gap means a lost frame."""
    return len(numbers) > 1 and np.diff(numbers).min() == 1 and numbers[-1] - numbers[0] < 1.5 * len(numbers)


def _interleave(numbers: F64Array, others: F64Array) -> bool:
    """Returns whether the median of `numbers` lies within the range of `others`.

    That suggests that two streams' file names are times on the same clock.
    """
    return min(len(numbers), len(others)) > 1 and bool(others[0] < np.median(numbers) < others[-1])
