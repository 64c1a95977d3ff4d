"""Chooses the depth of each joint of a limb, among the surfaces that lie behind its landmark.

The nearest surface is not always the joint's own, since a hand may be held before a knee. So every depth gets a
cost, for lying off the surface and for stretching the bone, and each limb takes its cheapest chain (Viterbi).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinectviz.model.arrays import F32Array, F64Array

_STEP = 0.03
_OFFSETS = np.arange(-32, 33) * _STEP
"""The depths that are tried, in meters from the trunk's."""
_BESIDE = 0.03
"""How far beside its landmark a joint's surface may lie, as a standard deviation."""
_ENOUGH_ON = 0.2
"""The share of the view around a landmark that must lie at one depth to make a surface there."""
_ENOUGH_BEFORE = 0.3
"""The share of the view around a landmark that must be nearer than a depth to hide it."""
_IN_THE_AIR = 5.0
"""The cost of placing a joint where there is no surface."""
_BEHIND_A_SURFACE = 1.0
"""The cost of placing a joint on a surface that lies behind another."""
_HIDDEN = 2.5
"""The cost of placing a joint out of sight, although the network says that it is visible."""
_KNOWN_HIDDEN = 0.5
"""The cost of placing a joint that the network says is hidden."""
_LENGTH_METERS = 0.05
"""The error in a bone's length that costs 1."""
_SLANT_METERS = 0.25
"""The difference from the network's guess at a bone's extent in depth that costs 1."""
_MOST_FOR_SHORTNESS = 4.0
_LEAST_ON = 0.2


class Sightlines(NamedTuple):
    """The camera rays through a person's 25 joints, with the evidence for how far along its ray each joint lies:
    the person's depth points and the network's own guesses.
    """

    starts: F64Array
    steps: F64Array
    """The point at depth z is start + z * step."""
    skin: F32Array
    """(N,) the depths of the person's surface."""
    beside: F32Array
    """(25, N) squared meters from each ray to each point of that surface."""
    under_skin: F64Array
    away: F64Array
    """The network's own guess at the depths, from no particular origin."""
    visible: NDArray[np.bool_]


def limb_depths(
    lines: Sightlines, chains: NDArray[np.intp], root_depths: F64Array, lengths: F64Array
) -> tuple[F64Array, NDArray[np.bool_]]:
    """Chooses the depths of the limbs' joints that best fit the person's depth points and bone lengths.

    `chains` has a row of joints for each limb, from the trunk outward, and `root_depths` has the depth of each
    row's first joint. `lengths` has each joint's distance from its parent. For the other joints of each row, it
    returns (their depths, whether each lies on the measured surface).
    """
    joints = chains[:, 1:]
    limbs = np.arange(len(chains))
    depths = root_depths.mean() + _OFFSETS
    weights = np.exp(lines.beside[joints] * np.float32(-0.5 / _BESIDE**2))
    gaps = lines.skin + lines.under_skin[joints][..., None] - depths[0]
    full_view = np.exp(lines.beside[chains[:, 0]] * np.float32(-0.5 / _BESIDE**2)).sum(axis=1).max()
    shares = _histograms(gaps / _STEP, weights) / max(float(full_view), float(weights.sum(axis=-1).max()), 1.0)
    on, costs = _surface_costs(shares, lines.visible[joints])

    totals = np.zeros((len(chains), 1))
    parent_depths = root_depths[:, None]
    choices = []
    for level in range(joints.shape[1]):
        bones = _bone_costs(lines, chains[:, level], joints[:, level], parent_depths, depths, lengths)
        paths = totals[:, :, None] + bones
        choices.append(paths.argmin(axis=1))
        totals = paths.min(axis=1) + costs[:, level]
        parent_depths = depths[None]
    chosen = [totals.argmin(axis=1)]
    for choice in choices[:0:-1]:
        chosen.insert(0, choice[limbs, chosen[0]])
    best = np.transpose(chosen)[..., None]

    seen = np.take_along_axis(on, best, axis=-1)[..., 0] > _LEAST_ON
    # The mean of the surface there is finer than the steps, and than the sensor's own.
    gaps -= best * _STEP
    weights = weights * (1 - np.abs(gaps) / (3 * _STEP)).clip(min=0)
    shifts = (weights * gaps).sum(axis=-1) / np.maximum(weights.sum(axis=-1), 1e-9)
    return depths[best[..., 0]] + shifts * seen, seen


def _histograms(places: F64Array, weights: F32Array) -> F64Array:
    """Returns weighted histograms of `places` along the last axis. There is a bin for each candidate depth of a
    joint, and one at each end for values out of range.
    """
    count = len(_OFFSETS) + 2
    rows = weights[..., 0].size
    bins = (places + 1.5).clip(0, count - 1).astype(np.intp).reshape(rows, -1) + count * np.arange(rows)[:, None]
    sums = np.bincount(bins.ravel(), weights.ravel(), count * rows)
    return np.asarray(sums, np.float64).reshape(*weights.shape[:-1], count)


def _surface_costs(shares: F64Array, visible: NDArray[np.bool_]) -> tuple[F64Array, F64Array]:
    """Returns two arrays, by joint and candidate depth: how surely a measured surface lies at that depth, from 0 to
    1, and the penalty for placing the joint there.
    """
    on = ((shares[..., 1:-1] + (shares[..., :-2] + shares[..., 2:]) / 2) / _ENOUGH_ON).clip(max=1)
    before = np.zeros_like(on)
    before[..., 2:] = (shares.cumsum(axis=-1)[..., :-4] / _ENOUGH_BEFORE).clip(max=1)
    hidden = np.where(visible, _HIDDEN, _KNOWN_HIDDEN)[..., None]
    off = _IN_THE_AIR + (hidden - _IN_THE_AIR) * before
    return on, on * before * _BEHIND_A_SURFACE + (1 - on) * off + ~visible[..., None] * on * _KNOWN_HIDDEN


def _bone_costs(
    lines: Sightlines,
    parents: NDArray[np.intp],
    joints: NDArray[np.intp],
    parent_depths: F64Array,
    depths: F64Array,
    lengths: F64Array,
) -> F64Array:
    """Returns a penalty for one bone of each limb, for every pair of candidate depths of its two ends. The penalty
    grows as the bone departs from its known length, and from the network's guess at its extent in depth.
    """
    one = lines.starts[parents, None] + parent_depths[..., None] * lines.steps[parents, None]
    other = lines.starts[joints, None] + depths[:, None] * lines.steps[joints, None]
    squares = (
        np.square(one).sum(axis=2)[..., None]
        + np.square(other).sum(axis=2)[:, None]
        - 2 * one @ other.transpose(0, 2, 1)
    )
    stretch = (np.sqrt(squares.clip(min=0)) - lengths[joints, None, None]) / _LENGTH_METERS
    slant = depths - parent_depths[..., None] - (lines.away[joints] - lines.away[parents])[:, None, None]
    # A bone that seems short may only have a misplaced landmark, which no depth will mend.
    return np.asarray(np.square(stretch.clip(min=-(_MOST_FOR_SHORTNESS**0.5))) + np.square(slant / _SLANT_METERS))
