"""Turns the examples of a taught gesture into templates, which are what a person's features are matched against.

The weights were fitted to four real people doing 27 actions; see benchmarks/taught_gestures.py.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.tracking.gestures.alignment import aligned
from kinectviz.tracking.gestures.features import ARMS, FEATURE_COUNT, LEGS, LIMBS, RATE, Feature

_ARM_AXES = np.array([2.5, 1.0, 0.5])
"""How much an arm's direction counts along right, up and forward. People differ most in how far they reach."""
_VELOCITY_AXES = np.array([0.63, 1.0, 1.6])
_SCALES = {
    Feature.UPPER_ARMS: 0.85 * _ARM_AXES,
    Feature.FOREARMS: 0.55 * _ARM_AXES,
    Feature.THIGHS: 1.4,
    Feature.SHINS: 0.8,
    Feature.LEAN: 1.5,
    Feature.TWIST: 1.0,
    Feature.HAND_VELOCITIES: 1.2 * _VELOCITY_AXES,
    Feature.HAND_OFFSETS: 0.8,
    Feature.HAND_ACTIVITY: 2.0,
    Feature.LEG_ACTIVITY: 4.9,
    Feature.TRAVEL: 1.6,
}
"""The factor by which each feature is multiplied before two movements are compared."""
_OF_THE_TRUNK_AND_LEGS = np.r_[Feature.THIGHS : Feature.HAND_VELOCITIES, Feature.LEG_ACTIVITY : FEATURE_COUNT]
_WHOLE_BODY_SHARE = 0.5
"""A movement with this share of its energy in the trunk and legs is judged on them in full. With less, they
fade.
"""
_IDLE_ENERGY = 0.5
"""The energy that every feature is credited with, in multiples of the mean, so that a still arm must stay still."""
_EMPHASIS = 0.32
"""The power of a feature's energy by which the feature is weighted."""
_TOWARD_THE_MEAN = 0.7
"""How far each example's mean features are moved toward those of all examples, to lessen one person's habits."""
_TOWARD_THE_OTHERS = 0.5
"""How far each state is moved toward the mean of the corresponding states of all examples."""
_MOST_PEERS = 12
"""The most examples with which each is compared, so that a gesture with many loads quickly."""
_DOUBT = 0.5
"""The power by which a feature counts less in a state, the more that the examples differ in it there."""
_ACTIVITY_COLUMNS = slice(3 * Feature.HAND_ACTIVITY, 3 * Feature.TRAVEL)
_SETTLING_SECONDS = 0.1
"""The time constant with which activity starts to count. At first it tells only of what the person did before."""

_LEAST_TOLERANCE = 0.03
_TOLERANCE_OF_ENERGY = 0.072
_TOLERANCE_OF_VARIANCE = 0.145
_TOLERANCE_OF_STATE = 0.093
_TOLERANCE_OF_SPREAD = 0.36
"""A state's tolerance is the squared distance that just matches. It is the sum of the least tolerance and these
shares of the gesture's mean energy, of its variance over time, of the state's own energy, and of the variance
between the examples.
"""
_LEAST_SPREAD = 0.125
"""The least variance between examples that is believed, as a share of the energy. One person varies less."""
_USUAL_EXAMPLES = 8
_LENIENCE = 0.18
"""Fewer examples show less of how people vary, so the tolerance is multiplied by (usual / given) to this power."""

_JITTER_SHARE = 0.15
"""A step in posture under this share of an example's quick steps counts as standing still."""
_QUICK_PERCENTILE = 90
_SKIPPED_START = 0.02
_SKIPPED_END = 0.22
"""The shares of a movement's path that are left off at its start and its end, where the arms mostly come down."""
_FEWEST_STATES = 6

_LEAST_RANGE = 0.35
"""In a movement, some bone turns by this many radians, or else the whole person travels."""
_LEAST_TRAVEL = 0.7
"""The length of `Feature.TRAVEL` that shows a step or a jump."""

