"""Exports depth as clouds or meshes: one frame, a numbered sequence of files, or one USD file of all the frames."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from kinectviz.export.job import Export
from kinectviz.formats import sequences
from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.obj import write_obj
from kinectviz.formats.ply import space_comment, write_ply, write_ply_mesh
from kinectviz.formats.usd import write_usd
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.filters import FILTER_NAMES
from kinectviz.model.floor import GIVE_THE_FLOOR, FloorSpace, NoFloorError, find_floor
from kinectviz.model.frame_set import FrameSet, filtered_set, geometry_of, sensors_of
from kinectviz.model.frames import Stream
from kinectviz.model.mesh import Mesh
from kinectviz.model.stamps import gaps_in
from kinectviz.settings.declared import flag_name
from kinectviz.sources.prefetch import ahead
from kinectviz.sources.recording_index import MAX_LOADERS
from kinectviz.util.output_paths import replacing_entries
from kinectviz.util.parallel import in_parallel, worker_count
from kinectviz.util.progress import with_progress

log = logging.getLogger(__name__)

_STREAMS = (Stream.DEPTH, Stream.COLOR, Stream.BODIES, Stream.BODY_INDEX)
_STEADYING_SETS = 30
"""How many earlier frame sets --smooth-time sees before a single frame."""
_POINT_PIXELS = 1.5
"""The width of a USD cloud's points, in depth pixels at the first frame's median distance."""
_WORKING_BYTES = 200
"""About how much memory it takes to write one depth pixel as part of a mesh."""
_MOST_WRITERS = 4
_USUAL_MILLIMETERS = 2500
_SLOWEST_ROUNDED_RATE = 5


def export_files(job: Export) -> tuple[str, ExportRecord]:
    """Writes one frame as a PLY or OBJ file, or each frame as a file of a numbered sequence. It returns (a few
    words on what was written, a description of how the export was made).
    """
    shot = _Shot.of(job, is_single=not job.is_sequence)
    if not job.is_sequence:
        (frames,) = shot.sets
        _note_other_frames(job)
        return shot.write_file(job.output, frames), shot.record()
    earlier = {path.name for path in sequences.existing(job.output).values()}
    pixels = sum(view.depth.millimeters.size for view in sensors_of(shot.first) if view.depth)
    with replacing_entries(job.output.parent, earlier.__contains__) as folder:

        def write(numbered: tuple[int, FrameSet]) -> None:
            shot.write_file(folder / sequences.numbered(job.output, numbered[0]).name, numbered[1])

        workers = worker_count(pixels * _WORKING_BYTES, _MOST_WRITERS)
        with closing(in_parallel(write, enumerate(shot.sets), workers, "geometry")) as written:
            deque(written, maxlen=0)
    if gaps := gaps_in(np.array(shot.stamps)) if shot.stamps[1:] else []:
        log.warning(
            "%s lost %d frame(s), so its files are not evenly spaced. Each has its time in a comment, and a .usdc "
            "plays in true time.",
            job.pipeline.name,
            sum(missing for _, missing in gaps),
        )
    return shot.described(), shot.record()


def export_usd(job: Export) -> tuple[str, ExportRecord]:
    """Writes the frames, or the one of --frame, as a USD file. It returns (a few words on what was written, a
    description of how the export was made).
    """
    shot = _Shot.of(job, is_single=job.frame is not None)
    rate = SECOND / job.pipeline.period_ns
    timed = ((shot.seconds_of(frames), shot.geometry(frames)) for frames in shot.sets)
    width = None if job.mesh else _point_width(shot.first)
    write_usd(job.output, timed, round(rate) if rate > _SLOWEST_ROUNDED_RATE else rate, width, shot.record())
    return shot.described(), shot.record()


@dataclass
class _Shot:
    """The filtered frame sets of one export of clouds or meshes, and the space and clock that they are written
    in.
    """

    job: Export
    first: FrameSet
    sets: Iterator[FrameSet]
    """All the frame sets, including `first`. It raises KinectVizError at its end if the filters left nothing."""
    stamps: list[int]
    """The timestamps of the frame sets that `sets` has given so far."""
    floor: FloorSpace | None

    @classmethod
    def of(cls, job: Export, is_single: bool) -> "_Shot":
        """Starts reading the frame sets of an export: the one of --frame if `is_single`, or else all of them."""
        _check_streams(job)
        stamps: list[int] = []
        sets = _noted(job, _one_filtered(job) if is_single else _filtered(job, _every_frame(job)), stamps)
        first = next(sets)
        return cls(job, first, chain([first], sets), stamps, _floor(job, first))

    def seconds_of(self, frames: FrameSet) -> float:
        """Returns the seconds from the export's first frame set to this one."""
        return (frames.time_ns - self.first.time_ns) / SECOND

    def geometry(self, frames: FrameSet) -> Mesh:
        """Returns the cloud or mesh of all the sensors of a frame set, in the export's space."""
        mesh = geometry_of(frames, with_faces=self.job.mesh)
        if self.floor is None:
            return mesh
        return replace(mesh, vertices=self.floor.points(mesh.vertices).astype(np.float32))

    def write_file(self, path: Path, frames: FrameSet) -> str:
        """Writes a frame set as a PLY or OBJ file, by the path's suffix, and returns a few words on what it
        holds.
        """
        comments = [f"time_s {self.seconds_of(frames):.6f}"] if self.job.is_sequence else []
        is_ply = path.suffix.lower() == ".ply"
        if is_ply and not self.job.mesh:
            return f"{write_ply(path, frames, self.floor, comments)} points"
        mesh = self.geometry(frames)
        (write_ply_mesh if is_ply else write_obj)(path, mesh, [space_comment(self.floor), *comments])
        return f"{len(mesh.vertices)} points" + (f" in {len(mesh.faces)} triangles" if self.job.mesh else "")

    def described(self) -> str:
        """Returns a few words on how many clouds or meshes have been written."""
        one, many = ("mesh", "meshes") if self.job.mesh else ("cloud", "clouds")
        return f"{len(self.stamps)} {many if self.stamps[1:] else one}"

    def record(self) -> ExportRecord:
        """Returns the description of how the export is made, which names its filters."""
        job = self.job
        chosen = {flag_name(name): value for name in FILTER_NAMES if (value := getattr(job.filters, name))}
        steps = tuple(name if value is True else f"{name} {value}" for name, value in chosen.items())
        body = ids[0] if (ids := _ids(job)) else None
        steps += () if body is None else (f"only the points of body {body}",)
        record = job.record(self.first.time_ns, steps, self.floor, body)
        return replace(record, space="camera" if self.floor is None else "floor")


