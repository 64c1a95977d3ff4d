"""An armature is a character's human bones, measured in its rest pose."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from pyglm import glm

from kinectviz.formats.gltf.reader import NO_NODE, Figure
from kinectviz.model.arrays import F32Array
from kinectviz.model.bodies import Joint
from kinectviz.model.errors import KinectVizError
from kinectviz.render.avatars.bone_map import find_bones
from kinectviz.render.avatars.stance import ARMS, LEGS, UP, stance_of, turn_to
from kinectviz.settings.bones import ARM, FINGERS, HUMAN_BONES, LEG, SIDES, TRUNK

_LEAST_UPRIGHT = 0.87


class Armature:
    """A glTF character's bones in its rest pose.

    Lengths and positions are in the character file's own coordinates, whichever axis is up there.
    """

    def __init__(self, figure: Figure, table: Mapping[str, str]) -> None:
        self.figure = figure
        self.nodes = found = find_bones(figure, table)
        """The row in `figure` of each human bone's node. The hips may have none."""
        self.bones = [bone for bone in HUMAN_BONES if bone in found or bone == "hips"]
        """The names of the human bones that the character has, with parents before their children."""
        self.parents = {bone: _parent(bone, self.bones) for bone in self.bones[1:]}
        self.places = {bone: glm.vec3(*figure.places[node]) for bone, node in found.items()}
        joints: dict[Joint, glm.vec3] = {}
        lengths = []
        for limb in (*ARMS, *LEGS):
            upper, lower, end = (self.places[bone] for bone in limb.bones)
            joints |= dict(zip(limb.joints, (upper, lower, end), strict=False))
            lengths += [glm.distance(upper, lower), glm.distance(lower, end)]
        stance = stance_of(joints, UP)
        if stance is None or min(lengths) < stance.trunk_length / 1000:
            raise KinectVizError(
                f"{figure.path} has bones of no length in its arms, legs or trunk. Check which nodes they are "
                f"taken for, and name the right ones under [bones] in a settings file: "
                + ", ".join(f"{bone} = {figure.names[node]!r:.60}" for bone, node in found.items())
            )
        self.stance = stance
        self.places["hips"] = stance.hips
        self.upright = turn_to(_nearest_axis(stance.turns["hips"] * UP), stance.turns["hips"] * glm.vec3(0, 0, 1))
        """The rotation that stands a Y-up body the way this character stands in its file."""
        self.drivers = _drivers(figure, {node: self.bones.index(bone) for bone, node in found.items()})
        """For each joint of the character's skin, the number of the bone that moves it."""
        self.soles = self._soles()
        """The corners of each foot's underside."""

    def _soles(self) -> dict[str, list[glm.vec3]]:
        """Returns a dict from each foot's bone name to the four corners of its sole.

        The corners are the bottom of the bounding box of the vertices that the foot moves.
        """
        axes = np.array(glm.mat3_cast(self.upright), np.float64)
        skin, carriers = self._skin_at_rest()
        points = skin @ axes
        soles = {}
        for side in SIDES:
            foot = [number for number, bone in enumerate(self.bones) if bone in (f"{side}Foot", f"{side}Toes")]
            own = points[np.isin(carriers, foot)]
            if not len(own):  # its legs end at the ankles, or in something that their shins carry
                own = np.array([self.places[f"{side}Foot"]]) @ axes
                own[:, 1] = min(own[0, 1], points[:, 1].min())
            low, high = own.min(axis=0), own.max(axis=0)
            corners = np.array([(x, low[1], z) for x in (low[0], high[0]) for z in (low[2], high[2])]) @ axes.T
            soles[f"{side}Foot"] = [glm.vec3(*corner) for corner in corners]
        return soles

    def _skin_at_rest(self) -> tuple[F32Array, NDArray[np.intp]]:
        """Returns two arrays over the mesh's vertices: their rest positions, and the index of the bone that moves
        each.

        Only the skin joint with the greatest weight is used for each vertex.
        """
        positions, joints = (
            np.concatenate([part.vertices[name] for part in self.figure.parts]) for name in ("position", "joints")
        )
        strongest = joints[:, 0].astype(np.intp)
        matrices = self.figure.rest_from_mesh[:, :3].astype(np.float32)[strongest]
        return np.einsum("nij,nj->ni", matrices[..., :3], positions) + matrices[..., 3], self.drivers[strongest]


def _parent(bone: str, bones: list[str]) -> str:
    """Returns a bone's nearest ancestor among `bones`."""
    lines: list[tuple[str, ...]] = [TRUNK]
    for side in SIDES:
        lines += [(*TRUNK[:4], *(side + part for part in ARM)), ("hips", *(side + part for part in LEG))]
        lines += [(f"{side}Hand", *(side + part for part in finger)) for finger in FINGERS]
    line = next(line for line in lines if bone in line)
    return next(each for each in reversed(line[: line.index(bone)]) if each in bones)


def _drivers(figure: Figure, bone_of_node: dict[int, int]) -> NDArray[np.intp]:
    """Returns, for each joint of a glTF skin, the index of the humanoid bone that moves it.

    That is the joint's own bone or its nearest ancestor's. A joint with neither moves with the hips.
    """
    drivers = {NO_NODE: 0}
    for node, parent in enumerate(figure.parents):
        drivers[node] = bone_of_node.get(node, drivers[parent])
    return np.array([drivers[node] for node in figure.joint_nodes])


def _nearest_axis(direction: glm.vec3) -> glm.vec3:
    """Returns the coordinate axis close to a direction, or else the direction itself.

    Characters are modeled standing along an axis, though their backs lean.
    """
    axis = glm.vec3(*[round(part) if abs(part) > _LEAST_UPRIGHT else 0 for part in direction.to_list()])
    return axis if glm.length(axis) else direction
