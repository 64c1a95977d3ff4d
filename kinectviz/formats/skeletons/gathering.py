"""Groups the body rows of a skeleton file into frames, and works out each body's id and each frame's time."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.skeletons.body_rows import BodyFrames, Rows
from kinectviz.formats.skeletons.cells import (
    Cells,
    Places,
    cells_of,
    distinct,
    filled_down,
    is_missing,
    mapped,
    whole_number,
)
from kinectviz.formats.skeletons.damage import garbled_cells, stray_values
from kinectviz.formats.skeletons.names import ID, squashed
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, are_few, quoted
from kinectviz.formats.skeletons.space import to_camera_space
from kinectviz.formats.skeletons.times import Clock, Times, finest_times, frame_stamps
from kinectviz.formats.stamps import DEFAULT_FPS, rate_note, stamps_at_rate
from kinectviz.model.arrays import F64Array, Timestamps
from kinectviz.model.body_table import BodyTable
from kinectviz.model.frames import BACKGROUND
from kinectviz.model.limits import MAX_BODIES_IN_FRAME, MAX_PLAYERS

_ANOTHER_PERSON_METERS = 0.3
"""A jump of the body's middle between rows that suggests another person. Nobody keeps moving this far per frame."""
_NOBODY = -1


def gather(
    rows: Rows,
    file: SkeletonFile,
    unit: str | None = None,
    ids: Cells | None = None,
    frames: Cells | None = None,
    clocks: Sequence[Clock] = (),
) -> BodyFrames:
    """Converts rows to camera space, and returns them sorted and grouped into stamped frames.

    `unit` is the length unit that the file states. `ids`, `frames` and `clocks` are its columns of body ids, frame
    numbers and times, as far as it has them.
    """
    usable, numbers, times = _usable_rows(rows, frames, clocks, file)
    if not usable.all():
        rows, ids = rows[usable], None if ids is None else ids[usable]
    lines = rows["line"]
    middles = to_camera_space(rows, unit, file)
    present = np.isfinite(middles[:, 0])
    known_ids, people = _body_ids(ids, rows["index"], present, file)
    if numbers is not None and times and known_ids and _only_count_rows(numbers, times.offsets, people):
        numbers = None
        file.found("frames by time, since the frame numbers count rows")

    keys = numbers.astype(np.float64) if numbers is not None else times.offsets if times else np.zeros(len(rows))
    order = _in_order(keys, people, middles, lines, file)
    if not known_ids:
        people = _people_by_place(keys, order, middles, numbers is not None, file)
    if numbers is not None:
        order = _without_repeats(order, numbers, people, rows, known_ids, file)
    begins = _frame_starts(keys[order], people[order], numbers is not None)
    firsts = order[begins]
    places = (np.cumsum(begins) - 1)[present[order]]
    order = order[present[order]]
    if len(crowds := np.flatnonzero(np.bincount(places) > MAX_BODIES_IN_FRAME)):
        raise file.error(
            f"one frame has more than the limit of {MAX_BODIES_IN_FRAME} bodies. Check which columns are which: "
            "--columns id=COLUMN,frame=COLUMN, or =none.",
            lines[firsts[crowds[0]]],
        )

    numbers = None if numbers is None else numbers[firsts]
    stamps = frame_stamps(times, firsts, lines, file) if times else None
    is_timed = stamps is not None
    if stamps is None:
        stamps = _counted_stamps(np.arange(len(firsts)) if numbers is None else numbers, file)
    kept = rows if np.array_equal(order, np.arange(len(rows))) else rows[order]
    body_ids = np.array(known_ids or range(1, MAX_PLAYERS + 1), object)[people[order]]
    return BodyFrames(BodyTable(stamps, rows["floor"][firsts], kept, places, body_ids), is_timed, numbers)


def occurrences(*keys: NDArray[Any]) -> Places:
    """Returns, for each row, how many earlier rows have the same values in all of the given columns. For one column
    [7, 7, 9, 7], that is [0, 1, 0, 2].
    """
    order, places = np.lexsort(keys), np.arange(len(keys[0]))
    is_new = np.any([np.diff(key[order], prepend=key[order[:1]]) != 0 for key in keys], axis=0)
    places[order] = places - np.maximum.accumulate(places * is_new)
    return places


