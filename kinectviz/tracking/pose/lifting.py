"""Lifts landmarks in a picture to the 25 joints in camera space, by the depth behind them or else by the person's
size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.bodies import HIPS, JOINT_COUNT, PARENTS, SHOULDERS, Joint
from kinectviz.model.rotations import unit
from kinectviz.tracking.pose.camera_view import CameraView
from kinectviz.tracking.pose.limbs import Sightlines, limb_depths
from kinectviz.tracking.pose.networks import Landmarks, Mark

_ON_EACH_SIDE: dict[str, dict[Mark, float]] = {
    # The network marks the top of the shoulder and of the ankle. The joints are 3 and 2 cm lower.
    "SHOULDER": {Mark.SHOULDER: 0.94, Mark.HIP: 0.06},
    # On real people it also marks elbows and wrists a little short of a Kinect's, and hips a little lower.
    "ELBOW": {Mark.ELBOW: 1.05, Mark.SHOULDER: -0.05},
    "WRIST": {Mark.WRIST: 1.06, Mark.ELBOW: -0.06},
    "HAND": {Mark.WRIST: 0.2, Mark.INDEX: 0.4, Mark.PINKY: 0.4},
    "HAND_TIP": {Mark.WRIST: -0.7, Mark.INDEX: 1.0, Mark.PINKY: 0.7},
    "THUMB": {Mark.THUMB: 1},
    "HIP": {Mark.HIP: 0.97, Mark.SHOULDER: 0.03},
    "KNEE": {Mark.KNEE: 1},
    "ANKLE": {Mark.ANKLE: 1.05, Mark.KNEE: -0.05},
    "FOOT": {Mark.TOE: 0.75, Mark.HEEL: 0.25},
}
_ON_THE_SPINE: dict[str, dict[Mark, float]] = {
    "SPINE_BASE": {Mark.HIP: 0.95, Mark.SHOULDER: 0.05},
    "SPINE_MID": {Mark.HIP: 0.42, Mark.SHOULDER: 0.58},
    "SPINE_SHOULDER": {Mark.SHOULDER: 1},
    "NECK": {Mark.SHOULDER: 0.55, Mark.EAR: 0.45},
    "HEAD": {Mark.EAR: 1},
}
# An adult's build in meters: from the skin to each joint, and from the joint to the one before it on its limb.
_BUILD = {
    "HEAD": (0.09, 0.22),
    "SHOULDER": (0.06, 0.0),
    "ELBOW": (0.04, 0.27),
    "WRIST": (0.025, 0.24),
    "HAND": (0.015, 0.05),
    "HIP": (0.09, 0.0),
    "KNEE": (0.07, 0.39),
    "ANKLE": (0.05, 0.37),
    "FOOT": (0.02, 0.11),
}
_USUAL_TRUNK = 0.48
_UNDER_SKIN, _USUAL_LENGTHS = np.transpose([_BUILD.get(each.name.rsplit("_", 1)[0], (0, 0)) for each in Joint])
TRUNK = SHOULDERS + HIPS
LIMBS = np.array(
    [
        [Joint[f"{name}_{side}"] for name in names]
        for names in (("SHOULDER", "ELBOW", "WRIST", "HAND"), ("HIP", "KNEE", "ANKLE", "FOOT"))
        for side in ("LEFT", "RIGHT")
    ]
)
"""The joints of each arm and each leg, from the trunk outward."""
CARRIERS = [
    Joint[f"{'ANKLE' if 'FOOT' in joint.name else 'WRIST'}_{joint.name.rpartition('_')[2]}"]
    if joint.name.startswith(("HAND", "THUMB", "FOOT"))
    else joint
    for joint in Joint
]
"""For each part of a hand or foot, its wrist or ankle; for any other joint, itself."""
_NECK = np.array([[Joint.SPINE_SHOULDER, Joint.HEAD]])
_SEARCH = 0.045
"""How far beside its landmark the surface of a shoulder or a hip is sought."""
_SURE = 0.5
_AWAY_SCALE = 0.9
"""A factor on the network's depths, which overstate how far a limb reaches toward the camera."""
_CENTERING_STEPS = 2
"""How many times a hand's joint is moved toward the middle of the points around it."""
_HAND_SPREAD = 0.035
"""The standard deviation, in meters, of the weights that those points around a hand's joint get."""
_LEAST_HEAT = 0.5
"""The heat map value above which a visible landmark is believed."""
_TRUSTED_HEATS = (0.3, 0.7)
"""The heat map values between which the trust in a landmark rises from 0 to 1."""
_UNSEEN_TRUST = 0.3
"""The factor by which a landmark is trusted less if it is not visible."""


