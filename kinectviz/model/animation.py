"""Turns a person's joint positions into a rigid skeleton and joint rotations, which animation files hold."""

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
    """One person's movement: a skeleton at rest, the path of its root, and a rotation for each joint and frame."""

    rig: RestPose
    time: F64Array
    """The (N,) times in seconds from 0 of the frames that have the person."""
    root: F64Array
    """The (N, 3) positions of the spine's base."""
    turns: dict[int, F64Array]
    """Each joint's (N, 4) rotations from its parent, as quaternions, with the joints in depth-first order.

    No two quaternions in a row have opposite signs, so they can be interpolated.
    """

    @classmethod
    def of(cls, time: F64Array, positions: F64Array, body: int) -> "Animation":
        """Returns the animation that fits one person's (N, 25, 3) joint positions at the N times in `time`.

        Where a joint is missing from some frames, its position is interpolated linearly. `body` is the body's id,
        for error messages.
        """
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
            """Stores the rotations of a joint, and then those of all the joints that hang from it."""
            own = rotations[:, joint]
            turn = quaternions_of(own if parent == NO_PARENT else rotations[:, parent].swapaxes(1, 2) @ own)
            turn[1:] *= np.cumprod(np.where((turn[1:] * turn[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
            turns[joint] = turn
            for child in rig.children[joint]:
                add(child, joint)

        add(Joint.SPINE_BASE, NO_PARENT)
        return cls(rig, time - time[0], positions[:, Joint.SPINE_BASE].copy(), turns)

    def at(self, time: F64Array) -> "Animation":
        """Returns the animation interpolated at other times."""
        before, after = neighbors(self.time, time)
        span = self.time[after] - self.time[before]
        share = ((time - self.time[before]) / np.where(span > 0, span, np.inf))[:, None]

        def between(values: F64Array) -> F64Array:
            return np.asarray(values[before] + share * (values[after] - values[before]))

        turns = {joint: unit(between(own)) for joint, own in self.turns.items()}
        return Animation(self.rig, time, between(self.root), turns)
