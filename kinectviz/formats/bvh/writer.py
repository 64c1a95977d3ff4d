"""Writes one person's motion as BVH, in centimeters and at a fixed frame rate."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinectviz.formats.decimal_text import decimal_cells, joined_lines
from kinectviz.model.animation import Animation
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Joint
from kinectviz.model.bone_solver import REST_DIRECTIONS, RestPose
from kinectviz.model.errors import KinectVizError
from kinectviz.model.rotations import rotations_of, zxy_degrees
from kinectviz.util.output_paths import replacing
from kinectviz.util.progress import Progress

MAX_FRAMES = 500_000

_CENTIMETERS = 100
_DECIMALS = 3
_END_SITE_METERS = 0.02
_PIECE_FRAMES = 4096


def write_bvh(path: Path, animation: Animation, rate: float) -> int:
    """Writes the animation, resampled to `rate` frames a second, and returns the number of frames."""
    count = round(float(animation.time[-1]) * rate) + 1
    if count > MAX_FRAMES:
        raise KinectVizError(
            f"{path} would hold {count} frames, and the limit is {MAX_FRAMES}. Trim it with --start and --seconds."
        )
    skeleton = _hierarchy(animation.rig, Joint.SPINE_BASE)
    lines = ["HIERARCHY", *skeleton, "MOTION", f"Frames: {count}", f"Frame Time: {1 / rate:.9f}"]
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        Progress("Exporting", count) as progress,
    ):
        file.writelines(f"{line}\n".encode("ascii") for line in lines)
        last: dict[int, F64Array] = {}
        for first in range(0, count, _PIECE_FRAMES):
            piece = animation.at(np.arange(first, min(first + _PIECE_FRAMES, count)) / rate)
            last = {
                joint: _continued(zxy_degrees(rotations_of(turns)), last.get(joint))
                for joint, turns in piece.turns.items()
            }
            file.write(
                joined_lines(decimal_cells(np.hstack([piece.root * _CENTIMETERS, *last.values()]), _DECIMALS))
            )
            progress.advance(len(piece.time))
    return count


def _continued(angles: F64Array, before: F64Array | None) -> F64Array:
    """Returns Euler angles for the same rotations that continue smoothly from the last angles in `before`.

    Each rotation has two sets of angles, and each angle may differ by whole turns.
    """
    if before is None:
        return angles
    ways = (way + 360 * np.rint((before[-1] - way[0]) / 360) for way in (angles, 180 + angles * [1, -1, 1]))
    return np.asarray(min(ways, key=lambda way: np.abs(way[0] - before[-1]).sum()))


def _hierarchy(rig: RestPose, joint: int) -> Iterator[str]:
    """Returns the HIERARCHY lines of a joint and all joints below it."""
    is_root = joint == Joint.SPINE_BASE
    channels = "6 Xposition Yposition Zposition" if is_root else "3"
    inside = [_offset(rig.offsets[0, joint]), f"CHANNELS {channels} Zrotation Xrotation Yrotation"]
    for child in rig.children[joint]:
        inside += _hierarchy(rig, child)
    if not rig.children[joint]:
        inside += _block("End Site", [_offset(REST_DIRECTIONS[joint] * _END_SITE_METERS)])
    return _block(f"{'ROOT' if is_root else 'JOINT'} {Joint(joint).name.lower()}", inside)


def _block(title: str, lines: list[str]) -> Iterator[str]:
    yield from (title, "{", *(f"\t{line}" for line in lines), "}")


def _offset(meters: F64Array) -> str:
    return "OFFSET " + " ".join(f"{value:z.3f}" for value in meters * _CENTIMETERS)