def _usable_rows(
    rows: Rows, frames: Cells | None, clocks: Sequence[Clock], file: SkeletonFile
) -> tuple[NDArray[np.bool_], Timestamps | None, Times | None]:
    """Returns (a mask of the undamaged rows to keep, their frame numbers, their times), with None for a column that
    the file lacks.

    If the file has neither frame numbers nor times, a damaged row is kept as an empty frame, so that the later
    frames keep their timing.
    """
    lines = rows["line"]
    usable = ~rows["damaged"]

    def leave_out(places: Places, problem: str) -> None:
        file.leave_out([(line, problem) for line in np.unique(lines[places]).tolist()], len(rows))
        usable[places] = False

    def moments() -> tuple[Timestamps | None, Times | None]:
        numbers = _frame_numbers(None if frames is None else frames[usable], lines[usable], file)
        return numbers, finest_times(
            [(name, cells[usable], how) for name, cells, how in clocks], lines[usable], file
        )

    keys = [cells for _, cells, meaning in clocks if meaning.is_sure] + ([] if frames is None else [frames])
    for cells in keys:
        if len(garbled := np.flatnonzero(garbled_cells(cells) & usable)):
            leave_out(
                garbled, f"{quoted(cells[garbled[0]])} is not a time or frame number like the others. Correct it."
            )
    numbers, times = moments()
    if numbers is None and times is None:
        return np.ones(len(rows), bool), None, None
    columns = [column for column in (numbers, times.offsets if times else None) if column is not None]
    if len(strays := np.flatnonzero(usable)[np.any([stray_values(column) for column in columns], axis=0)]):
        leave_out(strays, "the time or frame number lies far from all the others. Correct it.")
        numbers, times = moments()
    return usable, numbers, times


def _frame_numbers(cells: Cells | None, lines: Places, file: SkeletonFile) -> Timestamps | None:
    """Returns a column's frame numbers, or None if there is no such column or it is empty."""
    if cells is None or is_missing((cells := filled_down(cells))[0]):
        return None
    numbers = mapped(cells, whole_number, float)
    if len(odd := np.flatnonzero(~(np.abs(numbers) < 2**53))):
        problem = f"{quoted(cells[odd[0]])} is not a frame number. Correct it, or use --columns frame=none."
        raise file.error(problem, lines[odd[0]])
    return numbers.astype(np.int64)


def _counted_stamps(numbers: Timestamps, file: SkeletonFile) -> Timestamps:
    """Returns stamps for frames without times, from their numbers and the frame rate.

    Frames that share a number are spread evenly over the time to the next number.
    """
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if file.own_rate or file.is_rate_stated:
        file.found(f"{file.own_rate:g} fps" if file.own_rate else rate_note(file.fps))
    else:
        file.found("no times")
        rate = f"{file.layout}'s usual {file.fps:g}" if file.fps else f"{DEFAULT_FPS:g}"
        file.assumed["rate"] = f"The joints have no times, so {rate} fps is assumed (--fps)."
    if not file.fps:
        file.assumes_rate = True
        file.remedies["rate"] = "Its frame numbers skip. Give their rate with --fps, or use --columns frame=none."
    shares = occurrences(numbers) / (counts[places] if len(counts) > 1 else 1)
    return stamps_at_rate(numbers - numbers[0] + shares, file.fps)


def _only_count_rows(numbers: Timestamps, times: F64Array, people: Places) -> bool:
    """Returns whether a file's frame numbers are really row numbers. They are if no number repeats, although rows
    of different people repeatedly share a time, and so belong to one frame.
    """
    return ((np.diff(times) == 0) & (np.diff(people) != 0)).sum() > 2 and not occurrences(numbers).any()


def _body_ids(
    cells: Cells | None, indices: Places, present: NDArray[np.bool_], file: SkeletonFile
) -> tuple[list[int], Places]:
    """Returns the distinct body ids, which may be none, and each row's position in that list.

    Ids that are names become numbers. Without an id column, the body indices serve as ids.
    """
    people = np.zeros(len(present), np.intp)
    if cells is None or all(map(is_missing, cells := cells[present])):
        if not present.any() or (indices[present] == BACKGROUND).any():
            return [], people
        cells = cells_of(indices[present].tolist())
    names = distinct(cells)
    numbers = {name: n for name in names if (n := whole_number(name)) is not None and -(2**63) <= n < 2**64}
    if rounded := next((name for name in numbers if "e+" in name.lower()), None):
        file.warn(f"ids such as {quoted(rounded)} have been rounded, so different people may now share one.")
    taken = set(numbers.values())
    unused = (number for number in count(1) if number not in taken)
    given: dict[str, int] = {}
    for name in names:
        if name in numbers:
            continue
        numbers[name] = given[squashed(name)] = given.get(squashed(name)) or next(unused)
    if given:
        file.found("bodies numbered in order of appearance")
    places = {id: place for place, id in enumerate(set(numbers.values()))}
    people[~present], people[present] = _NOBODY, mapped(cells, lambda name: places[numbers[name]], np.intp)
    return list(places), people


