"""Chooses which part of a wide image a portrait picture shows, so that the people stay in it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinectviz.model.bodies import Tracking
from kinectviz.model.clock import SECOND
from kinectviz.model.players import Player
from kinectviz.render.panes import Pane

_DEAD_ZONE = 0.1
"""How far people may stray from the middle before the picture follows, as a share of its width."""
_WIDEST_GROUP = 0.6
"""How far from the followed person another may stand and still be framed too, as a share of the picture's width."""
_EASE_SECONDS = 0.3
_LONGEST_STEP_NS = SECOND


class PortraitCrop:
    """Slides a portrait pane sideways over the sensor's image, after one person and those who stand near them."""

    def __init__(self) -> None:
        self._shift = 0.0
        self._followed: int | None = None
        self._time_ns: int | None = None

    def follow(self, pane: Pane, people: Sequence[Player], time_ns: int) -> Pane:
        """Returns the pane with its `shift` moved toward the people. The first set, or a seek, moves it at once."""
        centered = replace(pane, shift=0.0)
        left, _, width, height = pane.cell
        step_ns = None if self._time_ns is None else time_ns - self._time_ns
        self._time_ns = time_ns
        middle = self._middle_of(centered, people)
        if middle is not None:
            # The shift is kept as if unmirrored, so that turning the mirror on does not lose the people.
            wanted = (middle - left - width / 2) / height * (-1 if pane.mirror else 1)
            if step_ns is None or not 0 <= step_ns < _LONGEST_STEP_NS:
                self._shift = wanted
            else:
                beyond = max(abs(wanted - self._shift) - _DEAD_ZONE * width / height, 0)
                share = 1 - math.exp(-step_ns / SECOND / _EASE_SECONDS)
                self._shift += math.copysign(beyond * share, wanted - self._shift)
        spare = max(centered.image_rect[2] - width, 0) / 2 / height
        self._shift = min(max(self._shift, -spare), spare)
        return replace(pane, shift=-self._shift if pane.mirror else self._shift)

    def _middle_of(self, pane: Pane, people: Sequence[Player]) -> float | None:
        """Returns the pixel column in the middle of the people to frame, or None if nobody is in view.

        The person who is nearest to the sensor is followed, and stays so until they leave.
        """
        columns: dict[int, float] = {}
        distances: dict[int, float] = {}
        for person in people:
            joints = person.positions[person.tracking != Tracking.NOT_TRACKED.value]
            center = np.median(joints, axis=0) if len(joints) else np.full(3, np.nan)
            if math.isfinite(column := float(pane.project(center)[0])):
                columns[person.id] = column
                distances[person.id] = float(center[2])
        if not columns:
            return None
        if self._followed is None or self._followed not in columns:
            self._followed = min(distances, key=distances.__getitem__)
        own = columns[self._followed]
        group = [column for column in columns.values() if abs(column - own) < _WIDEST_GROUP * pane.cell[2]]
        return (min(group) + max(group)) / 2
