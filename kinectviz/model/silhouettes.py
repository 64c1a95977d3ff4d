"""Finds a person's pixels in a depth image, less their head, and checks that the head has really gone."""

from collections.abc import Collection, Sequence
from math import dist

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import NO_PARENT, SHOULDERS, Body, Joint, Tracking, existing_parents, known_positions
from kinectviz.model.frame_set import FrameSet

Mask = NDArray[np.bool_]

_HEAD_METERS = {Tracking.TRACKED: 0.2, Tracking.INFERRED: 0.3}
_TRUNK_METERS = 0.25
"""The radius of the capsule that stands for the flesh around a bone of the trunk."""
_LIMB_METERS = 0.13
"""The radius of the capsule that stands for the flesh around any other bone."""
_TRUNK = (Joint.SPINE_MID, Joint.SPINE_SHOULDER, Joint.HIP_LEFT, Joint.HIP_RIGHT)
_ARMS = [joint for joint in Joint if joint.name.startswith(("ELBOW", "WRIST", "HAND", "THUMB"))]
_LANDMARKS = [joint for joint in Joint if joint.name.startswith(("SPINE", "SHOULDER", "ELBOW", "HIP", "KNEE"))]

# A joint is covered if the depth image shows a surface before it, or barely behind it, along its line of sight.
_CORE_METERS = 0.05
"""How far to each side of a joint the depth image is searched for a surface that covers it."""
_BEHIND_METERS = 0.08
"""How far behind a joint a surface may lie and still cover it."""
_NEAREST_JOINT_METERS = 0.1
"""The least depth that is assumed for a joint when `_CORE_METERS` is converted to pixels."""
_COVERED_OF_HEAD = 0.7
"""The least share of the pixels around the head's joint that must cover it."""
_COVERED_OF_JOINT = 0.3
"""The least share of the pixels around any other joint that must cover it."""
_JOINTS_COVERED = 0.7
"""The least share of the main joints in view that must be covered."""
_STRAY_METERS = 0.1
"""How far outside the capsules around a person's bones one of their pixels may lie."""
_STRAY_SHARE = 0.05
"""The share of a person's pixels that may lie farther out than `_STRAY_METERS`."""
_SHORTEST_NECK = 0.45
"""The least distance from between the shoulders to the head, as a share of the shoulders' width."""
_NARROWEST_SHOULDERS = 0.28
"""The least width, in meters, that is assumed for the shoulders when the neck's length is judged."""
_AROUND_HEAD = 0.45
"""The radius, in meters, around the head's joint that is searched for what is left of the head."""
_CHIN_LEVEL = -0.14
"""The height over the head's joint, in meters, above which only the arms are kept."""
_HEAD_LEVEL = -0.04
"""The height over the head's joint, in meters, above which a point counts as beside or above the head."""
_LEFTOVER_AREA = 0.001
"""The square meters of a person, beside or above their head, that may be neither arm nor head."""
_CROWDING_AREA = 0.02
"""The square meters of anything, beside or above a head, that may be neither arm nor head."""


def headless_pixels(frames: FrameSet, ids: Collection[int]) -> Mask | None:
    """Returns an (H, W) mask of the depth pixels of the bodies with these ids, leaving out everyone's head.

    Returns None if it cannot be sure that the heads are gone. A head is located by its joint, so a wrong lens or a
    tracking mistake could leave it in. The result is therefore checked against the depth image.
    """
    points = frames.points()
    kept = np.zeros(points.shape[:2], bool)
    for body in frames.bodies:
        if body.id in ids:
            if body.tracking[Joint.HEAD] == Tracking.NOT_TRACKED or _is_crumpled(body):
                return None
            if not _lies_on_image(body, frames, points) or not _head_stands_free(body, frames, points):
                return None
            own = _pixels_of(body, frames, points)
            own[own] = _is_clear_of_heads(points[own], frames.bodies)
            heights = _heights_by_head(body, points[own])
            if _has_leftovers(body, points[own], heights, frames):
                return None
            own[own] = heights < _CHIN_LEVEL
            kept |= own
    return kept


def _is_crumpled(body: Body) -> bool:
    """Returns whether the head has sunk between the shoulders, as when a tracker loses someone who bends double."""
    left, right, head = known_positions(body.positions, body.tracking)[[*SHOULDERS, Joint.HEAD]]
    width = max(dist(left, right), _NARROWEST_SHOULDERS)
    return bool(np.linalg.norm(head - (left + right) / 2) < _SHORTEST_NECK * width)


def _is_clear_of_heads(points: F32Array, bodies: Sequence[Body]) -> Mask:
    """Returns for each point whether its line of sight passes clear of every body's head."""
    rays, is_clear = points / np.linalg.norm(points, axis=1, keepdims=True), np.ones(len(points), bool)
    for body in bodies:
        if radius := _HEAD_METERS.get(Tracking(body.tracking[Joint.HEAD])):
            # At any depth, since a joint's is less sure than its place in the image.
            is_clear &= np.linalg.norm(np.cross(rays, body.positions[Joint.HEAD]), axis=1) > radius
    return is_clear


