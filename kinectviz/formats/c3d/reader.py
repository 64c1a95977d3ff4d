"""Opens a C3D file as a recording of one person, from those of its points that are named for joints."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import c3d
import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons.body_rows import blank_rows
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.markers import joints_among, unit_named
from kinectviz.formats.skeletons.recording import recording_with_provenance
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.settings.source import SourceOptions
from kinectviz.util.progress import with_progress
from kinectviz.util.text_files import check_file_size

_LEAST_POINT_BYTES = 8
_RESIDUAL = 3
"""The column of a point that holds its residual. A negative residual marks a gap."""


def open_take(path: Path, options: SourceOptions) -> Recording:
    file = SkeletonFile(path, options, "frame")
    file.found("C3D")
    size = check_file_size(path, MAX_SKELETON_BYTES)
    with path.open("rb") as stored:
        with _damage_named(file):
            reader = c3d.Reader(stored)
            labels = (
                [str(label).strip("\0 ") for label in reader.point_labels[: reader.point_used]]
                if reader.point_used
                else []
            )
            units = reader.get("POINT:UNITS")
            unit = units.string_value.strip("\0 ") if units and units.bytes else ""
            rate = float(reader.point_rate)
            expected = int(reader.last_frame) - int(reader.first_frame) + 1
        joints = joints_among(labels, file)
        most = max(0, min(expected, size // (_LEAST_POINT_BYTES * len(labels))))
        file.check_count(most)
        rows = blank_rows(most)
        positions = rows["positions"]
        order, places = list(joints), list(joints.values())
        count = 0
        with _damage_named(file):
            for _, points, _ in with_progress(reader.read_frames(copy=False), f"Reading {path}", most):
                own = points[places]
                positions[count, order] = np.where(own[:, _RESIDUAL, None] < 0, np.nan, own[:, :3])
                count += 1
    if not count:
        raise file.error("it holds no whole frame. Copy it again.")
    if count < expected:
        file.warn(f"it is cut short after {count} of its {expected} frames.")
    file.use_own_rate(rate)
    return recording_with_provenance(file, gather(rows[:count], file, unit_named(unit, file)))


@contextmanager
def _damage_named(file: SkeletonFile) -> Iterator[None]:
    """Turns any exception of the c3d library in the block into an error that calls the file damaged."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # the library warns of any file without force plates
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # the library lets all kinds through
            raise file.error(
                f"it is damaged, or not a C3D file ({error!s:.80}). Copy or export it again."
            ) from error
