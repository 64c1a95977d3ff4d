"""The players' joints and their velocities, as shaders/lib/bodies.glsl reads them."""

import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import Tracking, existing_parents
from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.render.gl.program import Inputs

_LONGEST_STEP_NS = SECOND // 4
_FASTEST = 12.0
"""Meters a second. A joint that seems faster has jumped."""
_FARTHEST = 100.0
_LAG_SECONDS = (-0.1, 0.04)


class Joints:
    def __init__(self) -> None:
        self.slots: list[int] = []
        self._frames: FrameSet | None = None
        self._places: dict[int, F32Array] = {}
        self._lead_ns = 0

    @property
    def inputs(self) -> Inputs:
        return {
            "person_count": len(self.slots),
            "person_numbers": [*self.slots, *[0] * (MAX_PLAYERS - len(self.slots))],
        }

    def lag(self, time_ns: int) -> float:
        """Seconds by which a moment of the effects' clock is later than the joints."""
        seconds = (time_ns - self._lead_ns) / SECOND
        return min(max(seconds, _LAG_SECONDS[0]), _LAG_SECONDS[1])

    def follow(self, frames: FrameSet, time_ns: int, block: F32Array) -> None:
        """`time_ns` is the set's time by the effects' clock. Each row gets a position and a velocity."""
        if frames is self._frames:
            return
        step_ns = 0 if self._frames is None else frames.time_ns - self._frames.time_ns
        earlier = self._places if 0 < step_ns <= _LONGEST_STEP_NS else {}
        self._frames, self._lead_ns, self._places = frames, time_ns, {}
        self.slots = [player.slot for player in frames.players]
        block[...] = 0
        for player in frames.players:
            exists = (player.tracking != Tracking.NOT_TRACKED) & (np.abs(player.positions) < _FARTHEST).all(axis=1)
            self._places[player.id] = places = np.where(exists[:, None], player.positions, np.float32(np.nan))
            velocities = (places - earlier.get(player.id, places)) * (SECOND / max(step_ns, 1))
            velocities[~(np.linalg.norm(velocities, axis=1) < _FASTEST)] = 0
            # A missing joint lies on its nearest ancestor, so that the bones still join up.
            stand_ins = np.where(exists, np.arange(len(exists)), existing_parents(exists.tolist()))
            known = stand_ins >= 0
            rows = block[player.slot]
            rows[known, 0, :3], rows[known, 1, :3] = places[stand_ins[known]], velocities[stand_ins[known]]
            rows[:, 0, 3], rows[:, 1, 3] = known, exists
