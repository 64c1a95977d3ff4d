"""Other performances in the demo's room, and how well the pose model follows them. The benchmark uses this too."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import pi, sin
from unittest.mock import patch

import numpy as np
from PIL import Image

from kinectviz import FrameSet, HandState, Joint
from kinectviz.drivers.demo import moves
from kinectviz.drivers.demo.performance import SCALES, Person
from kinectviz.drivers.demo.posing import Place, pose_at
from kinectviz.model.bodies import OTHER_SIDE
from kinectviz.tracking.pose.hands import read_hand
from kinectviz.tracking.pose.pictures import ColorPicture, Crop

LIMBS = [joint for joint in Joint if joint.name.startswith(("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE"))]


def at_rest(time):
    return moves.AT_REST, moves.AT_REST


def lifting(time):
    return moves.Arm(0.1, 0.1 + 0.25 * sin(4 * time), 0.28, 0.7), moves.AT_REST


def standing(x, z, move=at_rest):
    return lambda time: Place(x, z, 0), move


CROSSING = [
    (lambda time: Place(-0.9 + 0.7 * time, 2.5, -0.5), at_rest),
    (lambda time: Place(0.9 - 0.7 * time, 3.1, 0.5), at_rest),
]
TURNING = [(lambda time: Place(0, 2.6, 2 * pi * moves.ease(time, 0.4, 4.4)), at_rest)]
SIX = [
    standing(x, z, lifting) for x, z in ((-1.6, 2.9), (-1.1, 3.3), (-0.3, 2.8), (0.35, 3.3), (0.9, 2.8), (1.65, 3))
]


def staged(cast):
    """While this lasts, the demo shows these people: for each a path and a move, as functions of time."""

    def people_at(seed, time):
        return [
            Person(number % 2, number + 1, pose_at(time, path, move(time + number)[::-1], SCALES[number % 2]))
            for number, (path, move) in enumerate(cast)
        ]

    return patch("kinectviz.drivers.demo.scenes.people_at", people_at)


@dataclass
class Score:
    errors: list = field(default_factory=list)
    """For each person in each frame, the meters from each of LIMBS to the truth."""
    ids: dict = field(default_factory=lambda: defaultdict(set))
    """By true id, those that the model gave."""
    missed: list = field(default_factory=list)
    invented: list = field(default_factory=list)
    swapped: list = field(default_factory=list)
    overlaps: list = field(default_factory=list)
    """Of the body indexes, as intersection over union."""

    @property
    def median(self):
        return float(np.median(self.errors))

    @property
    def switches(self):
        return sum(len(ids) - 1 for ids in self.ids.values())


def scored(pairs):
    """Of estimated sets, each with the true one."""
    score = Score()
    for frames, truth in pairs:
        spare, wanted = list(frames.bodies), list(truth.bodies)
        for true, body in sorted(((a, b) for a in wanted for b in spare), key=lambda pair: _gap(*pair)):
            if true in wanted and body in spare and _gap(true, body) < 0.6:
                wanted.remove(true)
                spare.remove(body)
                own, crossed = (
                    np.linalg.norm(each - true.positions, axis=1)[LIMBS]
                    for each in (body.positions, body.positions[OTHER_SIDE])
                )
                score.errors.append(own)
                score.ids[true.id].add(body.id)
                score.swapped += [frames.index] * bool(crossed.sum() < own.sum())
        score.missed += [frames.index] * len(wanted)
        score.invented += [frames.index] * len(spare)
        if truth.body_index is not None and frames.depth is not None:
            ours, theirs = (each.body_index[frames.depth.millimeters > 0] != 255 for each in (frames, truth))
            score.overlaps.append((ours & theirs).sum() / max((ours | theirs).sum(), 1))
    return score


def _gap(one, other):
    return np.linalg.norm(one.positions[Joint.SPINE_MID] - other.positions[Joint.SPINE_MID])


def hand_states(folder, networks, side=224):
    """For each photograph, at this size: its name, the state that the name gives, and the one that was read."""
    for path in sorted(folder.glob("*.png")):
        image = np.asarray(Image.open(path).convert("RGB").resize((side, side)))
        crop = Crop(np.full(2, side / 2), np.array([0, -side / 2]), mirrored=False)
        state = read_hand(networks, ColorPicture(FrameSet.from_arrays(color=image).color), crop)
        yield (
            path.name,
            {"0000": HandState.CLOSED, "1111": HandState.OPEN}.get(path.name[:4], HandState.LASSO),
            state,
        )
