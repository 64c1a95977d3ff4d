"""BVH as a take of one person, as a level sensor would see them from above the floor at Y = 0."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.body_rows import SkeletonTake, blank_rows
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.hints import METERS_PER_UNIT
from kinectviz.formats.skeletons.names import AXES, squashed
from kinectviz.formats.skeletons.skeleton_file import MAX_SKELETON_BYTES, SkeletonFile
from kinectviz.formats.take import Take
from kinectviz.model.arrays import Doubles
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.settings.source import SourceOptions
from kinectviz.system.progress import with_progress
from kinectviz.system.text_files import read_text

MAX_BONES = 1000
_SENSOR_HEIGHT = 1.0
_NEAREST_METERS, _USUAL_METERS = 1.0, 2.5
_FRAMES_AT_ONCE = 2048
_REMEDY = "Check that it is a whole BVH file."
_NAMES = {
    "spine_base": "hips hip pelvis hipcenter",
    "spine_mid": "spine1 spine02 abdomen chest spine",
    "spine_shoulder": "shouldercenter upperchest spine3 spine03 spine2 chest2 chest",
    "neck": "neck01",
    "shoulder": "arm uparm upperarm shldr humerus shoulder",
    "elbow": "elbow forearm lowarm lowerarm radius",
    "wrist": "wrist hand",
    "hand": "hand handmiddle1 fingerbase",
    "hand_tip": "handtip handmiddle3",
    "thumb": "thumb handthumb2",
    "hip": "upleg upperleg thigh femur hip",
    "knee": "knee lowleg lowerleg shin calf tibia leg",
    "ankle": "ankle foot",
    "foot": "foot toebase toe toes ball",
}
"""What rigs call each joint, the surest first. Beside an `Arm`, a `Shoulder` is the collarbone."""
_MOTION = re.compile(
    r"^\W*MOTION\W+Frames\W+(\d{1,9})\W+Frame Time[\s:]+([\d.,e+-]+)[^\n]*", re.IGNORECASE | re.MULTILINE
)


@dataclass
class _Bone:
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[str] = field(default_factory=list)


def open_take(path: Path, options: SourceOptions) -> Take:
    file = SkeletonFile(path, options, "frame")
    text = read_text(path, MAX_SKELETON_BYTES)
    if (motion := _MOTION.search(text)) is None:
        raise file.error(f"it has no MOTION with 'Frames:' and 'Frame Time:'. {_REMEDY}")
    try:
        bones, period = _bones(text[: motion.start()]), float(motion[2].replace(",", "."))
    except (ValueError, LookupError, StopIteration) as error:
        raise file.error(f"its HIERARCHY is not valid, or has over {MAX_BONES} joints. {_REMEDY}") from error
    if not file.fps and not 0.001 <= period <= 100:
        raise file.error(f"its Frame Time is {period:g} s. Give its rate with --fps.")
    lines = [line for line in text[motion.end() :].replace(",", ".").split("\n") if line.strip() and line[0] != "#"]
    width = sum(len(bone.channels) for bone in bones)
    if lines and len(lines[-1].split()) < width:
        lines.pop()
    if not lines:
        raise file.error(f"it holds no whole frame. {_REMEDY}")
    if len(lines) != int(motion[1]):
        file.warn(f"it counts {motion[1]} frames, and holds {len(lines)} whole ones, which are used.")
    joints, rows = _joints_of(bones, file), blank_rows(len(lines))
    for start in with_progress(range(0, len(lines), _FRAMES_AT_ONCE), f"Reading {path}"):
        piece = slice(start, start + _FRAMES_AT_ONCE)
        try:
            values = np.loadtxt(lines[piece], ndmin=2).reshape(len(lines[piece]), width)
        except ValueError as error:
            raise file.error(f"this frame or a later one is not {width} numbers. {_REMEDY}", start + 1) from error
        with np.errstate(all="ignore"):
            rows["positions"][piece, list(joints)] = _places(bones, values)[:, list(joints.values())]
    rows["floor"] = 0, 1, 0, _SENSOR_HEIGHT
    file.assumed["floor"] = "A BVH file states no floor, so it is assumed to be level, at the height of the origin."
    unit = _settle_space(rows["positions"], file)
    rate = file.fps or 1 / period
    file.fps = round(rate) if abs(rate - round(rate)) < 2e-4 * rate else rate  # the period is rounded
    file.stated_rate = f"{file.fps:g} fps"
    bodies = gather(rows, file, unit)
    positions = bodies.table.rows["positions"]
    nearest = float(np.fmin.reduce(positions[..., 2], axis=None, initial=np.inf))
    back = _USUAL_METERS - nearest if nearest < _NEAREST_METERS else 0  # most files begin at the origin
    positions += (0, -_SENSOR_HEIGHT, back)
    file.found(f"seen from {_SENSOR_HEIGHT:g} m above its origin" + f" and {back:.2f} m behind" * (back > 0))
    return SkeletonTake(file, bodies)


def _bones(hierarchy: str) -> list[_Bone]:
    bones: list[_Bone] = []
    entered: list[int] = []
    words = iter(re.findall(r"[{}]|[^\s{}]+", re.sub(r"(?m)^\s*#.*", "", hierarchy)))
    for word in map(str.lower, words):
        if word in ("root", "joint", "end"):
            name = " ".join(iter(words.__next__, "{"))
            bones.append(_Bone("" if word == "end" else name, entered[-1] if entered else None))
            entered.append(len(bones) - 1)
        elif word == "}":
            entered.pop()
        elif word == "offset":
            bones[entered[-1]].offset = [float(next(words).replace(",", ".")) for _ in AXES]
        elif word == "channels":
            bones[entered[-1]].channels = [next(words).lower() for _ in range(int(next(words)))]
    if not 0 < len(bones) <= MAX_BONES or any(name[0] not in AXES for bone in bones for name in bone.channels):
        raise ValueError("no skeleton")
    return bones


def _joints_of(bones: list[_Bone], file: SkeletonFile) -> dict[Joint, int]:
    """Our own names win. A rig's prefix, as in `mixamorig:Hips`, is passed over."""
    names = {
        place: squashed(re.sub(r"^(?:.*:|mixamorig_?|Bip0*1[ _]|Character1_)", "", bone.name))
        for place, bone in enumerate(bones)
        if bone.name
    }
    unused = {name: place for place, name in reversed(names.items())}
    joints = {}
    for joint in Joint:
        part, _, side = joint.name.lower().rpartition("_")
        part, sides = (part, (side, side[0])) if side in ("left", "right") else (joint.name.lower(), ("",))
        words = _NAMES.get(part, "").split()
        spellings = [name for word in words for each in sides for name in (each + word, word + each)]
        if name := next(
            (name for name in (spellings if sides[0] else [squashed(part), *spellings]) if name in unused), None
        ):
            joints[joint] = unused.pop(name)
    if Joint.SPINE_BASE not in joints and 0 not in joints.values():
        joints[Joint.SPINE_BASE] = 0
    file.found(f"BVH, {len(joints)} joints by name")
    file.unused("joint", left_out := [bones[place].name for place in names if place not in joints.values()])
    if len(joints) < min(len(left_out), JOINT_COUNT / 2) or sum(bone.parent is None for bone in bones) > 1:
        file.warn(
            f"left out {len(left_out)} joints. One person is read, by names such as LeftForeArm or elbow_left."
        )
    return joints


