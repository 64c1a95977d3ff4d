"""Matches people's features against templates as they arrive, by dynamic time warping with an open start."""

from collections.abc import Sequence

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.tracking.gestures.templates import Template

_ALL = slice(None)
_NEVER = 1e6
"""The cost of what is not allowed."""
_DOUBLE_SPEED = 0.37
_TRIPLE_SPEED = 1.1
_HALF_SPEED = 0.12
_THIRD_SPEED = 0.35
"""The penalties for one step through a template at these multiples of the example's speed."""


class TemplateTable:
    """The states of many templates side by side, so that one matrix product compares a person with them all.

    Before each template stands a column that no features match, from which a match may start at any tick.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        lengths = np.array([len(each.states) for each in templates])
        self.lengths = lengths.astype(np.float32)
        self.ends = np.cumsum(lengths + 1) - 1
        """The column of each template's last state."""
        self.starts = self.ends - lengths
        """The column before each template's first state."""
        self._terms = np.zeros((2 * templates[0].states.shape[1] + 1, self.ends[-1] + 1), np.float32)
        """The factors of the squared features, of the features and of 1, whose sum is a state's cost."""
        self._terms[-1] = _NEVER
        self.haste = np.zeros(self.ends[-1] + 1, np.float32)
        """The further penalty for reaching each state faster than the example did. A pose cannot be hurried."""
        for template, start, end in zip(templates, self.starts + 1, self.ends + 1, strict=True):
            states, weights = template.states, template.weights
            constant = (weights * np.square(states)).sum(axis=1)
            self._terms[:, start:end] = np.column_stack((weights, -2 * weights * states, constant)).T
            self.haste[start:end] = _NEVER if template.is_pose else 0

    def costs(self, features: F32Array) -> F32Array:
        """Returns the (people, columns) weighted squared errors of each person's features against each state."""
        flat = features.reshape(len(features), -1)
        powers = np.concatenate((flat * flat, flat, np.ones_like(flat[:, :1])), axis=1)
        return np.asarray(powers @ self._terms)


class Matcher:
    """Keeps, for several people at once, the cheapest way in which their last ticks go through each template.

    A movement may run at a third of its example's speed up to three times it, and may change speed on the way.
    """

    def __init__(self, table: TemplateTable, count: int) -> None:
        self._table = table
        shape = (count, len(table.haste))
        self._totals = [np.zeros(shape, np.float32) for _ in range(3)]
        """For the last three ticks, newest first, the least sum of costs up to each state."""
        self._costs = [np.zeros(shape, np.float32) for _ in range(2)]
        """For the last two ticks, newest first, the cost of each state."""
        self.forget(_ALL)

    def forget(self, rows: slice | int, templates: slice = _ALL) -> None:
        """Makes the matches of these people with these templates start again."""
        starts, ends = self._table.starts[templates], self._table.ends[templates]
        for each in (*self._totals, *self._costs):
            each[rows, starts[0] : ends[-1] + 1] = _NEVER
        self._totals[0][rows, starts] = 0

    def advance(self, features: F32Array) -> F32Array:
        """Takes one tick's features, and returns the (people, templates) mean cost of a match that ends now.

        A cost under 1 is a match.
        """
        table = self._table
        last, second_last, third_last = self._totals
        costs = table.costs(features)
        two_ticks = costs + self._costs[0]
        three_ticks = two_ticks + self._costs[1]
        totals = np.empty_like(costs)
        totals[:, 1:] = np.minimum(
            last[:, :-1] + costs[:, 1:],
            np.minimum(
                second_last[:, :-1] + two_ticks[:, 1:] / 2 + _HALF_SPEED,
                third_last[:, :-1] + three_ticks[:, 1:] / 3 + _THIRD_SPEED,
            ),
        )
        two_states = costs[:, 2:] + costs[:, 1:-1] + table.haste[2:]
        three_states = two_states[:, 1:] + costs[:, 1:-2]
        np.minimum(totals[:, 2:], last[:, :-2] + two_states + _DOUBLE_SPEED, out=totals[:, 2:])
        np.minimum(totals[:, 3:], last[:, :-3] + three_states + _TRIPLE_SPEED, out=totals[:, 3:])
        totals[:, table.starts] = 0
        self._totals = [totals, last, second_last]
        self._costs = [costs, self._costs[0]]
        return totals[:, table.ends] / table.lengths


def best_costs(templates: Sequence[Template], clips: Sequence[F32Array]) -> F32Array:
    """Returns the (clips, templates) cost of each template's best match anywhere in each clip's features.

    A clip's last tick is held for as long as a pose needs, so that a short example of a pose matches.
    """
    matcher = Matcher(TemplateTable(templates), len(clips))
    held = max((len(each.states) for each in templates if each.is_pose), default=0)
    best = np.full((len(clips), len(templates)), _NEVER, np.float32)
    for tick in range(max(map(len, clips)) + held):
        costs = matcher.advance(np.array([each[min(tick, len(each) - 1)] for each in clips]))
        np.minimum(best, costs, out=best)
    return best
