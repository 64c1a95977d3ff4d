"""Lines up the examples of one movement in time, so that they can be compared state by state."""

import numpy as np

from kinectviz.model.arrays import F64Array

_LONGEST_STEP = 2
"""How many states another example may advance while the reference advances by one."""


def aligned(reference: F64Array, others: list[F64Array], weights: F64Array) -> F64Array:
    """Returns, as (others, states, features), the state of each other example that corresponds to each state of
    `reference`. It uses dynamic time warping.

    An example is a (states, features) array, and `weights` has a factor for each feature's squared error.
    """
    count = len(reference)
    stretched = np.array([each[np.linspace(0, len(each) - 1, count).round().astype(int)] for each in others])
    # The reference's own squares are left out of the errors, since they add the same to every alignment.
    errors = np.square(stretched) @ weights - 2 * np.tensordot(reference * weights, stretched, (1, 2))
    totals = np.full((len(others), _LONGEST_STEP + count), np.inf)
    totals[:, _LONGEST_STEP] = 0
    steps = np.empty(errors.shape, np.intp)
    for state in range(count):
        ways = np.array([totals[:, _LONGEST_STEP - step :][:, :count] for step in range(_LONGEST_STEP + 1)])
        steps[state] = ways.argmin(axis=0)
        totals[:, _LONGEST_STEP:] = ways.min(axis=0) + errors[state]

    rows = np.arange(len(others))
    matches = np.full((len(others), count), count - 1)
    for state in range(count - 1, 0, -1):
        matches[:, state - 1] = matches[:, state] - steps[state, rows, matches[:, state]]
    return np.asarray(stretched[rows[:, None], matches])