def _places(bones: list[_Bone], values: Doubles) -> Doubles:
    """(frames, bones, 3). A position channel takes the place of the offset."""
    channels = iter(values.T)
    places: list[Doubles] = []
    turns: list[Doubles] = []
    for bone in bones:
        offset, turn = np.tile(bone.offset, (len(values), 1)), np.tile(np.eye(3), (len(values), 1, 1))
        for name, column in zip(bone.channels, channels, strict=False):
            axis = AXES.index(name[0])
            if name[1:] == "position":
                offset[:, axis] = column
            elif name[1:] == "rotation":
                cosine, sine = np.cos(np.radians(column))[:, None], np.sin(np.radians(column))[:, None]
                one, other = turn[..., (axis + 1) % 3], turn[..., (axis + 2) % 3]
                one[:], other[:] = one * cosine + other * sine, other * cosine - one * sine
        if bone.parent is not None:
            offset = places[bone.parent] + np.einsum("nij,nj->ni", turns[bone.parent], offset)
            turn = turns[bone.parent] @ turn
        places.append(offset)
        turns.append(turn)
    return np.stack(places, axis=1)


def _settle_space(positions: Doubles, file: SkeletonFile) -> str:
    """The format states neither its unit nor which way is up. Returns the unit."""
    sample = positions[:: len(positions) // 100 + 1].astype(np.float64)
    if not file.hints.axes and anatomy.uprightness(sample[..., [0, 2, 1]]) > 0.95:
        file.hints.axes = ("x", "z", "-y")
        file.found("Z up (axes=x z -y)")
    size = anatomy.size_of(sample)
    fitting = [
        unit for unit, meters in METERS_PER_UNIT.items() if (0.45 if unit == "cm" else 0.7) < size * meters < 1.5
    ]
    if stated := file.hints.choices.get("unit"):
        return stated
    if fitting or not size > 0:
        unit = [*fitting, "cm"][0]
        file.assumed["unit"] = f"A BVH file states no unit, so {unit} is assumed. Give it with --columns unit=."
        return unit
    positions /= size
    file.assumed["unit"] = "The joints are in no usual unit, so scaled to an adult. Give it with --columns unit=."
    return "m"