def _lies_on_image(body: Body, frames: FrameSet, points: F32Array) -> bool:
    """Returns whether the skeleton lines up with the depth image.

    The image must show a surface at the head's joint, and at a clear majority of the main joints in view. If the
    head is off the image, at least three such joints must be in view, and all must pass.
    """
    joints = [Joint.HEAD, *(joint for joint in _LANDMARKS if body.tracking[joint] == Tracking.TRACKED)]
    head, *others = (_covered_share(body.positions[joint], frames, points) for joint in joints)
    covered = [share >= _COVERED_OF_JOINT for share in others if share is not None]
    if head is None:
        return len(covered) > 2 and all(covered)
    return head >= _COVERED_OF_HEAD and sum(covered) >= _JOINTS_COVERED * len(covered)


def _covered_share(joint: F32Array, frames: FrameSet, points: F32Array) -> float | None:
    """Returns the fraction of depth pixels around a joint that show a surface in front of it or barely behind it.

    Returns None if the joint is off the image.
    """
    lens, pixel = frames.calibration.depth, frames.calibration.project_to_depth(joint)
    if not ((pixel >= 0) & (pixel <= (lens.width - 1, lens.height - 1))).all():
        return None
    column, row = np.rint(pixel).astype(int).tolist()
    reach = max(round(_CORE_METERS * lens.fx / max(float(joint[2]), _NEAREST_JOINT_METERS)), 1)
    depths = points[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1, 2]
    return float((depths < joint[2] + _BEHIND_METERS).mean())


def _heights_by_head(body: Body, points: F32Array) -> F32Array:
    """Returns each point's height in meters above the head joint, measured in the direction of the neck.

    Points that lie on the arms or far from the head get -inf.
    """
    joints = known_positions(body.positions, body.tracking)
    head, neck = joints[Joint.HEAD], joints[Joint.HEAD] - joints[SHOULDERS].mean(axis=0)
    up = neck / length if (length := float(np.linalg.norm(neck))) > 0 else np.array([0, 1, 0], np.float32)
    near = np.linalg.norm(points - head, axis=1) < _AROUND_HEAD
    near[near] = _outside(body, points[near], _ARMS) > 0
    return np.where(near, (points - head) @ up, -np.inf).astype(np.float32)


def _has_leftovers(body: Body, points: F32Array, heights: F32Array, frames: FrameSet) -> bool:
    """Returns whether a person's points, with the head cut out, may still include part of it.

    They may if too many lie far from the skeleton, or if too large an area is left at head height. `heights` are
    the points' heights above the head's joint.
    """
    if np.count_nonzero(_outside(body, points) > _STRAY_METERS) > _STRAY_SHARE * len(points):
        return True
    return _area_of(points[heights > _HEAD_LEVEL], frames) > _LEFTOVER_AREA


def _head_stands_free(body: Body, frames: FrameSet, points: F32Array) -> bool:
    """Returns whether the depth image shows empty space beside and above the head's joint, as around a real head.

    If it does not, the tracker has put that joint on a chest or a back.
    """
    depth = body.positions[Joint.HEAD, 2]
    level = points[(points[..., 2] > depth - _AROUND_HEAD) & (points[..., 2] < depth + _BEHIND_METERS / 2)]
    beside = level[_heights_by_head(body, level) > _HEAD_LEVEL]
    return _area_of(beside[_is_clear_of_heads(beside, frames.bodies)], frames) < _CROWDING_AREA


def _area_of(points: F32Array, frames: FrameSet) -> float:
    """Returns the square meters that these points' depth pixels cover."""
    lens = frames.calibration.depth
    return float((points[:, 2] ** 2).sum()) / (lens.fx * lens.fy)


def _pixels_of(body: Body, frames: FrameSet, points: F32Array) -> Mask:
    """Returns the (H, W) mask of the depth pixels that belong to a body.

    It comes from the body index image if there is one. Otherwise it has the points that lie close to this body's
    bones, and closer than to anyone else's.
    """
    if body.index is not None and frames.body_index is not None and frames.body_index.shape == points.shape[:2]:
        return np.asarray((frames.body_index == body.index) & ~np.isnan(points[..., 2]))
    joints = known_positions(body.positions, body.tracking)
    low, high = np.nanmin(joints, axis=0) - _TRUNK_METERS, np.nanmax(joints, axis=0) + _TRUNK_METERS
    near: Mask = ((points >= low) & (points <= high)).all(axis=-1)
    others = [_outside(other, points[near]) for other in frames.bodies if other.id != body.id]
    near[near] = _outside(body, points[near]) < np.min([np.zeros(near.sum()), *others], axis=0)
    return near


def _outside(body: Body, points: F32Array, bones: Collection[int] = tuple(Joint)) -> F32Array:
    """Returns how many meters each point lies outside the body, which is modeled as a capsule around each bone.

    The distance is negative inside a capsule. Only bones that end at the joints in `bones` count.
    """
    least = np.full(len(points), np.inf, np.float32)
    coordinates = np.ascontiguousarray(points.T)  # NumPy is slow along an axis of three
    exists = (body.tracking != Tracking.NOT_TRACKED).tolist()
    for joint, parent in enumerate(existing_parents(exists)):
        if exists[joint] and parent != NO_PARENT and joint in bones:
            bone, reach = (
                body.positions[joint] - body.positions[parent],
                coordinates - body.positions[parent, :, None],
            )
            along = (bone @ reach / max(float(bone @ bone), 1e-9)).clip(0, 1)
            flesh = _TRUNK_METERS if joint in _TRUNK else _LIMB_METERS
            least = np.minimum(least, np.linalg.norm(reach - along * bone[:, None], axis=0) - flesh)
    return least
