"""A made-up person with whole limbs, who moves between postures. A posture has the directions of some bones."""

import numpy as np

import kinectviz
from kinectviz import Body, FrameSet, Joint

DOWN, UP, LEFT, RIGHT, FORWARD = (0, -1, 0), (0, 1, 0), (-1, 0, 0), (1, 0, 0), (0, 0, -1)
BONES = {
    "left upper arm": (Joint.SHOULDER_LEFT, Joint.ELBOW_LEFT, 0.28),
    "right upper arm": (Joint.SHOULDER_RIGHT, Joint.ELBOW_RIGHT, 0.28),
    "left forearm": (Joint.ELBOW_LEFT, Joint.WRIST_LEFT, 0.26),
    "right forearm": (Joint.ELBOW_RIGHT, Joint.WRIST_RIGHT, 0.26),
    "left thigh": (Joint.HIP_LEFT, Joint.KNEE_LEFT, 0.45),
    "right thigh": (Joint.HIP_RIGHT, Joint.KNEE_RIGHT, 0.45),
    "left shin": (Joint.KNEE_LEFT, Joint.ANKLE_LEFT, 0.42),
    "right shin": (Joint.KNEE_RIGHT, Joint.ANKLE_RIGHT, 0.42),
}
TRUNK = {
    Joint.SPINE_BASE: (0, 0, 0),
    Joint.SPINE_MID: (0, 0.25, 0),
    Joint.HEAD: (0, 0.72, 0),
    Joint.SHOULDER_LEFT: (-0.18, 0.48, 0),
    Joint.SHOULDER_RIGHT: (0.18, 0.48, 0),
    Joint.HIP_LEFT: (-0.09, -0.03, 0),
    Joint.HIP_RIGHT: (0.09, -0.03, 0),
}


def arm(side, upper, fore=None):
    return {f"{side} upper arm": upper, f"{side} forearm": fore or upper}


STANDING = {}
SEATED = {"left thigh": FORWARD, "right thigh": FORWARD}
T_POSE = arm("left", LEFT) | arm("right", RIGHT)
Y_POSE = arm("left", (-1, 1, 0)) | arm("right", (1, 1, 0))
BOW_AND_ARROW = arm("left", LEFT) | arm("right", RIGHT, UP)
ARC = [STANDING, arm("right", RIGHT), arm("right", UP), arm("right", (-1, 0.3, -1)), STANDING]
KICK = [STANDING, {"left thigh": FORWARD}, {"left thigh": FORWARD, "left shin": FORWARD}, STANDING]


def movement(postures, begin=0.0, step=0.5, rest=0.5):
    """Returns the (time, posture) keys of going through the postures, with a rest before and after."""
    keys = [(begin + rest + number * step, each) for number, each in enumerate(postures)]
    return [(begin, postures[0]), *keys, (keys[-1][0] + rest, postures[-1])]


def held(posture, seconds=2.0, begin=0.0, base=STANDING):
    """Returns the keys of taking a pose, holding it and letting it go."""
    times = begin + np.array([0, 0.3, 0.9, 0.9 + seconds, 1.5 + seconds, 2 + seconds])
    return list(zip(times, (base, base, base | posture, base | posture, base, base), strict=True))


def performed(keys, rate=30, size=1.0, at=(0, 0, 2.5), turn=0, tilt=0, missing=(), seed=0, id=1):
    """Returns (time, body) for each frame. `turn` and `tilt` are in degrees, and each joint has 3 mm of jitter."""
    times = np.arange(round(keys[-1][0] * rate) + 1) / rate
    joints = np.full((len(times), 25, 3), np.nan)
    joints[:, list(TRUNK)] = list(TRUNK.values())
    for name, (parent, child, length) in BONES.items():
        axes = np.transpose([posture.get(name, DOWN) for _, posture in keys])
        way = np.transpose([np.interp(times, [time for time, _ in keys], axis) for axis in axes])
        joints[:, child] = joints[:, parent] + length * way / np.linalg.norm(way, axis=1, keepdims=True)
    joints[:, [Joint.HAND_LEFT, Joint.HAND_RIGHT]] = joints[:, [Joint.WRIST_LEFT, Joint.WRIST_RIGHT]]
    joints[:, list(missing)] = np.nan
    (cos_turn, cos_tilt), (sin_turn, sin_tilt) = np.cos(np.radians([turn, tilt])), np.sin(np.radians([turn, tilt]))
    turning = np.array([[cos_turn, 0, -sin_turn], [0, 1, 0], [sin_turn, 0, cos_turn]])
    tilting = np.array([[1, 0, 0], [0, cos_tilt, sin_tilt], [0, -sin_tilt, cos_tilt]])
    joints = size * joints @ turning @ tilting + at + np.random.default_rng(seed).normal(0, 0.003, joints.shape)
    return [(float(time), Body(id, each)) for time, each in zip(times, joints, strict=True)]


def sets_of(*people):
    """Returns the frame sets of people who were `performed` at one rate."""
    return [
        FrameSet.from_arrays(bodies=[body for _, body in frame], time=frame[0][0])
        for frame in zip(*people, strict=False)
    ]


def write_take(path, *people):
    with kinectviz.Recorder(path) as recorder:
        for frames in sets_of(*people):
            recorder.write(frames)
    return path