def _note_other_frames(job: Export) -> None:
    """Tells the user how to get all the frames, if a file holds only the first because --frame chose none."""
    if job.frame is None and (job.pipeline.count_sets(job.start, job.seconds) or 0) > 1:
        example = f"{job.output.stem}_%04d{job.output.suffix}"
        log.info("%s holds only the first frame. For a file of each, name it `%s`.", job.output, example)


def _check_streams(job: Export) -> None:
    """Raises KinectVizError if the source lacks depth, or lacks the people that the export is to keep."""
    pipeline = job.pipeline
    if not pipeline.provenance.sensors:  # any of a rig's sensors may have the depth
        job.require(Stream.DEPTH)
    if job.body is not None:
        job.require(Stream.BODIES)
    if job.filters.people_only and not pipeline.streams & {Stream.BODIES, Stream.BODY_INDEX}:
        raise KinectVizError(
            f"--people-only needs skeletons or a body index, and {pipeline.name} has neither. "
            "Add --skeletons model, or keep a part of the room with --clip-box."
        )


def _ids(job: Export) -> list[int] | None:
    """Returns all the ids of the person whom --body names, with the main one first, or None without --body."""
    if job.body is None:
        return None
    return list(job.people.persons[job.person].ids) if job.pipeline.has_random_access else [job.body]


def _every_frame(job: Export) -> Iterator[FrameSet]:
    """Returns the frame sets of the exported span. Their people are tracked if the export keeps only people."""
    excerpt = job.people.excerpt
    sets = ahead(excerpt.index.readable(excerpt.numbers, _STREAMS, MAX_LOADERS))
    counted = with_progress(sets, "Exporting", len(excerpt.numbers))
    if not job.keeps_only_people:
        return counted
    return map(excerpt.index.warmed_up(excerpt.new_stage(), excerpt.numbers.start), counted)