_STILL = 0.22
"""How far a bone's direction may stray, in radians, while a pose is held."""
_HELD_SECONDS = 1.0
"""An example shows a pose if the person moves into a posture and holds it for this long."""
_HELD_SHARE = 0.8
"""An example also shows a pose if one posture is held for this share of it."""
_AT_THE_FURTHEST = 0.75
"""A held posture is the point of an example only if it is this far along to the furthest from the first posture."""
_DISTINCT = 0.6
"""A pose has a bone at least this many radians from where it is in someone who simply stands."""
_POSE_STATES = 7
"""The ticks for which a pose must be held."""
_POSE_TOLERANCE = 0.75
"""The sum of the bones' squared errors that just matches a pose. It is 25 degrees for each bone of the arms."""
_POSE_TOLERANCE_OF_ENERGY = 0.35
"""The largest tolerance of a pose, as a share of its energy, so that someone who stands never matches."""
_POSE_STILLNESS = 0.4
"""The weight of the hands' velocities in a pose."""
_POSED_LEGS = 0.5
_IDLE_LEGS = 0.02
"""The weight of the legs in a pose in which they are straight down, so that it also fires for someone seated."""


@dataclass(frozen=True, eq=False)
class Template:
    """The sequence of states that one example goes through. A state is the features at one tick, flattened."""

    states: F64Array
    """(states, features)."""
    weights: F64Array
    """(states, features) factors of the squared errors. A mean weighted error under 1 is a match."""
    is_pose: bool


def templates_of(examples: list[F32Array]) -> list[Template]:
    """Returns a template for each example's features. They are all of a pose if most examples show one."""
    holds = [_longest_hold(each) for each in examples]
    if 2 * sum(map(_shows_pose, examples, holds)) > len(examples):
        return [_pose_template(each[hold]) for each, hold in zip(examples, holds, strict=True)]
    return _movement_templates(examples)


def is_idle(features: F32Array) -> bool:
    """Returns whether an example shows someone who only stands, with no pose and no movement to speak of."""
    ranges = np.linalg.norm(np.ptp(features[:, : Feature.HAND_VELOCITIES], axis=0), axis=-1)
    travels = np.linalg.norm(features[:, Feature.TRAVEL], axis=-1).max() >= _LEAST_TRAVEL
    return not (ranges.max() >= _LEAST_RANGE or travels or _is_distinct(features[:, LIMBS].mean(axis=0)))


def _movement_templates(examples: list[F32Array]) -> list[Template]:
    """Returns the templates of a movement, with the most weight on the features that the movement uses and in which
    its examples agree.
    """
    scales = np.zeros((FEATURE_COUNT, 3))
    for first, end in pairwise((*Feature, FEATURE_COUNT)):
        scales[first:end] = _SCALES[Feature(first)]
    moving = [_moving_part(each * scales) for each in examples]
    together = np.concatenate(moving)
    energies = np.square(together).mean(axis=0).sum(axis=-1) + np.finfo(np.float32).eps
    emphasis = (energies / energies.mean() + _IDLE_ENERGY) ** _EMPHASIS
    emphasis /= emphasis.mean()
    share = energies[_OF_THE_TRUNK_AND_LEGS].sum() / energies.sum()
    emphasis[_OF_THE_TRUNK_AND_LEGS] *= min(1.0, share / _WHOLE_BODY_SHARE) ** 2
    weights = emphasis.repeat(3)

    mean = np.mean([each.mean(axis=0) for each in moving], axis=0)
    habits = [_TOWARD_THE_MEAN * (each.mean(axis=0) - mean).ravel() for each in moving]
    paths = [each.reshape(len(each), -1) - habit for each, habit in zip(moving, habits, strict=True)]
    peers = np.linspace(0, len(paths) - 1, min(len(paths), _MOST_PEERS)).round().astype(int)
    counterparts = [aligned(path, [paths[peer] for peer in peers], weights) for path in paths]
    variances = [(each + np.array(habits)[peers, None]).var(axis=0) for each in counterparts]
    spread = np.concatenate(variances).mean(axis=0) + np.finfo(np.float32).eps
    states = np.concatenate(paths)
    energy = (np.square(states) @ weights).mean()
    shared = (
        _LEAST_TOLERANCE
        + _TOLERANCE_OF_ENERGY * energy
        + _TOLERANCE_OF_VARIANCE * states.var(axis=0) @ weights
        + _TOLERANCE_OF_SPREAD * max(spread @ weights, _LEAST_SPREAD * energy)
    )
    lenience = (_USUAL_EXAMPLES / len(peers)) ** _LENIENCE
    templates = []
    for own, others, variance in zip(paths, counterparts, variances, strict=True):
        tolerances = lenience * (shared + _TOLERANCE_OF_STATE * np.square(own) @ weights)
        path = own + _TOWARD_THE_OTHERS * (others.mean(axis=0) - own)
        factors = _trusted(weights, variance, spread) * np.square(scales.ravel()) / tolerances[:, None]
        settled = 1 - np.exp(-np.arange(len(path)) / (RATE * _SETTLING_SECONDS))
        factors[:, _ACTIVITY_COLUMNS] *= settled[:, None]
        templates.append(Template(path / scales.ravel(), factors, is_pose=False))
    return templates


