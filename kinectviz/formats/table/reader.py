"""A skeleton table as a take: find the layout, read the values, and gather them into frames."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinectviz.formats.export_record import record_path
from kinectviz.formats.json_values import MISSHAPEN, reason_for, typed
from kinectviz.formats.skeletons.body_rows import BodyFrames, Rows, SkeletonTake, blank_rows, part_of
from kinectviz.formats.skeletons.cells import cells_of
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.names import FRAME, ID, TIME, TRACKED
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile
from kinectviz.formats.table.header import bare_header, meanings_in, naming_header
from kinectviz.formats.table.inference import inferred_layout, settle_doubts
from kinectviz.formats.table.joint_rows import from_joint_rows
from kinectviz.formats.table.layout import Layout, layout_of
from kinectviz.formats.table.sheet import Sheet
from kinectviz.formats.table.values import LINE, Table, Values
from kinectviz.formats.take import Take
from kinectviz.model.body_table import BodyTable
from kinectviz.model.errors import KinectVizError
from kinectviz.model.provenance import Provenance
from kinectviz.settings.source import SourceOptions
from kinectviz.system.text_files import read_text

_MAX_RECORD_BYTES = 2**28


def open_take(path: Path, options: SourceOptions) -> Take:
    file = SkeletonFile(path, options)
    take = SkeletonTake(file, read_table(file))
    if (record := record_path(path)).is_file():
        recorded = _provenance_in(record, file)
        take.provenance = replace(recorded, assumed=take.provenance.assumed)
        for what, sentence in recorded.assumed.items():
            if what != "rate" or not file.stated_rate or TIME not in file.hints.columns:
                take.assume(what, sentence)
    return take


def read_table(file: SkeletonFile, may_be_empty: bool = False) -> BodyFrames:
    sheet = Sheet(file)
    layout = _find_layout(sheet, file)
    bodies, pieces = bytearray(), []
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
        rows, firsts = from_joint_rows(table, layout, file)
    else:
        rows = np.frombuffer(bodies, blank_rows(0).dtype)
        firsts = np.arange(len(rows)) // count
    layout.report(file)
    table = {column: cells[firsts] for column, cells in table.items() if cells.dtype == object}
    ids, frames = (table[layout.columns[slot]] if slot in layout.columns else None for slot in (ID, FRAME))
    if count > 1:
        ids, frames = cells_of(np.arange(len(rows)) % count + 1), cells_of(firsts) if frames is None else frames
    clocks = [(layout.header.label(column), table[column], meaning) for column, meaning in layout.clocks.items()]
    return gather(rows, file, layout.unit, ids, frames, clocks)


def _find_layout(sheet: Sheet, file: SkeletonFile) -> Layout:
    if header := naming_header(sheet, file):
        layout = layout_of(header, meanings_in(header, sheet, file), file)
        if layout.positions:
            return layout
    return inferred_layout(bare_header(sheet), sheet, file)


def _body_rows(piece: Table, layout: Layout) -> Rows:
    """(rows, bodies in a row)."""
    rows = blank_rows(len(piece[LINE]) * len(layout.shifts)).reshape(-1, len(layout.shifts))
    rows["line"] = piece[LINE][:, None]
    for body, slot, column in layout.placed():
        if (part := part_of(rows[:, body], slot)) is not None:
            part[:] = piece[column]
    if TRACKED in layout.columns:
        rows["positions"][piece[layout.columns[TRACKED]] == 0] = np.nan
    return rows


def _provenance_in(record: Path, file: SkeletonFile) -> Provenance:
    """What `export` wrote beside the table. Another program's file of that name says nothing."""
    from kinectviz.formats.mcap.manifest import with_notes  # which loads PyAV

    try:
        fields = json.loads(read_text(record, _MAX_RECORD_BYTES))
        if not isinstance(fields, dict) or not str(fields.get("written_by")).startswith("kinectviz"):
            return Provenance()
        if fields["markers"] and (TIME in file.hints.columns or "time-unit" in file.hints.choices):
            file.warn(f"left out the markers in {record.name}. They go by its own times, which --columns changes.")
            fields["markers"] = []
        assumed = {what: typed(sentence, str) for what, sentence in typed(fields.get("assumed", {}), dict).items()}
        recorded = Provenance(fields["simulated"] is True, bodies_from=fields["bodies_from"], assumed=assumed)
        return with_notes(recorded, fields)
    except (KinectVizError, *MISSHAPEN) as error:
        file.warn(f"left out {record.name}: {reason_for(error)}. Export the table again, or remove that file.")
        return Provenance()
