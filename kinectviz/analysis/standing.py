"""Finds quiet standing, and the angles that a tracker reads in it."""

from collections.abc import Mapping

import numpy as np

from kinectviz.analysis.signals import Flags, running_mean
from kinectviz.model.arrays import F64Array

QUIET_SECONDS = 0.5
MOST_OFFSET_DEGREES = 35.0
"""An angle that is farther from 0 than this shows a posture, such as folded arms, and no tracker's bias."""

_POSTURE = ("knee_flexion_left", "knee_flexion_right", "hip_flexion_left", "hip_flexion_right", "trunk_lean")
_MOST_SWAY_DEGREES = 3.0
_ARM_WEIGHT = 0.1


def quiet_standing(rate: float, degrees: Mapping[str, F64Array], wrong: Mapping[str, Flags]) -> slice | None:
    """Returns the rows of the stillest half second in which the person stands straight, if there is one."""
    reach = max(1, round(QUIET_SECONDS * rate / 2))
    seen = {name: own for name, own in degrees.items() if not np.isnan(own).all()}
    if not (posture := [name for name in _POSTURE if name in seen]):
        return None
    stands = np.all([(np.abs(seen[name]) <= MOST_OFFSET_DEGREES) & ~wrong[name] for name in posture], axis=0)
    stands = running_mean(stands, reach) > 0.999
    stands[:reach] = stands[-reach:] = False
    sway = np.max([_sway(seen[name], reach) for name in posture], axis=0)
    if not (quiet := stands & (sway <= _MOST_SWAY_DEGREES)).any():
        return None
    # Of such moments, one with hanging arms zeroes the arms too.
    arms = [np.nan_to_num(own, nan=90) for name, own in seen.items() if name.startswith(("elbow", "shoulder_el"))]
    raised = running_mean(np.mean(arms, axis=0), reach) if arms else 0
    middle = int(np.argmin(np.where(quiet, sway + _ARM_WEIGHT * raised, np.inf)))
    return slice(middle - reach, middle + reach + 1)


def _sway(degrees: F64Array, reach: int) -> F64Array:
    """Returns the angle's standard deviation within `reach` rows of each row."""
    values = np.nan_to_num(degrees)
    return np.sqrt(np.maximum(running_mean(values**2, reach) - running_mean(values, reach) ** 2, 0))
