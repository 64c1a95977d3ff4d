"""Opens a skeleton table as a recording: finds its layout, reads its values, and gathers them into frames."""

from pathlib import Path

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import BodyFrames, Rows, blank_rows, part_of
from kinectviz.formats.skeletons.cells import cells_of
from kinectviz.formats.skeletons.damage import leave_out_joined_rows
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.names import FRAME, ID, JOINT, TRACKED
from kinectviz.formats.skeletons.recording import recording_with_provenance
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.table.header import bare_header, meanings_in, naming_header
from kinectviz.formats.table.inference import inferred_layout, settle_doubts
from kinectviz.formats.table.joint_rows import from_joint_rows
from kinectviz.formats.table.layout import Layout, layout_of
from kinectviz.formats.table.sheet import Sheet
from kinectviz.formats.table.values import DAMAGED, LINE, Table, Values
from kinectviz.model.body_table import BodyTable
from kinectviz.settings.source import SourceOptions

_EXPORTED_NAMES = frozenset(
    ("time_s", "body_id", "thumb_right_qw", "hand_right_confident", "body_index", "floor_w")
)
"""Column names that together show that `export` wrote the table."""


def open_take(path: Path, options: SourceOptions) -> Recording:
    file = SkeletonFile(path, options)
    return recording_with_provenance(file, read_table(file))


def read_table(file: SkeletonFile, may_be_empty: bool = False) -> BodyFrames:
    """Finds a table's layout, and returns its bodies. A header without rows is an error unless `may_be_empty`."""
    file.remedies["bones"] = (
        "Save more joints, with names such as hand_right_x. If the table has them, say where they are with "
        "--columns 'joints=FIRST-LAST,each=x y z'."
    )
    sheet = Sheet(file)
    return read_rows(sheet, _find_layout(sheet, file), file, may_be_empty)


def read_rows(sheet: Sheet, layout: Layout, file: SkeletonFile, may_be_empty: bool = False) -> BodyFrames:
    """Returns the bodies of a table whose layout is known."""
    if not layout.is_by_row:
        file.check_count(
            (sheet.row_count - sum(line <= layout.header.line for line in sheet.sample)) * len(layout.shifts)
        )
    bodies = bytearray()
    pieces = []
    for piece in Values(sheet, layout, file).pieces():
        if not layout.is_by_row:  # at once, so that a long table's numbers are never held twice
            bodies += _body_rows(piece, layout).tobytes()
            piece = {column: cells for column, cells in piece.items() if cells.dtype == object}
        pieces.append(piece)
    if not pieces and not may_be_empty:
        raise file.error("it has a header, and no rows of joints under it.")
    if not pieces:
        layout.report(file)
        return BodyFrames(BodyTable.of(()), False, np.empty(0, np.int64))
    table = {column: np.concatenate([piece[column] for piece in pieces]) for column in pieces[0]}
    settle_doubts(layout, table, file)
    count = len(layout.shifts)
    if layout.is_by_row:
        if JOINT in layout.columns and table[DAMAGED].any():  # joints that go by their turn need every row
            table = {column: cells[~table[DAMAGED]] for column, cells in table.items()}
        rows, firsts = from_joint_rows(table, layout, file)
    else:
        rows = np.frombuffer(bodies, blank_rows(0).dtype)
        firsts = np.arange(len(rows)) // count
        if count > 1 and sheet.width > sheet.usual_width:
            leave_out_joined_rows(rows.reshape(-1, count), file)
    layout.report(file)
    table = {column: cells[firsts] for column, cells in table.items() if cells.dtype == object}
    ids, frames = (table[layout.columns[slot]] if slot in layout.columns else None for slot in (ID, FRAME))
    if count > 1:
        ids = cells_of(np.arange(len(rows)) % count + 1)
        frames = cells_of(firsts) if frames is None else frames
    clocks = [(layout.header.label(column), table[column], meaning) for column, meaning in layout.clocks.items()]
    return gather(rows, file, layout.unit, ids, frames, clocks)


def _find_layout(sheet: Sheet, file: SkeletonFile) -> Layout:
    """Returns which column holds each value of a body, judged by the header's names or else the cells' values."""
    if header := naming_header(sheet, file):
        file.is_export = _EXPORTED_NAMES.issubset(header.names)
        layout = layout_of(header, meanings_in(header, sheet, file), file)
        if layout.positions:
            return layout
    return inferred_layout(bare_header(sheet, file), sheet, file)


def _body_rows(piece: Table, layout: Layout) -> Rows:
    """Copies a batch of parsed table rows into a structured array with one element for each body, and returns it.

    Its shape is (table rows, bodies in a row), since a table row may hold several bodies side by side.
    """
    rows = blank_rows(len(piece[LINE]) * len(layout.shifts)).reshape(-1, len(layout.shifts))
    rows["line"] = piece[LINE][:, None]
    rows["damaged"] = piece[DAMAGED][:, None]
    for body, slot, column in layout.placed():
        if (part := part_of(rows[:, body], slot)) is not None:
            part[:] = piece[column]
    if TRACKED in layout.columns:
        rows["positions"][piece[layout.columns[TRACKED]] == 0] = np.nan
    return rows