def _trusted(weights: F64Array, variance: F64Array, spread: F64Array) -> F64Array:
    """Returns (states, features) weights that are lower where a movement's examples differ more.

    `variance` is that between the examples at each state, and `spread` is its mean for each feature. The usual
    difference between examples costs the same with the result as with `weights`.
    """
    changed = weights * (1 + variance / np.average(spread, weights=weights)) ** -_DOUBT
    return np.asarray(changed * (weights @ spread) / (changed @ spread).mean())


def _moving_part(features: F64Array) -> F64Array:
    """Returns an example's scaled features without the standing still at its ends, and without its last part."""
    if len(features) <= _FEWEST_STATES:
        return features.take(np.linspace(0, len(features) - 1, _FEWEST_STATES).round().astype(int), axis=0)
    postures = features[:, : Feature.HAND_VELOCITIES].reshape(len(features), -1)
    steps = np.linalg.norm(np.diff(postures, axis=0), axis=1)
    path = np.cumsum(np.maximum(steps - _JITTER_SHARE * np.percentile(steps, _QUICK_PERCENTILE), 0))
    first, last = np.searchsorted(path, path[-1] * np.array([_SKIPPED_START, 1 - _SKIPPED_END]))
    first = min(first, len(features) - _FEWEST_STATES)
    return features[first : max(last + 2, first + _FEWEST_STATES)]


def _longest_hold(features: F32Array) -> slice:
    """Returns the longest run of ticks in which the limbs keep still, at about their furthest from the start."""
    limbs = features[:, LIMBS]
    from_start = np.linalg.norm(limbs - limbs[0], axis=(1, 2))
    longest = furthest = slice(0, 1)
    for first in range(len(limbs)):
        strays = np.linalg.norm(limbs[first:] - limbs[first], axis=-1).max(axis=-1) > _STILL
        hold = slice(first, first + int(np.append(strays, True).argmax()))
        longest = max(longest, hold, key=_length)
        if from_start[first] >= _AT_THE_FURTHEST * from_start.max():
            furthest = max(furthest, hold, key=_length)
    is_brief = _length(furthest) < _HELD_SECONDS * RATE
    return longest if is_brief and _length(longest) >= _HELD_SHARE * len(limbs) else furthest


def _length(ticks: slice) -> int:
    return int(ticks.stop - ticks.start)


def _shows_pose(features: F32Array, hold: slice) -> bool:
    """Returns whether an example is about the posture that is held during `hold`, and not about a movement."""
    is_long = _length(hold) >= min(_HELD_SECONDS * RATE, _HELD_SHARE * len(features))
    return is_long and _is_distinct(features[hold, LIMBS].mean(axis=0))


def _is_distinct(bones: F32Array) -> bool:
    """Returns whether any of these bones' features differs clearly from those of someone who stands."""
    return bool(np.linalg.norm(bones, axis=-1).max() >= _DISTINCT)


def _pose_template(held: F32Array) -> Template:
    """Returns the template of the pose that these features hold."""
    state = np.zeros((FEATURE_COUNT, 3))
    state[LIMBS] = np.median(held[:, LIMBS], axis=0)
    weights = np.zeros_like(state)
    weights[ARMS] = 1
    weights[LEGS] = _POSED_LEGS if _is_distinct(held[:, LEGS].mean(axis=0)) else _IDLE_LEGS
    weights[Feature.HAND_VELOCITIES : Feature.HAND_OFFSETS] = _POSE_STILLNESS
    energy = (weights * np.square(state)).sum()
    weights /= np.clip(_POSE_TOLERANCE_OF_ENERGY * energy, _LEAST_TOLERANCE, _POSE_TOLERANCE)
    repeats = (_POSE_STATES, 1)
    return Template(np.tile(state.ravel(), repeats), np.tile(weights.ravel(), repeats), is_pose=True)
