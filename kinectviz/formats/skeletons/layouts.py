"""Other sensors' orders of joints, and the layouts of well-known data sets."""

from dataclasses import dataclass

from kinectviz.model.bodies import Joint

Order = tuple[Joint | None, ...]
"""Which of ours each of a file's joints is. None for one that a Kinect v2 lacks."""


def _order(*parts: str) -> Order:
    """A part with `*` stands for its left side and then its right."""
    names = " ".join(
        f"{part.replace('*', '_left')} {part.replace('*', '_right')}" if "*" in part else part for part in parts
    )
    return tuple(None if name == "-" else Joint[name.upper()] for name in names.split())


_ARM, _LEG = "shoulder* elbow* wrist* hand*", "hip* knee* ankle* foot*"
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
}
WITH_Y_DOWN = ("azure", "openpose")


@dataclass(frozen=True)
class DataSet:
    columns: str
    """As `--columns` would say it."""
    widths: tuple[int, ...]
    """How many columns its files have."""
    fps: float | None = None
    """The usual rate of its files, where they keep no times."""


DATA_SETS = {
    "msr-action3d": DataSet("x=1,y=2,z=3,order=msr,time=none,frame=none,id=none", (4,), 15),
    "utkinect": DataSet("frame=1,joints=2-61,order=kinect1", (61,)),
    "pku-mmd": DataSet("joints=1-75 76-150,order=kinect2", (150,)),
    "utd-mhad": DataSet("order=utd", (), 19),  # the median of its clips, against their inertial sensors
    "nuitrack": DataSet("frame=1,time=2,id=none,joints=4-203,each=- - - - - x y z,order=nuitrack", (203,)),
}
NOT_READ = {
    66: "UI-PRMD's, whose joints are offsets that need its file of angles",
    91: "SBU's, whose joints are normalized and not in meters",
}
"""By their number of columns."""
