"""Opens a BVH file as a recording of one person, as a level sensor above the floor at Y = 0 would see them."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.formats.skeletons import anatomy
from kinectviz.formats.skeletons.body_rows import Rows, blank_rows
from kinectviz.formats.skeletons.gathering import gather
from kinectviz.formats.skeletons.hints import METERS_PER_UNIT, meters_in
from kinectviz.formats.skeletons.lines import line_pieces
from kinectviz.formats.skeletons.names import AXES, JOINT_NAMES, squashed
from kinectviz.formats.skeletons.recording import recording_with_provenance
from kinectviz.formats.skeletons.skeleton_file import Damage, SkeletonFile
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import JOINT_COUNT, Joint
from kinectviz.settings.source import SourceOptions

MAX_BONES = 1000
_LONGEST_HEADER = 2**21
_FRAMES_AT_ONCE = 2048
_REMEDY = "Check that it is a whole BVH file."
_NAMES = {
    "spine_base": "spinebase hips hip pelvis hipcenter",
    "spine_mid": "spinemid spine1 spine02 abdomen chest spine",
    "spine_shoulder": "spineshoulder shouldercenter upperchest spine3 spine03 spine2 chest2 chest",
    "neck": "neck neck01",
    "head": "head",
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
"""What character rigs call each joint, the most certain name first. In a rig that has an `Arm`, the `Shoulder` is
the collarbone.
"""
_CMU_BONES = {"lhipjoint", "rhipjoint", "lowerback"}
_CMU_NAMES = {"spine_mid": "spine", "spine_shoulder": "spine1", "neck": "neck1", "hand": "handindex1", "thumb": ""}
"""The names that differ in the CMU database's rig, whose Neck, FingerBase and Thumb lie on their parents."""
_CMU_UNIT = "0.056444"
"""The CMU database's unit in meters, which is an inch divided by 0.45."""
_MOTION = re.compile(
    r"^\W*MOTION\W+Frames\W+(\d{1,9})\W+Frame Time[\s:]+([\d.,e+-]+)[^\n]*", re.IGNORECASE | re.MULTILINE
)


@dataclass
class _Bone:
    """One node of a BVH hierarchy. An End Site has no name."""

    name: str
    parent: int | None
    offset: list[float] = field(default_factory=lambda: [0.0] * 3)
    channels: list[str] = field(default_factory=list)


