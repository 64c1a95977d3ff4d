"""Finds where a sensor stands, from the joints of people whom it and another sensor see at once."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import OTHER_SIDE, Joint
from kinectviz.model.errors import KinectVizError
from kinectviz.model.poses import moved, rigid
from kinectviz.model.rotations import best_fit
from kinectviz.tracking.tracks import Track, sideless

_LEAST_FRAMES, _MOST_FRAMES = 60, 3000
_LEAST_WALK_METERS = 0.6
_SAME_PERSON_METERS = 0.3
_WORST_ERROR_METERS = 0.15
_KEPT_SHARE = 0.6
"""The share of the best-fitting joints on which a fit is repeated, since a sensor misplaces many."""
_REFITS = 5
"""How many times a fit is repeated on its best-fitting joints."""


@dataclass(frozen=True)
class Shared:
    """One person's joints as two sensors saw them at the same T times, as two (T, 25, 3) arrays. `known` is from a
    sensor whose pose is known, and `own` is from the sensor whose pose is being found.
    """

    known: F64Array
    own: F64Array

    def sided(self, pose: F64Array) -> F64Array:
        """Returns the new sensor's joints (`own`), with left and right swapped in each frame where that matches the
        other sensor's joints better. `pose` is the new sensor's assumed pose.
        """
        placed = moved(self.own, pose)
        as_given, swapped = (
            np.nansum(_gaps(self.known, each), axis=1)
            / np.maximum(np.isfinite(_gaps(self.known, each)).sum(axis=1), 1)
            for each in (placed, placed[:, OTHER_SIDE])
        )
        return np.where((swapped < as_given)[:, None, None], self.own[:, OTHER_SIDE], self.own)

    def agreeing(self, pose: F64Array) -> "Shared":
        """Returns a copy with only the frames in which the two sensors' skeletons coincide, and so show the same
        person.

        `pose` is the assumed pose of the sensor that is being calibrated.
        """
        gaps = _gaps(sideless(self.known), moved(sideless(self.own), pose))
        kept = (gaps < _SAME_PERSON_METERS).sum(axis=1) > 0.6 * np.isfinite(gaps).sum(axis=1)
        return Shared(self.known[kept], self.own[kept])

    def walk(self) -> float:
        """Returns the extent in meters of the person's path, along the direction in which it spreads most."""
        places = self.known[:, Joint.SPINE_BASE]
        if len(places := places[np.isfinite(places[:, 0])]) < 2:
            return 0.0
        along = places @ np.linalg.eigh(np.cov(places.T))[1][:, -1]
        return float(np.ptp(np.quantile(along, (0.02, 0.98))))


@dataclass(frozen=True)
class PoseFit:
    """A sensor's fitted pose, with the joints that it was fitted to."""

    pose: F64Array
    shared: Shared

    @property
    def frames(self) -> int:
        return len(self.shared.own)

    def error(self, pose: F64Array | None = None) -> float:
        """Returns the median gap between the two sensors' joints in meters, under `pose` or the fitted one."""
        pose = self.pose if pose is None else pose
        return float(np.nanmedian(_gaps(self.shared.known, moved(self.shared.sided(pose), pose))))


def fit_pose(known: list[Track], own: list[Track]) -> PoseFit:
    """Finds where one sensor stands relative to another, by matching the skeletons that both saw at the same times.

    It returns the pose of the sensor that saw `own`, in the space of `known`, with the joints that it was fitted
    to. If there is no good fit, it raises an error whose message is meant to follow the sensor's name.
    """
    pairs = [pair for one, other in product(known, own) if (pair := _together(one, other))]
    # Each pair of tracks may be one person. The right guess is the one that the most frames agree with.
    guesses = [_trimmed_fit(sideless(pair.known), sideless(pair.own)) for pair in pairs]
    pose = max(guesses, key=lambda guess: _support(pairs, guess), default=None)
    for _ in range(3):
        people = [] if pose is None else [pair.agreeing(pose) for pair in pairs]
        if pose is None or sum(len(person.own) for person in people) < _LEAST_FRAMES:
            raise KinectVizError(
                "shares too little with the others: they never see one person for two seconds at once. "
                "Turn it toward their view, and walk where they overlap."
            )
        shared = Shared(
            np.concatenate([each.known for each in people]), np.concatenate([each.own for each in people])
        )
        pose = _trimmed_fit(shared.known, shared.sided(pose))
    assert pose is not None
    fit = PoseFit(pose, shared)
    walk = max(person.walk() for person in people)
    if walk < _LEAST_WALK_METERS:
        raise KinectVizError(
            f"cannot be placed, as the person stood still: they moved {walk * 100:.0f} cm where it and another "
            "sensor both see. Walk about all of that area, a meter or more each way."
        )
    if fit.error() > _WORST_ERROR_METERS:
        raise KinectVizError(
            f"shares too little with the others: at best their joints lie {fit.error() * 100:.0f} cm apart. "
            "Let one person walk alone, whole in view."
        )
    return fit


def _together(one: Track, other: Track) -> Shared | None:
    """Returns the joints of two tracks at the times when both show a body, with `other` interpolated to the times
    of `one`. It returns None if there are too few such times.
    """
    step = max(1, len(one.times) // _MOST_FRAMES)
    known = one.joints[::step]
    own = other.at(one.times[::step])
    both = np.isfinite(sideless(known) + sideless(own))[..., 0].sum(axis=1) >= 4
    return Shared(known[both], own[both]) if both.sum() >= _LEAST_FRAMES // 4 else None


def _support(pairs: list[Shared], pose: F64Array) -> float:
    """Returns a score for a candidate sensor pose, which is higher the more joints it brings close to the same
    joints as another sensor saw them.
    """
    gaps = (_gaps(sideless(pair.known[::4]), moved(sideless(pair.own[::4]), pose)) for pair in pairs)
    return float(sum(np.nansum((1 - each / _SAME_PERSON_METERS).clip(0)) for each in gaps))


def _gaps(one: F64Array, other: F64Array) -> F64Array:
    return np.asarray(np.linalg.norm(one - other, axis=-1))


def _trimmed_fit(known: F64Array, own: F64Array) -> F64Array:
    """Returns the rigid transform that best takes the points `own` to `known`, ignoring the worst of them."""
    both = np.isfinite(known + own)[..., 0]
    known, own = known[both], own[both]
    kept = np.ones(len(known), bool)
    for _ in range(1 + _REFITS):
        center, own_center = known[kept].mean(axis=0), own[kept].mean(axis=0)
        turn = best_fit((own[kept] - own_center)[None], (known[kept] - center)[None])[0]
        pose = rigid(turn, center - turn @ own_center)
        gaps = _gaps(known, moved(own, pose))
        kept = gaps <= np.quantile(gaps, _KEPT_SHARE)
    return pose
