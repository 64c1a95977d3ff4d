"""Exports a user's character with one person's motion, posed by the same code as in the picture."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyglm import glm

from kinectviz.analysis.body_tracks import check_rows
from kinectviz.export.job import Export
from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.gltf.character_writer import BoneMotion, write_character
from kinectviz.formats.gltf.reader import read_figure
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.floor import FloorSpace
from kinectviz.model.frames import Stream
from kinectviz.model.players import untracked_player
from kinectviz.model.poses import rigid
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.puppet import Puppet
from kinectviz.render.avatars.stance import LEGS
from kinectviz.render.found_buffer import hands_of_body
from kinectviz.util.progress import with_progress


def export_character(job: Export) -> tuple[list[int], ExportRecord]:
    """Writes the --character as a .glb file whose one animation is the exported person's motion. It returns (the
    timestamps of the keyframes, a description of how the export was made).
    """
    assert job.character is not None
    job.require(Stream.BODIES)
    armature = Armature(read_figure(Path(job.character)), job.bones or {})
    check_rows(len(job.people.rows(job.person)))
    floor = job.floor
    assert floor is not None  # a .glb is in floor space
    if not (poses := dict(_poses(job, armature, floor))):
        raise KinectVizError(
            f"Body {job.person} of {job.pipeline.name} never has both shoulders, which a character needs. "
            "Choose another person with --body, or leave out --character."
        )
    stamps = list(poses)
    moves = np.stack([poses.pop(stamp) for stamp in stamps], axis=1)
    motions = {
        armature.nodes.get(bone): BoneMotion(own, _stretch_axes(armature, bone))
        for bone, own in zip(armature.bones, moves, strict=True)
    }
    step = f"retargeted to {Path(job.character).name}, as in the picture"
    record = job.record(stamps[0], (*job.people.persons[job.person].joining, step), floor, job.person)
    seconds = (np.array(stamps) - stamps[0]) / SECOND
    bones = {node: motion for node, motion in motions.items() if node is not None}
    write_character(job.output, armature.figure, seconds, bones, BoneMotion(moves[0], None), record)
    return stamps, record


def _poses(job: Export, armature: Armature, floor: FloorSpace) -> Iterator[tuple[int, F32Array]]:
    """Yields (timestamp, matrices) for each frame set in which the exported person can be posed.

    The (bones, 4, 4) matrices take each of the armature's bones from its rest pose to its place in floor space.
    """
    excerpt, ids = job.people.excerpt, job.people.persons[job.person].ids
    streams = tuple(Stream) if job.fingers else (Stream.BODIES, Stream.HANDS)
    floor_from_camera = rigid(floor.floor_from_camera, (0, floor.plane[3], 0))
    plane, puppet = glm.vec4(*floor.plane.tolist()), Puppet(armature)
    for frames in with_progress(excerpt.instants(streams, staged=True), "Exporting", len(excerpt)):
        players = {player.id: player for player in frames.players}
        for body in [body for body in frames.bodies if body.id in ids][-1:]:
            player = players.get(body.id) or untracked_player(body, slot=0)
            if puppet.pose(player, frames.time_ns, plane, hands_of_body(frames, body.id)) is not None:
                placed = np.array([puppet.placed[bone] for bone in armature.bones])
                yield frames.time_ns, (floor_from_camera @ placed).astype(np.float32)


def _stretch_axes(armature: Armature, bone: str) -> F64Array | None:
    """Returns the 4x4 frame along whose Y axis a leg's bone stretches at rest, or None for any other bone."""
    if not any(bone in leg.bones[:2] for leg in LEGS):
        return None
    return rigid(np.array(glm.mat3_cast(armature.stance.turns[bone])), armature.places[bone].to_list())
