"""Finds a skeleton table's header, of one row or two, and works out from its names what each column holds."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, islice, pairwise

from kinectviz.formats.skeletons.cells import are_codes, code_of, is_missing, plain_number, whole_number
from kinectviz.formats.skeletons.dates import is_date
from kinectviz.formats.skeletons.layouts import MEDIAPIPE_NAMES
from kinectviz.formats.skeletons.names import (
    AXES,
    JOINT,
    TIME,
    Meaning,
    Slot,
    are_azure_names,
    are_mediapipe_names,
    joint_named,
    meaning_of,
    with_mediapipe_number,
)
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, quoted
from kinectviz.formats.table.layout import JOINT_FIELDS, Header, Meanings
from kinectviz.formats.table.sheet import HEAD_ROWS, Row, Sheet, count_numbers, filled_width
from kinectviz.model.bodies import HANDS
from kinectviz.model.errors import KinectVizError

_FEWEST_NUMBERED = 12
_MOST_TITLE_ROWS = 10_000


def naming_header(sheet: Sheet, file: SkeletonFile) -> Header | None:
    """Searches the table's first rows for a header with joint coordinate names, such as `head_x`. Returns the one
    that has the most, or None if there is none.
    """
    head = [(line, _resplit(row)) for line, row in list(sheet.sample.items())[:HEAD_ROWS]]
    best_score = (0, 0)
    line = 0
    names: Row = []
    rows = [[], *(row for _, row in head), []]
    for (number, row), above, below in zip(head, rows, rows[2:], strict=False):
        if 2 * count_numbers(row) > sum(bool(cell.strip()) for cell in row):
            continue
        row = _without_point_numbers(above, row)
        for candidate in (row, _joined(above, row), _with_axes(row) if count_numbers(below) else []):
            if (score := _score(candidate)) > best_score:
                best_score, line, names = score, number, candidate
    width = max(len(names), sheet.width if file.hints.joints else 0)
    return Header(line, names, width) if best_score[0] >= len(AXES) - 1 else None


def bare_header(sheet: Sheet, file: SkeletonFile) -> Header:
    """Returns the header of a table whose joints are not named, which covers all lines before the first row of
    data. Its column names are the cells of the row just above the data, if that row fills more than half the
    table's width.
    """
    names: Row = []
    for line, row in islice(chain.from_iterable(map(sheet.rows, sheet.pieces())), _MOST_TITLE_ROWS):
        if _is_data(row, sheet.width):
            return Header(line - 1, names, sheet.width)
        names = row if 2 * filled_width(row) > sheet.width else []
    if sheet.row_count > _MOST_TITLE_ROWS:
        raise file.error(
            f"its first {_MOST_TITLE_ROWS:,} rows hold neither numbers nor names such as hand_right_x. Check that "
            "it is a table of joints, and remove any text above them."
        )
    return Header(sheet.last_line, names, sheet.width)


def meanings_in(header: Header, sheet: Sheet, file: SkeletonFile) -> Meanings:
    """Returns what each column holds, judged by its name and, where that is not enough, by a sample
    of its cells.
    """
    names = header.names
    data = list(filter(count_numbers, sheet.sample_after(header.line)))
    columns = [[row[at].strip() for row in data if at < len(row)] for at in range(len(names))]
    meanings = _by_column(names)
    file.order = file.order or ("azure" if are_azure_names(names) else None)
    if _are_landmarks(names, meanings, file):
        meanings = _as_landmarks(names, meanings, file)
    else:  # a row for each joint shows only later whose joints they are
        is_kept = Slot("x") in {each.slot for each in meanings.values() if each.joint_number is None}
        meanings = {
            at: each
            for at, each in meanings.items()
            if each.slot.field != "visibility" or (is_kept and names[at].strip().lower() == "visibility")
        }
    meanings = _of_one_body(_without_markers(meanings, file), file)
    meanings = _with_states(_with_numbered_joints(meanings, file), columns, file)
    for column, cells in enumerate(columns):
        if cells and column not in meanings:
            if all(map(is_date, cells[:5])):
                meanings[column] = Meaning(TIME, is_sure=False)
            elif None not in map(joint_named, cells[:5]):
                meanings[column] = Meaning(JOINT, is_sure=False)
    return meanings


def _by_column(names: Row) -> Meanings:
    return {at: meaning for at, name in enumerate(names) if (meaning := meaning_of(name))}


def _are_landmarks(names: Row, meanings: Meanings, file: SkeletonFile) -> bool:
    """Returns whether the columns hold MediaPipe's pose landmarks, judged by landmark names, by joint numbers from
    0 to 32, or by numbered joints that have visibility columns.
    """
    if file.order or file.hints.joints:
        return file.order == "mediapipe"
    numbers = {each.joint_number for each in meanings.values() if each.slot.field == "x"}
    has_visibility = any(each.slot.field == "visibility" for each in meanings.values())
    has_markers = any(each.marker[:1] not in ("", "L") for each in meanings.values())  # L stands for landmark
    is_counted = numbers == set(range(len(MEDIAPIPE_NAMES))) and not has_markers
    return (
        are_mediapipe_names(names)
        or is_counted
        or (has_visibility and numbers >= set(range(1, len(MEDIAPIPE_NAMES))))
    )


def _as_landmarks(names: Row, meanings: Meanings, file: SkeletonFile) -> Meanings:
    """Returns the meanings with each of MediaPipe's landmarks identified by its number, and not by its name."""
    file.order = "mediapipe"
    if not any(each.slot.joint is not None for each in meanings.values()):
        return meanings
    file.use_mediapipe_names()
    numbered = _by_column(list(map(with_mediapipe_number, names)))
    others = {at: each for at, each in meanings.items() if each.slot.field not in JOINT_FIELDS}
    return others | {at: each for at, each in numbered.items() if each.joint_number is not None}