def _mixing() -> F64Array:
    """Returns the (25, 39) weights that give each of the 25 joints as a weighted mean of the body network's 39
    landmarks.
    """
    weights = np.zeros((JOINT_COUNT, 39))
    for name, marks in _ON_THE_SPINE.items():
        for mark, weight in marks.items():
            weights[Joint[name], mark.pair] = weight / 2
    for name, marks in _ON_EACH_SIDE.items():
        for mark, weight in marks.items():
            weights[[Joint[f"{name}_LEFT"], Joint[f"{name}_RIGHT"]], [mark, mark + 1]] = weight
    return weights


_MIXING = _mixing()
_SHARES = _MIXING.clip(min=0) / _MIXING.clip(min=0).sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Skeleton:
    """One person's 25 joints in camera space, estimated from the body network's landmarks in one image."""

    joints: F64Array
    """The (25, 3) positions in camera space."""
    seen: NDArray[np.bool_]
    """Whether each joint was seen. The others are inferred."""
    heat: F64Array
    """How sure the network's heat maps are of each joint's place in the picture, from 0 to 1."""

    @cached_property
    def trust(self) -> F64Array:
        """A weight for each joint, from 0 for a guess to 1 for a joint in clear view."""
        return np.asarray(np.interp(self.heat, _TRUSTED_HEATS, (0, 1)) * np.where(self.seen, 1, _UNSEEN_TRUST))

    @property
    def tracked(self) -> NDArray[np.bool_]:
        """Whether each joint is sure enough to be reported as tracked."""
        return self.seen & (self.heat > _LEAST_HEAT)


def trunk_length(joints: F64Array) -> float:
    return float(np.linalg.norm(joints[SHOULDERS].mean(axis=0) - joints[HIPS].mean(axis=0)))


def usual_lengths(joints: F64Array) -> F64Array:
    """Returns typical bone lengths for a person whose trunk is as long as this skeleton's.

    There is one for each joint: its distance from its parent.
    """
    return np.asarray(_USUAL_LENGTHS * np.clip(trunk_length(joints) / _USUAL_TRUNK, 0.5, 1.25))


def joint_pixels(marks: Landmarks) -> F64Array:
    """Returns the (25, 2) pixels of the joints, blended from the network's landmarks."""
    return _MIXING @ marks.pixels


def placed_by_size(marks: Landmarks, view: CameraView) -> Skeleton | None:
    """Returns a 3D skeleton whose distance is guessed from the person's size in the camera image, or None if too
    few joints are visible.

    Each joint lies on the ray through its pixel, so it lines up with the image even if the distance is wrong.
    """
    pixels = joint_pixels(marks)
    shape = _MIXING @ marks.shape
    seen = _visible(marks) & view.sees(pixels)
    if seen.sum() < 4:
        return None
    starts, steps = view.rays(pixels)
    # The network takes the camera to point at the person, so its "away" is along the ray to them, and not along Z.
    forward = (steps @ unit(steps[seen].mean(axis=0))).clip(min=0.1)
    spread_meters, spread_rays = (
        np.sqrt(each[seen].var(axis=0).sum()) for each in (shape[:, :2], steps / forward[:, None])
    )
    distance = np.clip(spread_meters / max(spread_rays, 1e-6), 0.3, 30)
    away = _AWAY_SCALE * (shape[:, 2] - shape[seen, 2].mean())
    z = (distance + away.clip(min=-0.6 * distance)) / forward
    return Skeleton(starts + z[:, None] * steps, seen, _joint_heat(marks))


def lifted(
    marks: Landmarks, view: CameraView, surface: F32Array, lengths: F64Array | None = None
) -> Skeleton | None:
    """Returns a 3D skeleton made from the network's 2D landmarks, with each joint's distance estimated from the
    person's depth points.

    `surface` is those (N, 3) points, and `lengths` is the person's bone lengths. It returns None if the trunk's
    landmarks miss the points.
    """
    pixels = joint_pixels(marks)
    away = _MIXING @ marks.shape[:, 2]
    starts, steps = view.rays(pixels)
    x, y, skin = surface.T
    (start_x, start_y, _), (step_x, step_y, _) = (each.T[..., None].astype(np.float32) for each in (starts, steps))
    beside = np.square(start_x + skin * step_x - x) + np.square(start_y + skin * step_y - y)
    z = np.zeros(JOINT_COUNT)
    seen = np.zeros(JOINT_COUNT, bool)
    if not _lift_trunk(skin, beside, away, z, seen):
        return None
    z[Joint.SPINE_SHOULDER] = z[SHOULDERS].mean()
    seen[Joint.SPINE_SHOULDER] = True
    if lengths is None:
        lengths = usual_lengths(starts + z[:, None] * steps)
    lines = Sightlines(starts, steps, skin, beside, _UNDER_SKIN, away, _visible(marks))
    for chains in (LIMBS, _NECK):
        z[chains[:, 1:]], seen[chains[:, 1:]] = limb_depths(lines, chains, z[chains[:, 0]], lengths)
    for joint in (Joint.HAND_TIP_LEFT, Joint.THUMB_LEFT, Joint.HAND_TIP_RIGHT, Joint.THUMB_RIGHT):
        hand = Joint.HAND_LEFT if joint < Joint.HAND_TIP_RIGHT else Joint.HAND_RIGHT
        beyond = np.clip(z[hand] - z[PARENTS[hand]], -0.07, 0.07) * (PARENTS[joint] == hand)
        z[joint] = z[hand] + beyond
        seen[joint] = seen[hand]
    levels = {Mark.HIP: z[HIPS].mean(), Mark.SHOULDER: z[SHOULDERS].mean(), Mark.EAR: z[Joint.HEAD]}
    showing = {Mark.HIP: seen[HIPS].any(), Mark.SHOULDER: seen[SHOULDERS].any(), Mark.EAR: seen[Joint.HEAD]}
    for name, blend in _ON_THE_SPINE.items():
        z[Joint[name]] = sum(levels[mark] * weight for mark, weight in blend.items())
        seen[Joint[name]] = showing[max(blend, key=blend.__getitem__)]
    joints = starts + z.clip(min=0.1)[:, None] * steps
    _center_hands(joints, seen, surface)
    return Skeleton(joints, seen & view.sees(pixels), _joint_heat(marks))


