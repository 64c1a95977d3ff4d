"""People built from known angles, in floor space. Unturned, they face +Z."""

import numpy as np

import kinectviz
from kinectviz import Body, FrameSet, Joint
from tests.export.people import FLOOR, seen

LONG_ID = 72057594037928001


def about(axis, degrees):
    """Right-handed."""
    one, other = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    sin, cos, matrix = np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), np.eye(3)
    matrix[[one, one, other, other], [one, other, one, other]] = cos, -sin, sin, cos
    return matrix


def pose(facing=180, place=(0, 0, 2.5), **degrees):
    """Angles are named as `Motion.angles` names them. There are `arm_twist_SIDE` and `forearm_twist_SIDE` too."""
    joints = np.zeros((25, 3))

    def angle(name):
        return degrees.get(name, 0)

    trunk = about("x", angle("trunk_lean")) @ about("z", -angle("trunk_side_lean"))
    chest = trunk @ about("y", angle("trunk_rotation"))
    for name, height in (("SPINE_MID", 0.25), ("SPINE_SHOULDER", 0.47), ("NECK", 0.55), ("HEAD", 0.7)):
        joints[Joint[name]] = trunk @ (0, height, 0)
    for side, out in (("left", 1), ("right", -1)):
        arm = chest @ about("x", -angle(f"shoulder_flexion_{side}"))
        arm = arm @ about("z", out * angle(f"shoulder_abduction_{side}")) @ about("y", angle(f"arm_twist_{side}"))
        forearm = arm @ about("x", -angle(f"elbow_flexion_{side}")) @ about("y", angle(f"forearm_twist_{side}"))
        thigh = about("x", angle("trunk_lean") - angle(f"hip_flexion_{side}"))
        thigh = thigh @ about("z", out * angle(f"hip_abduction_{side}"))
        shin = thigh @ about("x", angle(f"knee_flexion_{side}"))
        for name, parent, turn, offset in (
            ("SHOULDER", "SPINE_SHOULDER", chest, (out * 0.2, -0.02, 0)),
            ("ELBOW", "SHOULDER", arm, (0, -0.3, 0)),
            ("WRIST", "ELBOW", forearm, (0, -0.25, 0)),
            ("HAND", "WRIST", forearm, (0, -0.08, 0)),
            ("HAND_TIP", "HAND", forearm, (0, -0.07, 0)),
            ("THUMB", "WRIST", forearm, (0, -0.05, 0.05)),
            ("HIP", "SPINE_BASE", np.eye(3), (out * 0.09, 0, 0)),
            ("KNEE", "HIP", thigh, (0, -0.43, 0)),
            ("ANKLE", "KNEE", shin, (0, -0.44, 0)),
            ("FOOT", "ANKLE", shin, (0, -0.06, 0.12)),
        ):
            start = Joint[parent if "SPINE" in parent else f"{parent}_{side.upper()}"]
            joints[Joint[f"{name}_{side.upper()}"]] = joints[start] + turn @ offset
    return joints @ about("y", facing).T + (0, 0.93, 0) + place


def curl(time):
    """The right elbow bends from 10 to 110 degrees and back every two seconds."""
    return pose(elbow_flexion_right=60 - 50 * np.cos(np.pi * time), shoulder_abduction_left=30 + 10 * time)


def stride(time, facing=180):
    """Two steps a second at 1.2 m/s. The left foot is farthest ahead at 0.25 s."""
    swing = 20 * np.sin(2 * np.pi * time)
    place = about("y", facing) @ (0, 0, 1.2 * time - 2) + (0, 0, 3)
    return pose(facing, place, hip_flexion_left=swing, hip_flexion_right=-swing)


def sets_of(acting, numbers=range(120), start=0.0, floor=FLOOR):
    """As a tilted sensor sees them, at 30 frames a second."""
    return [
        FrameSet.from_arrays(bodies=[Body(LONG_ID, seen(acting(n / 30)))], floor=floor, time=start + n / 30)
        for n in numbers
    ]


def save(path, sets, metadata=None, markers=()):
    with kinectviz.Recorder(path, metadata=metadata) as recorder:
        for frames in sets:
            recorder.write(frames)
        for marker in markers:
            recorder.mark(*marker)
    return path