def open_take(path: Path, options: SourceOptions) -> Recording:
    file = SkeletonFile(path, options, "frame")
    file.has_sensor = False
    file.is_one_person = True
    lines = (line for piece in line_pieces(file) for _, line in piece if not line.lstrip().startswith("#"))
    header = _header(lines)
    if (motion := _MOTION.search(header)) is None:
        raise file.error(f"it has no MOTION with 'Frames:' and 'Frame Time:'. {_REMEDY}")
    try:
        bones, period = _bones(header[: motion.start()]), float(motion[2].replace(",", "."))
    except (ValueError, LookupError, StopIteration) as error:
        raise file.error(f"its HIERARCHY is not valid, or has over {MAX_BONES} joints. {_REMEDY}") from error
    rate = 1 / period if period > 1e-9 else 0
    file.use_own_rate(round(rate) if abs(rate - round(rate)) < 2e-4 * rate else rate)  # the period is rounded
    file.check_count(min(int(motion[1]), path.stat().st_size // 2))
    is_cmu = {squashed(bone.name) for bone in bones} >= _CMU_BONES
    rows = _read_frames(lines, bones, _joints_of(bones, _NAMES | (_CMU_NAMES if is_cmu else {}), file), file)
    if len(rows) != int(motion[1]):
        file.warn(f"it counts {motion[1]} frames, and holds {len(rows)} whole ones, which are used.")
    file.has_no_other_joints = not file.unused_count
    file.remedies["bones"] = (
        f"It is a valid BVH of {len(rows)} frame(s) at {file.fps:g} fps, so export it again with a person's whole "
        "rig, whose joints have names such as LeftForeArm or elbow_left."
    )
    file.is_export = _is_ours(bones)
    file.remedies["joints"] = "That is how its rig is built, so check that it is a person's."
    return recording_with_provenance(file, gather(rows, file, _settle_unit(rows["positions"], is_cmu, file)))


def _is_ours(bones: list[_Bone]) -> bool:
    """Returns whether kinectviz exported this skeleton, judged by its bone names and its thigh's offset.

    Names alone are not enough, since another program may keep them and change the unit or axes.
    """
    offsets = {bone.name: bone.offset for bone in bones if bone.name}
    thigh = offsets.get("knee_left", [0.0] * 3)
    return offsets.keys() <= set(JOINT_NAMES) and 8 < -thigh[1] < 70


def _header(lines: Iterator[str]) -> str:
    """Consumes the lines up to and including the one with the Frame Time, and returns them as one text."""
    header = io.StringIO()
    for line in lines:
        header.write(f"{line}\n")
        if "frame time" in line.lower() or header.tell() > _LONGEST_HEADER:
            break
    return header.getvalue()


def _read_frames(lines: Iterator[str], bones: list[_Bone], joints: dict[Joint, int], file: SkeletonFile) -> Rows:
    """Reads the motion lines, and returns a structured array with one row of joint positions for each frame.

    `joints` maps each joint to the index of its bone in `bones`.
    """
    width = sum(len(bone.channels) for bone in bones)
    stored = bytearray()
    count = 0
    damage: Damage = []
    while piece := [line.replace(",", ".") for line in islice(lines, _FRAMES_AT_ONCE)]:
        file.check_count(count + len(piece))
        rows, values = blank_rows(len(piece)), _values(piece, width)
        rows["line"] += count
        rows["damaged"] = np.isnan(values).all(axis=1)
        with np.errstate(all="ignore"):
            rows["positions"][:, list(joints)] = _forward_kinematics(bones, values)[:, list(joints.values())]
        rows["positions"][rows["damaged"]] = np.nan
        problem = f"the frame is not {width} numbers. {_REMEDY}"
        damage += [(number, problem) for number in rows["line"][rows["damaged"]].tolist()]
        stored += rows.tobytes()
        count += len(piece)
        last = piece[-1]
        if len(damage) > max(_FRAMES_AT_ONCE - 1, count // 2):
            break
    if damage and damage[-1][0] == count and len(last.split()) < width:  # it was cut short
        damage.pop()
        count -= 1
    if not count:
        raise file.error(f"it holds no whole frame. {_REMEDY}")
    file.leave_out(damage, count)
    return np.frombuffer(stored, blank_rows(0).dtype)[:count]


def _values(lines: list[str], width: int) -> F64Array:
    """Parses motion lines into a (frames, width) array. A line that is not `width` numbers becomes all NaN."""
    try:
        return np.loadtxt(lines, ndmin=2).reshape(len(lines), width)
    except ValueError:
        if len(lines) == 1:
            return np.full((1, width), np.nan)
        return np.concatenate([_values([line], width) for line in lines])


def _bones(hierarchy: str) -> list[_Bone]:
    """Parses the HIERARCHY section, and returns its bones with each parent before its children."""
    bones: list[_Bone] = []
    entered: list[int] = []
    words = iter(re.findall(r"[{}]|[^\s{}]+", hierarchy))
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


def _joints_of(bones: list[_Bone], rig_names: dict[str, str], file: SkeletonFile) -> dict[Joint, int]:
    """Matches BVH bones to joints by name, and returns {joint: index in `bones`}.

    `rig_names` lists the names that each joint may have, and kinectviz's own are tried first. A prefix, as in
    `mixamorig:Hips`, is ignored.
    """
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
        words = rig_names.get(part, "").split()
        spellings = [name for word in words for each in sides for name in (each + word, word + each)]
        if name := next((name for name in spellings if name in unused), None):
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


def _forward_kinematics(bones: list[_Bone], values: F64Array) -> F64Array:
    """Returns the (frames, bones, 3) positions of the bones, given each frame's BVH channel values.

    Where a bone has a position channel, its value replaces the bone's OFFSET along that axis.
    """
    channels = iter(values.T)
    places: list[F64Array] = []
    turns: list[F64Array] = []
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


def _settle_unit(positions: F64Array, is_cmu: bool, file: SkeletonFile) -> str:
    """Returns the positions' unit of length, such as "cm", which a BVH file does not state.

    Unless the user gave one, it is guessed from the skeleton's size. If no usual unit fits, the positions are
    scaled in place to an adult's size, and "m" is returned.
    """
    if stated := file.hints.choices.get("unit"):
        return stated
    if file.is_export:
        return "cm"
    size = anatomy.size_of(positions[:: len(positions) // 100 + 1].astype(np.float64))
    units = [_CMU_UNIT, *METERS_PER_UNIT] if is_cmu else METERS_PER_UNIT
    fitting = [unit for unit in units if (0.45 if unit == "cm" else 0.7) < size * meters_in(unit) < 1.5]
    if fitting or not size > 0:
        unit = fitting[0] if fitting else "cm"
        named = f"the CMU database's {unit} m" if unit == _CMU_UNIT else unit
        file.assumed["unit"] = f"A BVH file states no unit, so {named} is assumed (--columns unit=)."
        return unit
    with np.errstate(over="ignore"):
        positions /= size
    file.assumed["unit"] = "The joints are in no usual unit, so scaled to an adult (--columns unit=)."
    return "m"
