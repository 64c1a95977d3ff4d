"""A person as a rigid skeleton and the turns of its joints, which is what animation files hold."""

from dataclasses import dataclass

import numpy as np

from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import HIPS, NO_PARENT, Joint
from kinectviz.model.bone_solver import RestPose, measure_rig, solve
from kinectviz.model.errors import KinectVizError
from kinectviz.model.rotations import quaternions_of, unit
from kinectviz.model.stamps import neighbors


@dataclass(frozen=True, eq=False)
class Animation:
    rig: RestPose
    time: F64Array
    """(N,) seconds from 0, of the frames that have the person."""
    root: F64Array
    """(N, 3): where the spine's base is."""
    turns: dict[int, F64Array]
    """For each joint, depth first: (N, 4) quaternions from its parent, of which no two in a row are opposed."""

    @classmethod
    def of(cls, time: F64Array, positions: F64Array, body: int) -> "Animation":
        """A joint that some frames lack goes in a straight line meanwhile."""
        known = ~np.isnan(positions[..., 0])
        if not known[:, Joint.SPINE_BASE].any() and not known[:, HIPS].any(axis=0).all():
            raise KinectVizError(
                f"Body {body} has no spine_base or hips to be a skeleton's root. Export a .csv instead."
            )
        seen = known.any(axis=1)
        time, positions, known = time[seen], positions[seen], known[seen]
        for joint in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
            own = known[:, joint]
            positions[:, joint] = np.transpose(
                [np.interp(time, time[own], axis) for axis in positions[own, joint].T]
            )
        if not known[:, Joint.SPINE_BASE].any():
            positions[:, Joint.SPINE_BASE] = positions[:, HIPS].mean(axis=1)
        rig = measure_rig(positions).rigid()
        rotations, turns = solve(rig, positions, twisting=True), {}

        def add(joint: int, parent: int) -> None:
            own = rotations[:, joint]
            turn = quaternions_of(own if parent == NO_PARENT else rotations[:, parent].swapaxes(1, 2) @ own)
            turn[1:] *= np.cumprod(np.where((turn[1:] * turn[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
            turns[joint] = turn
            for child in rig.children[joint]:
                add(child, joint)

        add(Joint.SPINE_BASE, NO_PARENT)
        return cls(rig, time - time[0], positions[:, Joint.SPINE_BASE].copy(), turns)

    def at(self, time: F64Array) -> "Animation":
        before, after = neighbors(self.time, time)
        span = self.time[after] - self.time[before]
        share = ((time - self.time[before]) / np.where(span > 0, span, np.inf))[:, None]

        def between(values: F64Array) -> F64Array:
            return np.asarray(values[before] + share * (values[after] - values[before]))

        turns = {joint: unit(between(own)) for joint, own in self.turns.items()}
        return Animation(self.rig, time, between(self.root), turns)
