"""Finds the joints among the labeled points of TRC and C3D files. A lab's skin markers are never read as joints."""

from collections.abc import Sequence

from kinectviz.formats.skeletons.hints import METERS_PER_UNIT
from kinectviz.formats.skeletons.names import JOINT_NAMES, joint_named, length_unit_named, squashed
from kinectviz.formats.skeletons.skeleton_file import SkeletonFile, quoted
from kinectviz.model.bodies import Joint

_FEWEST_JOINTS = 6
_OTHER_NAMES = {
    name: joint
    for joint, names in {
        Joint.SPINE_BASE: "hip hips chip",
        Joint.HEAD: "nose",
        Joint.FOOT_LEFT: "lbigtoe leftbigtoe leftfootindex",
        Joint.FOOT_RIGHT: "rbigtoe rightbigtoe rightfootindex",
    }.items()
    for name in names.split()
}
"""The labels that markerless systems such as OpenCap and Pose2Sim use in place of a joint. A point with the joint's
own name wins over these.
"""


def joints_among(labels: Sequence[str], file: SkeletonFile) -> dict[Joint, int]:
    """Returns each joint's index among the point labels of a TRC or C3D file, and raises KinectVizError if too few
    of them name joints.

    A label such as C7 or 12 is never read as a joint's number.
    """
    file.is_export = list(labels) == JOINT_NAMES
    file.has_sensor = False
    file.is_one_person = True
    names = _of_one_subject(labels, file)
    joints: dict[Joint, int] = {}
    for find in (joint_named, lambda name: _OTHER_NAMES.get(squashed(name))):
        for place, name in names.items():
            if (joint := find(name)) is not None:
                joints.setdefault(joint, place)
    others = [label for place, label in enumerate(labels) if place not in joints.values()]
    if not joints or len(joints) < min(_FEWEST_JOINTS, len(others)):
        raise file.markers_error(others)
    file.unused("marker", others)
    return joints


def unit_named(text: str, file: SkeletonFile) -> str | None:
    """Returns "m", "cm" or "mm" for the unit text in a TRC or C3D file, or None if it is blank. An unknown unit
    raises KinectVizError, unless the user gave a unit, in which case the result is None.
    """
    unit = length_unit_named(text)
    if unit is None and text.strip() and "unit" not in file.hints.choices:
        raise file.error(f"its unit is {quoted(text)}. Give it with --columns unit={'|'.join(METERS_PER_UNIT)}.")
    return unit


def _of_one_subject(labels: Sequence[str], file: SkeletonFile) -> dict[int, str]:
    """Returns {index in `labels`: label} for one captured person, with a label such as `Ada:RKnee` cut to `RKnee`.

    If the file has several people, it raises KinectVizError unless the user chose one with `--columns prefix=`.
    """
    parts = [(squashed(subject), name) for subject, _, name in (label.rpartition(":") for label in labels)]
    subjects = sorted({subject for subject, name in parts if joint_named(name) is not None})
    chosen = file.hints.prefix or next(iter(subjects), "")
    if subjects and (chosen not in subjects or (len(subjects) > 1 and not file.hints.prefix)):
        whose = ", ".join(map(quoted, subjects[:8]))
        raise file.error(f"its joints are those of {whose}. Choose one with --columns prefix=WORD.")
    return {place: name for place, (subject, name) in enumerate(parts) if subject == chosen}
