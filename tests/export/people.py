"""A person of known size on a known floor, seen by a tilted sensor."""

import csv

import numpy as np

from kinectviz import Body, FrameSet, Joint

SENSOR_HEIGHT = 1.3
_PITCH, _ROLL = np.radians(15), np.radians(4)
CAMERA_FROM_FLOOR = np.array(
    [[np.cos(_ROLL), -np.sin(_ROLL), 0], [np.sin(_ROLL), np.cos(_ROLL), 0], [0, 0, 1]]
) @ np.array([[1, 0, 0], [0, np.cos(_PITCH), np.sin(_PITCH)], [0, -np.sin(_PITCH), np.cos(_PITCH)]])
FLOOR = (*CAMERA_FROM_FLOOR[:, 1], SENSOR_HEIGHT)

_MIDDLE = {"SPINE_BASE": 0.95, "SPINE_MID": 1.2, "SPINE_SHOULDER": 1.42, "NECK": 1.5, "HEAD": 1.65}
_LEFT = {
    "SHOULDER": (0.2, 1.4, 0),
    "ELBOW": (0.5, 1.4, 0),
    "WRIST": (0.75, 1.4, 0),
    "HAND": (0.83, 1.4, 0),
    "HAND_TIP": (0.9, 1.4, 0),
    "THUMB": (0.8, 1.4, 0.05),
    "HIP": (0.09, 0.92, 0),
    "KNEE": (0.09, 0.5, 0),
    "ANKLE": (0.09, 0.06, 0),
    "FOOT": (0.09, 0, 0.12),
}


def t_pose():
    """Facing +Z."""
    pose = np.zeros((25, 3))
    for name, height in _MIDDLE.items():
        pose[Joint[name], 1] = height
    for name, (x, y, z) in _LEFT.items():
        pose[Joint[f"{name}_LEFT"]], pose[Joint[f"{name}_RIGHT"]] = (x, y, z), (-x, y, z)
    return pose


def walker(time):
    """In floor space: walks a circle every four seconds, turning with it, and swings the left forearm."""
    pose, bend, turn = t_pose(), 1 + np.sin(3 * time), time * np.pi / 2
    forearm = [Joint.WRIST_LEFT, Joint.HAND_LEFT, Joint.HAND_TIP_LEFT, Joint.THUMB_LEFT]
    about_z = np.array([[np.cos(bend), np.sin(bend), 0], [-np.sin(bend), np.cos(bend), 0], [0, 0, 1]])
    pose[forearm] = (pose[forearm] - pose[Joint.ELBOW_LEFT]) @ about_z + pose[Joint.ELBOW_LEFT]
    about_y = np.array([[np.cos(turn), 0, -np.sin(turn)], [0, 1, 0], [np.sin(turn), 0, np.cos(turn)]])
    return (pose - (1, 0, 0)) @ about_y + (0, 0, 3)


def seen(pose):
    return (pose - (0, SENSOR_HEIGHT, 0)) @ CAMERA_FROM_FLOOR.T


def walk(numbers, floor=FLOOR, pose=walker):
    return [FrameSet.from_arrays(bodies=[Body(7, seen(pose(n / 30)))], floor=floor, time=n / 30) for n in numbers]


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def positions_in(path):
    cells = [
        [[row[f"{joint.name.lower()}_{axis}"] for axis in "xyz"] for joint in Joint] for row in read_rows(path)
    ]
    return np.where(np.array(cells) == "", "nan", cells).astype(float)