def _in_order(keys: F64Array, people: Places, middles: F64Array, lines: Places, file: SkeletonFile) -> Places:
    """Returns the row indices sorted by `keys`, which holds each row's frame number or time.

    Raises KinectVizError if sorting would make the bodies' centers (`middles`) jump about, as it would when a clock
    has restarted partway through the file.
    """
    as_written, steps = np.arange(len(keys)), np.diff(keys)
    if (steps >= 0).all() or (steps <= 0).all():
        return as_written if (steps >= 0).all() else as_written[::-1]
    order = np.lexsort((occurrences(keys, people), keys))
    sorted_travel, travel = (
        np.nansum(np.linalg.norm(_steps(people[each], middles[each]), axis=1)) for each in (order, as_written)
    )
    if sorted_travel > 1.5 * travel + 0.01:
        raise file.error(
            "the times or frame numbers run backward, and sorting would mix different motions. Split the file "
            "there, or play it as written with --columns time=none,frame=none.",
            lines[np.argmax(steps < 0) + 1],
        )
    file.found("rows sorted by time")
    return order


def _steps(people: Places, values: F64Array) -> F64Array:
    """Returns how the values change from each row of a person to that person's next row."""
    by_person = np.argsort(people, kind="stable")
    return np.asarray(np.diff(values[by_person], axis=0)[np.diff(people[by_person]) == 0])


def _people_by_place(
    keys: F64Array, order: Places, middles: F64Array, is_numbered: bool, file: SkeletonFile
) -> Places:
    """Returns a person number for each row of a file without body ids.

    Rows that share a time or frame number (`keys`) are either several people, or one person recorded with a coarse
    clock or counter. The distance between their bodies' centers (`middles`) decides which.
    """
    jumps = np.linalg.norm(np.diff(middles[order], axis=0), axis=1)[np.diff(keys[order]) == 0]
    jumps, places = jumps[np.isfinite(jumps)], occurrences(keys)
    are_apart = len(jumps) > 0 and np.median(jumps) > _ANOTHER_PERSON_METERS
    always_repeat = is_numbered and jumps.any() and 3 * len(jumps) > len(keys)
    if (are_apart or always_repeat) and places.max() < MAX_PLAYERS and (keys.any() or is_numbered):
        file.found("no ids, so a frame's bodies are numbered in order")
        return places
    if (leaps := (jumps > (1 if are_apart else 2) * _ANOTHER_PERSON_METERS).sum()) > 1:
        problem = f"rows seem to take turns between people, {leaps} times"
        remedy = "If one column tells who, use --columns id=COLUMN."
        if file.is_one_person:
            remedy = "Export it again, with one person alone."
        if not are_few(leaps, len(keys)) and ID not in file.hints.columns and not file.is_one_person:
            raise file.error(f"the {problem}. {remedy} To read them as one person, use id=none.")
        file.warn(f"the {problem}, and are read as one person. {remedy}")
        file.assumed["people"] = f"The {problem}, and are assumed to be one person."
    return np.zeros(len(keys), np.intp)


def _without_repeats(
    order: Places, numbers: Timestamps, people: Places, rows: Rows, ids: list[int], file: SkeletonFile
) -> Places:
    """Returns the row indices in `order`, without the rows that were written twice.

    If two rows have the same person and frame number but different positions, that is an error in a file with body
    ids. In a file without ids, both are kept, as consecutive frames.
    """
    ranked = order[np.lexsort((people[order], numbers[order]))]
    repeats = np.flatnonzero((np.diff(numbers[ranked]) == 0) & (np.diff(people[ranked]) == 0))
    earlier, later = ranked[repeats], ranked[repeats + 1]
    one, other = np.nan_to_num(rows["positions"][earlier]), np.nan_to_num(rows["positions"][later])
    differ = (one != other).any(axis=(1, 2)) & other.any(axis=(1, 2)) & (people[later] != _NOBODY)
    if ids and differ.any():
        row = later[differ].min()
        raise file.error(
            f"body {ids[people[row]]} is in frame {numbers[row]} twice. Say what tells the rows apart with "
            "--columns id=COLUMN,frame=COLUMN, or use id=none or frame=none.",
            rows["line"][row],
        )
    return order[~np.isin(order, np.concatenate([later[~differ], earlier[differ & ~one.any(axis=(1, 2))]]))]


def _frame_starts(keys: F64Array, people: Places, is_numbered: bool) -> NDArray[np.bool_]:
    """Returns a mask of the sorted rows that begin a new frame. `keys` holds each row's frame number or time.

    A frame begins when a person appears a second time, or when the number or time advances. Rows of one frame may
    have slightly different times.
    """
    steps = _steps(people, keys)
    reach = float(np.median(steps[steps > 0])) / 2 if not is_numbered and (steps > 0).any() else 0
    begins = []
    start = -np.inf
    seen: set[int] = set()
    for key, person in zip(keys.tolist(), people.tolist(), strict=True):
        begins.append(is_new := key - start > reach or (person in seen and person != _NOBODY))
        if is_new:
            start, seen = key, set()
        seen.add(person)
    return np.array(begins)