def _center_hands(joints: F64Array, seen: NDArray[np.bool_], surface: F32Array) -> None:
    """Centers the wrist and hand joints, in place, on the depth points (`surface`) around them, by mean shift.

    They move sideways only. The network leaves a gap of 10 cm between hands that touch, which would hide a small
    clap.
    """
    ends = LIMBS[:2, 2:].ravel()
    start = joints[ends] - _UNDER_SKIN[ends, None] * (0, 0, 1)
    places, points = start.astype(np.float32), np.ascontiguousarray(surface.T)
    for _ in range(_CENTERING_STEPS):
        offsets = points - places[..., None]
        weights = np.exp(np.square(offsets).sum(axis=1) * np.float32(-0.5 / _HAND_SPREAD**2))
        places[:, :2] += (offsets[:, :2] @ weights[..., None])[..., 0] / (weights.sum(axis=1, keepdims=True) + 1e-3)
    shifts = (places - start) * seen[ends, None]
    forearms = unit(joints[LIMBS[:2, 2]] - joints[LIMBS[:2, 1]]).repeat(2, axis=0) * (1, 1, 0)
    shifts -= forearms * (shifts * forearms).sum(axis=1, keepdims=True)  # or they would creep up the arm
    joints[ends] += shifts
    joints[[[Joint.HAND_TIP_LEFT, Joint.THUMB_LEFT], [Joint.HAND_TIP_RIGHT, Joint.THUMB_RIGHT]]] += shifts[
        1::2, None
    ]


def _lift_trunk(skin: F32Array, beside: F32Array, away: F64Array, z: F64Array, seen: NDArray[np.bool_]) -> bool:
    """Writes the depths of the shoulders and hips into `z`, and whether each was measured into `seen`. It returns
    false if no depth points lie over the trunk.

    `skin` has the depths of the person's points, `beside` their squared distances from each joint's ray, and `away`
    the network's guess at each joint's depth. Arms are often in front of the trunk, so the farther points are used.
    """
    covering = [
        skin[beside[joints].min(axis=0) < 0.1**2]
        for joints in ([*SHOULDERS, Joint.SPINE_SHOULDER], [*HIPS, Joint.SPINE_BASE])
    ]
    levels = [_middle(each, 0.45, 0.75) if len(each) > 5 else None for each in covering]
    for pair, own, other in zip((SHOULDERS, HIPS), levels, levels[::-1], strict=True):
        if (level := own or other) is None:
            return False
        half = np.clip((away[pair[0]] - away[pair[1]]) / 2, -0.2, 0.2)
        for joint, guess in zip(pair, (level + abs(half) / 2 + half, level + abs(half) / 2 - half), strict=True):
            near = skin[(beside[joint] < _SEARCH**2) & (np.abs(skin - guess) < 0.14)]
            seen[joint] = len(near) > 2
            z[joint] = (_middle(near, 0.25, 0.75) if seen[joint] else guess) + _UNDER_SKIN[joint]
    return True


def _middle(depths: F32Array, low: float, high: float) -> float:
    """Returns the mean of the depths between the quantiles `low` and `high`. Unlike a median, it is not limited to
    the sensor's discrete depth values.
    """
    return float(np.sort(depths)[int(low * len(depths)) : int(high * len(depths)) + 1].mean())


def _joint_heat(marks: Landmarks) -> F64Array:
    """Returns each joint's confidence, from 0 to 1, according to the network's heat maps. Hands and feet score low
    even when they are right, so they get the value of their wrist or ankle.
    """
    return np.asarray(_SHARES @ marks.heat)[CARRIERS]


def _visible(marks: Landmarks) -> NDArray[np.bool_]:
    """Returns whether the network says that each joint is visible."""
    return np.asarray(_SHARES @ marks.visibility > _SURE)
