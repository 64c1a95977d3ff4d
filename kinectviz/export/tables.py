"""Exports joints as a CSV table: each body as it was seen, or each person's motion after processing."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from kinectviz.analysis.angles import ANGLES, measure
from kinectviz.analysis.body_tracks import check_rows
from kinectviz.analysis.motion import motion_of
from kinectviz.export.job import Export
from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.table.writer import Extras, label_cells, write_joints
from kinectviz.model.arrays import Timestamps
from kinectviz.model.bodies import Tracking, known_positions
from kinectviz.model.body_table import NO_FLOOR, ROW, BodyTable
from kinectviz.model.clock import SECOND
from kinectviz.model.floor import FloorSpace, holds_the_sensor
from kinectviz.model.frames import BACKGROUND, Stream
from kinectviz.sources.pairing import UNPAIRED, nearest
from kinectviz.util.progress import Progress

log = logging.getLogger(__name__)

_PIECE_FRAMES = 2048
"""How many frames of a stored recording are turned into table rows at a time."""
_STREAMED_FRAMES = 128
"""How many frames of a stream of frames are turned into table rows at a time."""


def export_table(job: Export) -> tuple[str, ExportRecord]:
    """Writes the joints as a CSV table, a piece at a time.

    It returns (a few words on what was written, the record of how the export was made).
    """
    job.require(Stream.BODIES)
    people = job.people
    body = None if job.body is None else job.person
    floor = people.required_floor() if job.space == "floor" else None
    if job.is_processed and people.persons:
        table, clock, steps = _processed(job, list(people.persons) if body is None else [body])
        pieces = _pieces_of(table)
    else:
        clock = people.excerpt.times_ns
        steps = ()
        pieces = _unprocessed(job, body)
    labels = label_cells(markers, clock) if (markers := people.markers()) else {}
    if job.pipeline.provenance.bodies_from == "model":
        labels["bodies_from"] = np.full(len(clock), "model", object)
    zero_ns = job.first_ns if job.time_from_zero else 0

    offsets: dict[int, Mapping[str, float]] = {}
    if job.angles and job.zero_angles is not None:
        for id in people.persons if body is None else [body]:
            zeroed = job.zeroed(replace(motion_of(people, id), processing=()))
            offsets |= dict.fromkeys(people.persons[id].ids, zeroed.offsets)
            steps += zeroed.processing

    def finished(piece: BodyTable) -> tuple[BodyTable, Timestamps, Extras]:
        """Returns a piece in the export's space and time, with its frames' numbers and its extra columns."""
        numbers = np.searchsorted(clock, piece.stamps)
        extras = (_angles_of(piece, people.floor, offsets) if job.angles else {}) | {
            name: cells[numbers[piece.frames]] for name, cells in labels.items()
        }
        piece = _in_floor_space(floor, piece) if floor else _without_impossible_floors(piece)
        return replace(piece, stamps=piece.stamps - zero_ns), numbers, extras

    angles = [f"{name}_{ending}" for ending in ("deg", "inferred") for name in ANGLES] if job.angles else []
    rows = write_joints(job.output, [*angles, *labels], map(finished, pieces))
    if not rows:
        log.warning("Nobody is in view in these frames of %s, so the table has no rows.", job.pipeline.name)
    record = job.record(zero_ns, steps, people.floor if floor or job.angles else None, body)
    return f"{rows} rows", replace(record, zero_deg={str(id): own for id, own in offsets.items()})


def _unprocessed(job: Export, body: int | None) -> Iterator[BodyTable]:
    """Yields tables of the bodies without gap filling, low-pass filtering or resampling, a limited number of rows
    at a time. They hold everybody, or only the person `body` if that is given.
    """
    people = job.people
    if body is not None:
        table, own = people.table, people.is_own(body)
        yield from _pieces_of(replace(table, rows=table.rows[own], frames=table.frames[own], ids=table.ids[own]))
    elif people.bulk is not None:
        yield from _pieces_of(people.bulk)
    else:
        frames = people.frames()
        while some := list(islice(frames, _STREAMED_FRAMES)):
            yield BodyTable.of(some)


def _pieces_of(table: BodyTable) -> Iterator[BodyTable]:
    """Yields a table in pieces of a bounded size, and reports the progress."""
    with Progress("Exporting", count := len(table.stamps)) as progress:
        for first in range(0, count, _PIECE_FRAMES):
            places = np.arange(first, min(first + _PIECE_FRAMES, count))
            yield table.picked(places, table.stamps[places])
            progress.advance(len(places))


def _processed(job: Export, ids: list[int]) -> tuple[BodyTable, Timestamps, tuple[str, ...]]:
    """Fills, filters and resamples these people's joints as the flags ask, and returns (one table of them all, its
    frames' timestamps, a description of each processing step).

    Everybody shares one timeline, which includes the lost frames. Values that cannot be filtered, such as hand
    states, come from the nearest frame.
    """
    people, source = job.people, job.people.table
    zero_ns = int(source.stamps[0])
    parts: list[np.ndarray] = []
    stamps = []
    steps: list[str] = []
    for id in ids:
        motion = motion_of(people, id, zero_ns=zero_ns)
        reach_ns = round(0.6 * SECOND / motion.rate)
        motion = job.processed(motion, through=0)
        steps += motion.processing
        check_rows(len(motion) + sum(map(len, parts)))
        stamps.append(zero_ns + np.rint(motion.time * SECOND).astype(np.int64))
        own = people.rows(id)
        near = nearest(source.stamps[source.frames[own]], stamps[-1], reach_ns)
        has_frame = near != UNPAIRED
        rows = np.zeros(len(motion), ROW)
        rows["positions"], rows["tracking"], rows["index"] = motion.positions, motion.tracking, BACKGROUND
        for name in ("orientations", "hands", "confident", "index"):
            rows[name][has_frame] = source.rows[name][own[near[has_frame]]]
        parts.append(rows)
    clock = np.union1d(np.concatenate(stamps), people.ticks(job.resample))
    frames = np.searchsorted(clock, np.concatenate(stamps))
    order = np.argsort(frames, kind="stable")
    floors = source.floors[nearest(source.stamps, clock, np.iinfo(np.int64).max)]
    owners = np.repeat(np.array(ids, object), list(map(len, parts)))
    return (
        BodyTable(clock, floors, np.concatenate(parts)[order], frames[order], owners[order]),
        clock,
        tuple(dict.fromkeys(steps)),
    )


def _angles_of(
    table: BodyTable, floor: FloorSpace | None, offsets: Mapping[int, Mapping[str, float]]
) -> dict[str, np.ndarray]:
    """Computes the joint angles for each row of the table, and returns the columns `NAME_deg` and `NAME_inferred`.

    `offsets` are the degrees to subtract, by body id and angle name, so that the angles read 0 in standing.
    """
    tracking = table.rows["tracking"]
    positions = known_positions(table.rows["positions"], tracking).astype(np.float64)
    degrees, states = measure(positions, tracking, np.array([0.0, 1, 0]) if floor is None else floor.plane[:3])
    for id, own_offsets in offsets.items():
        is_own = table.ids == id
        for name, offset in own_offsets.items():
            degrees[name][is_own] -= offset
    return {f"{name}_deg": own.round(3) + 0.0 for name, own in degrees.items()} | {
        f"{name}_inferred": (own == Tracking.INFERRED).astype(np.uint8) for name, own in states.items()
    }


def _without_impossible_floors(table: BodyTable) -> BodyTable:
    return replace(table, floors=np.where(holds_the_sensor(table.floors)[:, None], table.floors, NO_FLOOR))


def _in_floor_space(floor: FloorSpace, table: BodyTable) -> BodyTable:
    """Returns the table moved into this floor's space."""
    rows = table.rows.copy()
    rows["positions"] = floor.points(rows["positions"])
    rows["orientations"] = floor.orientations(rows["orientations"])
    return replace(table, rows=rows, floors=np.tile(np.array([0, 1, 0, 0], np.float32), (len(table.stamps), 1)))