def _up_to_one_frame(job: Export) -> Iterator[FrameSet]:
    """Yields the frame set of --frame, after those earlier ones that --smooth-time needs."""
    pipeline, number = job.pipeline, job.frame or 0
    run_up = _STEADYING_SETS if job.filters.smooth_time else 0
    if not pipeline.has_random_access:
        count = 0
        for count, frames in enumerate(islice(pipeline.sets(job.start, job.seconds), number + 1), 1):
            if count > number - run_up:
                yield frames
        if count <= number:
            raise KinectVizError(f"{pipeline.name} ended before --frame {number}.")
        return
    index = pipeline.stored()
    span = index.span(job.start, job.seconds)
    numbers = span if job.seconds else index.numbers[span.start :]
    if number >= len(numbers):
        last = len(numbers) - 1
        raise KinectVizError(f"--frame {number} is past the end of {pipeline.name}. Choose from 0 to {last}.")
    chosen = numbers[number]
    with suppress(KinectVizError):  # all the earlier ones are damaged, which leaves the chosen one unsmoothed
        yield from index.readable(range(max(chosen - run_up, 0), chosen), (Stream.DEPTH,))
    yield pipeline.set_at(chosen) if job.keeps_only_people else index.load(chosen)


def _one_filtered(job: Export) -> Iterator[FrameSet]:
    """Yields the frame set of --frame after the export's filters, if it has depth."""
    uncut = replace(job.filters, people_only=False, clip_box=None)
    sets = _up_to_one_frame(job)
    frames, previous = next(sets), None
    for later in sets:
        if sensors_of(frames):
            previous = filtered_set(frames, uncut, previous=previous)
        frames = later
    if sensors_of(frames):
        yield filtered_set(frames, job.filters, _ids(job), previous)


def _filtered(job: Export, sets: Iterable[FrameSet]) -> Iterator[FrameSet]:
    """Yields those of the frame sets that have depth, after the export's filters."""
    ids, previous = _ids(job), None
    for frames in filter(sensors_of, sets):
        yield (previous := filtered_set(frames, job.filters, ids, previous))


def _noted(job: Export, sets: Iterable[FrameSet], stamps: list[int]) -> Iterator[FrameSet]:
    """Yields the frame sets, and appends their timestamps to `stamps`.

    At the end it raises KinectVizError if there were none, or if the export's filters left no point in any of them.
    """
    has_points = False
    for frames in sets:
        stamps.append(frames.time_ns)
        has_points = has_points or any(each.depth and each.depth.millimeters.any() for each in sensors_of(frames))
        yield frames
    name = job.pipeline.name
    if not stamps:
        raise KinectVizError(f"These frames of {name} have no depth. Choose others with --start.")
    if not has_points and (job.keeps_only_people or job.filters.clip_box):
        raise KinectVizError(
            f"No point of these frames of {name} is left. Choose frames that show the person, or the box, "
            "with --start or --frame."
        )


def _floor(job: Export, first: FrameSet) -> FloorSpace | None:
    """Returns the floor that the export stands on, or None for camera space. `first` is its first frame set.

    If the user did not ask for floor space, a source without a floor is exported in camera space.
    """
    pipeline = job.pipeline
    if job.space == "camera":
        return None
    try:
        if not pipeline.has_random_access:
            return find_floor([first], pipeline.name)
        if job.is_space_given or job.people.floor is not None:
            return job.people.required_floor()
    except NoFloorError as error:
        if job.is_space_given:
            raise KinectVizError(f"{error} Use --space camera.") from None
    log.info("%s shows no floor, so it is exported in camera space. %s", pipeline.name, GIVE_THE_FLOOR)
    return None


def _point_width(frames: FrameSet) -> float:
    """Returns the width in meters at which the points of a frame set's first sensor about touch each other."""
    view = sensors_of(frames)[0]
    assert view.depth is not None
    readings = view.depth.millimeters[view.depth.millimeters > 0]
    millimeters = float(np.median(readings)) if len(readings) else _USUAL_MILLIMETERS
    return _POINT_PIXELS * millimeters / 1000 / view.calibration.depth.fy