def _without_markers(meanings: Meanings, file: SkeletonFile) -> Meanings:
    """Returns the column meanings without the columns of motion-capture skin markers, such as C7 or RTHI1 to RTHI4.

    Such names count as numbered joints only if the user gives `--columns order=` or `joints=`. A table of markers
    alone raises KinectVizError.
    """
    if file.order or file.hints.joints:
        return meanings
    sizes = Counter(each.prefix for each in meanings.values() if each.slot.field == "x")
    markers = {
        at: each.marker or f"{each.prefix.upper()}{each.joint_number}"
        for at, each in meanings.items()
        if each.joint_number is not None
        and (each.marker or (each.prefix and sizes[each.prefix] < _FEWEST_NUMBERED))
    }
    others = {at: each for at, each in meanings.items() if at not in markers}
    has_joints = any(each.slot.joint is not None or each.joint_number is not None for each in others.values())
    if len(markers) >= len(AXES) and not has_joints:
        error = file.markers_error(list(dict.fromkeys(markers.values())))
        raise KinectVizError(
            f"{error} If they are a tracker's numbered joints, say whose with --columns order=NAME."
        )
    return others


def _without_point_numbers(above: Row, row: Row) -> Row:
    """Returns a row such as `X1 Y1 Z1 X2` without its numbers, if the row above names each point,
    as in a TRC file.
    """
    starts = [at for at, name in enumerate(row) if re.fullmatch(r"\s*[Xx]\d+\s*", name)]
    labels = {above[at].strip() for at in starts if at < len(above)} - {""}
    if len(starts) < 2 or len(labels) < len(starts) or any(map(plain_number, labels)):
        return row
    return [re.sub(r"(?i)^\s*([xyz])\d+\s*$", r"\1", name) for name in row]


def _is_data(row: Row, width: int) -> bool:
    """Returns whether a row is data, and not a title or pandas' default header 0, 1, 2.

    A data row has joints, or has a time with empty cells or a body count of 0.
    """
    wholes = [whole_number(cell) for cell in row[1:width]]
    if len(wholes) > 9 and wholes[0] is not None and wholes == list(range(wholes[0], wholes[0] + len(wholes))):
        return False
    is_bare = all(is_missing(cell) or plain_number(cell) or is_date(cell) for cell in row)
    is_nobody = is_bare and (2 * len(row) > width or list(map(str.strip, row[2:])) == ["0"])
    return is_nobody or 3 * count_numbers(row) > min(width, 150)


def _resplit(row: Row) -> Row:
    """Returns a header row split again, since some programs write it with other delimiters than the data's."""
    cells = [piece for cell in row[: filled_width(row)] for piece in re.split("[\t;,]", cell)]
    return cells if len(cells) > 1.5 * filled_width(row) + 1 else row


def _joined(above: Row, below: Row) -> Row:
    """Merges a two-row header into one name for each column, such as `Head x` from `Head` above `x`.

    An upper name applies until the next one, as under a merged cell.
    """
    names: Row = []
    group = ""
    for column in range(max(filled_width(above), len(below))):
        upper, lower = (row[column].strip() if column < len(row) else "" for row in (above, below))
        upper = "" if upper.startswith("Unnamed: ") else upper
        group = upper or group
        lower = re.sub(r"^Unnamed: .*|(?<=\D)\.\d+$", "", lower)  # what pandas makes of empty and repeated names
        is_whole = not upper and (own := meaning_of(lower)) is not None and own.slot.field not in JOINT_FIELDS
        joined = f"{group} {lower}".strip()
        if not lower:
            names.append(upper)
        elif is_whole or not meaning_of(joined):
            names.append(lower)
        else:
            names.append(joined)
    return names


