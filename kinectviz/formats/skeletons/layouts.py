"""Tables of the joint orders that sensors and pose models use, and of the layouts of well-known data sets."""

from dataclasses import dataclass

from kinectviz.model.bodies import Joint

Order = tuple[Joint | None, ...]
"""Our joint for each of a file's joints, in the file's order, with None for one that a Kinect v2 lacks."""


def _order(*parts: str) -> Order:
    """Returns a joint order, as a tuple of joints, from strings of space-separated joint names.

    `-` becomes None, for a joint that a Kinect v2 lacks. A string with `*` is used twice, first with `_left` in its
    place and then with `_right`.
    """
    names = " ".join(
        f"{part.replace('*', '_left')} {part.replace('*', '_right')}" if "*" in part else part for part in parts
    )
    return tuple(None if name == "-" else Joint[name.upper()] for name in names.split())


_ARM, _LEG = "shoulder* elbow* wrist* hand*", "hip* knee* ankle* foot*"
_SMPL = "spine_base hip* - knee* spine_mid ankle* - foot* spine_shoulder - - head shoulder* elbow* wrist*"
_LANDMARKS = "shoulder* elbow* wrist* - - hand* thumb* hip* knee* ankle* - - foot*"
SDK_ORDERS: dict[str, Order] = {"kinect2": tuple(Joint), "kinect1": tuple(Joint)[:20]}
ORDERS = SDK_ORDERS | {
    "azure": _order(
        "spine_base spine_mid spine_shoulder neck", f"- {_ARM} hand_tip* thumb*", _LEG, "head - - - - -"
    ),
    "openpose": _order(
        "head spine_shoulder shoulder_right elbow_right wrist_right shoulder_left elbow_left wrist_left spine_base",
        "hip_right knee_right ankle_right hip_left knee_left ankle_left - - - -",
        "foot* - -",
    ),
    "nuitrack": _order("- head neck spine_mid spine_base", f"- {_ARM} hand_tip*", _LEG),
    "openni": _order("head spine_shoulder spine_mid", "shoulder* elbow* hand*", "hip* knee* ankle*"),
    "msr": _order(
        "shoulder*", "spine_shoulder spine_mid", "hip*", "spine_base", *_ARM.split()[1:], *_LEG.split()[1:], "head"
    ),
    "utd": _order("head spine_shoulder spine_mid spine_base", _ARM, _LEG),
    "mediapipe": _order("head" + " -" * 10, *_LANDMARKS.split()),
    "humanml3d": _order(*_SMPL.split()),
    "smpl": _order(*_SMPL.split(), "hand*"),
    "h36m": _order(
        "spine_base hip_right knee_right ankle_right hip_left knee_left ankle_left spine_mid spine_shoulder - head",
        "shoulder* elbow* wrist*",
    ),
    "coco": _order("head - - - -", "shoulder*", "elbow*", "wrist*", "hip*", "knee*", "ankle*"),
}
SHOWN_BY_COUNT = (*SDK_ORDERS, "mediapipe")
"""The orders that are assumed for unnamed joints from their count alone."""
WITH_Y_DOWN = ("azure", "openpose", "mediapipe", "h36m", "coco")
WITHOUT_SENSOR = ("mediapipe", "humanml3d", "smpl", "h36m", "coco")
"""The orders of pose models and body models, whose origin is often the hips or a spot on the floor."""
MEDIAPIPE_NAMES = (
    "nose",
    *(f"{side}_eye{part}" for side in ("left", "right") for part in ("_inner", "", "_outer")),
    *("left_ear", "right_ear", "mouth_left", "mouth_right"),
    *(
        f"{side}_{part}"
        for part in (
            "shoulder",
            "elbow",
            "wrist",
            "pinky",
            "index",
            "thumb",
            "hip",
            "knee",
            "ankle",
            "heel",
            "foot_index",
        )
        for side in ("left", "right")
    ),
)


@dataclass(frozen=True)
class DataSet:
    """The layout of a well-known data set's files, which `--layout` chooses."""

    columns: str
    """The layout of its columns, in the syntax of `--columns`."""
    widths: tuple[int, ...]
    """The numbers of columns that its files may have, by which they are recognized."""
    fps: float | None = None
    """The usual frame rate of its files, if they store no times."""


DATA_SETS = {
    "msr-action3d": DataSet("x=1,y=2,z=3,order=msr,time=none,frame=none,id=none", (4,), 15),
    "utkinect": DataSet("frame=1,joints=2-61,order=kinect1", (61,)),
    "pku-mmd": DataSet("joints=1-75 76-150,order=kinect2", (150,)),
    "utd-mhad": DataSet("order=utd", (), 19),  # the median of its clips, against their inertial sensors
    "humanml3d": DataSet("order=humanml3d", (), 20),
    "nuitrack": DataSet("frame=1,time=2,id=none,joints=4-203,each=- - - - - x y z,order=nuitrack", (203,)),
}
NOT_READ = {
    66: "UI-PRMD's, whose joints are offsets that need its file of angles",
    91: "SBU's, whose joints are normalized and not in meters",
}
"""Descriptions of the data sets that are recognized but cannot be read, by their number of columns."""
