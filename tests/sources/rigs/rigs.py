"""Rig files, and takes of what each of their sensors sees."""

import csv
import json

import numpy as np

import kinectviz
from kinectviz import Body, FrameSet, Joint
from kinectviz.model.poses import matrix_of, moved
from tests.recording.takes import write_take

SIDE = [2.6, 0.4, 2.2, -85, -10, 0]
BACK = [-2.3, 1.3, 4.2, 135, -22, 0]


def write_rig(path, settings="", **sensors):
    lines = [settings]
    for name, keys in sensors.items():
        keys = keys if isinstance(keys, dict) else {"source": keys}
        lines += [
            f"[sensors.{name}]",
            *(f"{key} = {json.dumps(value, default=str)}" for key, value in keys.items()),
        ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def demo_bodies(pose=(0,) * 6, numbers=slice(600)):
    with kinectviz.open("demo", streams="bodies", demo_pose=pose) as demo:
        return list(demo[numbers])


def two_kinects(path, planted):
    """The sets of each sensor, with the second moved away by this pose, and their joints pair by pair."""
    columns = [[joint.name.title().replace("_", "") + f"_{axis}" for axis in "XYZ"] for joint in Joint]
    seen = {"0": {}, "1": {}}
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            joints = np.array([[float(row[name]) for name in names] for names in columns])
            joints = moved(joints, np.linalg.inv(matrix_of(planted))) if row["Kinect_Id"] == "1" else joints
            seen[row["Kinect_Id"]].setdefault(int(row["Tracker_Time"]), {})[int(row["Person_Id"])] = joints
    times = sorted(seen["0"].keys() & seen["1"].keys())
    pairs = [
        (seen["0"][time][id], own) for time in times for id, own in seen["1"][time].items() if id in seen["0"][time]
    ]

    def sets(people):
        for time in times:
            yield FrameSet.from_arrays(
                bodies=[Body(*each) for each in people[time].items()], time=(time - times[0]) / 1e3
            )

    return sets(seen["0"]), sets(seen["1"]), np.array(pairs)


def rig_of_takes(folder, first, second, **keys):
    takes = write_take(folder / "a.mcap", first), write_take(folder / "b.mcap", second)
    return write_rig(folder / "rig.toml", a=takes[0].name, b={"source": takes[1].name, **keys})