def _with_axes(row: Row) -> Row:
    """Returns column names such as `Head x`, `Head y` and `Head z`, for a header row that gives only the joint's
    name above each group of three columns. The name may be written once or three times.

    Returns an empty list for any other row.
    """
    starts = [at for at, name in enumerate(row) if joint_named(name) is not None and row[at - 1 : at] != [name]]
    if len(starts) < 2 or any(later - earlier != len(AXES) for earlier, later in pairwise(starts)):
        return []
    names = row[: starts[0]] + [f"{row[start]} {axis}" for start in starts for axis in AXES]
    return names + row[len(names) :]


def _score(names: Row) -> tuple[int, int]:
    """Returns a candidate header's score: (the number of distinct joint coordinates that it names, the number of
    distinct values of any kind that it names).
    """
    meanings = {(each.slot, each.joint_number) for name in names if (each := meaning_of(name))}
    return sum(slot.field in AXES for slot, _ in meanings), len(meanings)


def _of_one_body(meanings: Meanings, file: SkeletonFile) -> Meanings:
    """Returns the column meanings without other bodies' joints, in a table whose column names have a prefix for
    each body, as in `P1_Head_X`.

    The body is the one chosen with `--columns prefix=`, or else the one without a prefix, or the only one.
    Otherwise it raises KinectVizError.
    """
    of_joints = (each for each in meanings.values() if each.slot.joint is not None or each.joint_number is not None)
    prefixes = Counter(each.prefix for each in of_joints if each.slot.field in AXES)
    chosen = file.hints.prefix
    remedy = "Choose the set to read with --columns prefix=WORD."
    if chosen is None and ("" in prefixes or not prefixes or file.hints.joints):
        chosen = ""
        if others := [quoted(word) for word, count in prefixes.items() if word and count >= prefixes[""] > 0]:
            file.warn(f"left out the joints that are named with {', '.join(others[:8])}. {remedy}")
    elif chosen is None and len(prefixes) == 1:
        chosen = min(prefixes)
    elif chosen not in prefixes:
        words = ", ".join(map(quoted, sorted(prefixes)[:8])) or "no further word"
        raise file.error(f"its joints are named with {words}. {remedy}")
    prefixed = (*JOINT_FIELDS, "pose", "confident")
    return {at: each for at, each in meanings.items() if each.prefix == chosen or each.slot.field not in prefixed}


def _with_numbered_joints(meanings: Meanings, file: SkeletonFile) -> Meanings:
    """Returns the meanings with joint numbers resolved to joints.

    If some joints are named, numbered ones are dropped.
    """
    others = {at: each for at, each in meanings.items() if each.joint_number is None}
    numbers = {each.joint_number for each in meanings.values() if each.slot.field in AXES}
    has_names = any(each.slot.field in AXES and each.slot.joint is not None for each in others.values())
    if has_names or not numbers - {None} or file.hints.joints:
        return others
    joints = file.numbered([number for number in numbers if number is not None])
    return others | {
        at: replace(each, slot=Slot(each.slot.field, joint))
        for at, each in meanings.items()
        if each.joint_number is not None and (joint := joints.get(each.joint_number)) is not None
    }


def _with_states(meanings: Meanings, columns: list[list[str]], file: SkeletonFile) -> Meanings:
    """Decides whether each state or confidence column holds tracking quality or a hand's pose.

    It updates and returns `meanings`, which maps a column's number to its meaning. The SDK's `HandLeftState` means
    open or closed, but `hand_left_state` beside `head_state` is a tracking state. So is a confidence beside
    `head_confidence`, if its values are the Azure Kinect's confidence levels. Other trackers' confidences are
    dropped.
    """
    slots = {each.slot: at for at, each in meanings.items()}
    others = {slot.field for slot in slots if slot.joint not in (None, *HANDS)}
    for at, (name, joint) in [(at, each.slot) for at, each in meanings.items() if each.slot.field == "confident"]:
        if file.order == "azure" and are_codes("level", columns[at]):
            meanings[at] = Meaning(Slot("level", joint))
        elif joint not in HANDS or not are_codes(name, columns[at]):
            del meanings[at]
    for hand in HANDS:
        if Slot("pose", hand) in slots:
            continue
        states = [at for at, each in meanings.items() if each.slot == Slot("state", hand)]
        z_column = slots.get(Slot("z", hand), 0)
        states.sort(key=lambda at: (not meanings[at].is_sure, abs(at - z_column)))
        for rank, at in enumerate(states):
            cells = set(map(str.lower, columns[at]))
            is_alone = "state" not in others and ("x" in others or {3, 4} & {code_of("pose", c) for c in cells})
            if not meanings[at].is_sure and (rank > 0 or is_alone or cells & {"open", "closed", "lasso"}):
                meanings[at] = Meaning(Slot("pose", hand))
    return meanings
