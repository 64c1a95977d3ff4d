"""Reads a skinned character from a glTF, GLB or VRM file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinectviz.formats.gltf.document import Budget, Document, Json
from kinectviz.formats.gltf.materials import Material, Materials
from kinectviz.formats.json_values import MISSHAPEN, WrongValueError, numbers, reason_for, whole
from kinectviz.formats.users_text import one_line
from kinectviz.model.arrays import F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.rotations import rotations_of, unit

MAX_NODES = 20_000
MAX_JOINTS = 4096
MAX_PARTS = 1000
MAX_VERTICES = 2_000_000
MAX_TRIANGLES = 4_000_000
NO_NODE = -1

VERTEX = np.dtype(
    [
        ("position", "f4", 3),
        ("normal", "f4", 3),
        ("places", "f4", 4),
        ("color", "f4", 4),
        ("joints", "f4", 4),
        ("weights", "f4", 4),
    ]
)
"""The fields of one vertex. `places` holds its two sets of texture coordinates."""

# glTF's codes for the primitive modes that make triangles.
_TRIANGLES = 4
_STRIP = 5
_FAN = 6

_COMPRESSIONS = {"draco": "Draco", "meshopt": "meshopt", "basisu": "KTX2 textures", "avif": "AVIF textures"}
_ALLOWED_EXTENSIONS = (
    "KHR_materials_",
    "KHR_lights_",
    "KHR_texture_transform",
    "KHR_mesh_quantization",
    "EXT_texture_webp",
    "VRM",
)


@dataclass(frozen=True, eq=False)
class Part:
    """One piece of a character's mesh: triangles that share a material."""

    vertices: NDArray[np.void]
    """An array of VERTEX."""
    triangles: NDArray[np.uint32]
    material: Material


@dataclass(frozen=True, eq=False)
class Figure:
    """A skinned character in its rest pose, in its file's space.

    A mesh without a skin has its own node as its only joint.
    """

    path: Path
    names: list[str]
    """The names of the nodes, with each parent before its children."""
    parents: list[int]
    places: F64Array
    """The (nodes, 3) rest positions of the nodes."""
    joint_nodes: list[int]
    rest_from_mesh: F64Array
    """The (joints, 4, 4) matrices that take a vertex from the mesh's space to the rest pose, for each joint."""
    parts: list[Part]
    human_bones: dict[str, int]
    """The node of each humanoid bone, if the file is a VRM, which lists them."""
    numbers: list[int]
    """The number that each node has in the file."""
    matrices: F64Array
    """The (nodes, 4, 4) rest transforms of the nodes."""


def read_figure(path: Path) -> Figure:
    """Returns the character in a file. Raises KinectVizError if the file is damaged, too large or has no skin."""
    with refusing_damage(path):
        return _Reader(Document(path)).figure()


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turns the errors that a damaged character's file at `path` causes in the block into one KinectVizError."""
    try:
        with np.errstate(all="ignore"):  # what is not finite is refused where it counts
            yield
    except MISSHAPEN as error:
        advice = "Export the character again, as glTF 2.0."
        raise KinectVizError(f"{path} is damaged: {reason_for(error)}. {advice}") from error


class _Reader:
    """Builds a `Figure` from a glTF document, within the size limits."""

    def __init__(self, document: Document) -> None:
        path = document.path
        self._document = document
        self._materials = Materials(document)
        self._parts = Budget(path, MAX_PARTS, "parts")
        self._vertices = Budget(path, MAX_VERTICES, "vertices")
        self._triangles = Budget(path, MAX_TRIANGLES, "triangles")
        self._joint_count = Budget(path, MAX_JOINTS, "joints")
        self._morphed = Budget(path, 10**8, "morphed points")
        self._rows: dict[int, int] = {}
        """Our position for each of the file's nodes, by its number."""
        self._parents: list[int] = []
        self._matrices: list[F64Array] = []
        self._joints: dict[tuple[int, bytes], int] = {}

    def figure(self) -> Figure:
        """Reads the document's nodes, skins and meshes, and returns them as one character."""
        document = self._document
        _check_extensions(document)
        shown = self._place_nodes()
        nodes = {number: document.entry("nodes", number) for number in self._rows}
        meshes = {number: node for number, node in nodes.items() if "mesh" in node and number in shown}
        if not any("skin" in node for node in meshes.values()):
            raise KinectVizError(
                f"{document.path} has no skin, so no bones can move it. "
                "Rig it, as Mixamo or Blender can, and export it with its armature and weights."
            )
        parts = [part for number, node in meshes.items() for part in self._parts_of(number, node)]
        if not parts:
            raise WrongValueError("it has no triangles")
        matrices = np.array(self._matrices)
        joint_nodes = [row for row, _ in self._joints]
        binds = np.array([np.frombuffer(bind).reshape(4, 4).T for _, bind in self._joints])
        names = [one_line(str(node.get("name", ""))) for node in nodes.values()]
        rest_from_mesh = _finite(matrices[joint_nodes] @ binds)
        bones = self._human_bones()
        places = _finite(matrices[:, :3, 3])
        return Figure(
            document.path,
            names,
            self._parents,
            places,
            joint_nodes,
            rest_from_mesh,
            parts,
            bones,
            list(nodes),
            matrices,
        )

    def _place_nodes(self) -> set[int]:
        """Stores each node's parent and world matrix, in an order that puts parents before their children.

        Returns the numbers of the nodes that belong to the file's default glTF scene.
        """
        document = self._document
        count = len(document.json.get("nodes", []))
        Budget(document.path, MAX_NODES, "nodes").spend(count)
        children = [document.entry("nodes", number).get("children", []) for number in range(count)]
        roots = sorted(set(range(count)).difference(*children))
        scene = document.entry("scenes", document.json.get("scene", 0)) if document.json.get("scenes") else {}
        shown = set(scene.get("nodes", roots))
        waiting = [(root, NO_NODE) for root in roots]
        for number, parent in waiting:
            local = _local_matrix(document.entry("nodes", number))
            if number in self._rows:
                raise WrongValueError(f"node {number} has two parents")
            self._rows[number] = len(self._parents)
            self._parents.append(parent)
            self._matrices.append(local if parent == NO_NODE else self._matrices[parent] @ local)
            waiting += [(child, self._rows[number]) for child in children[number]]
            if number in shown:
                shown.update(children[number])
        if len(self._rows) < count:
            raise WrongValueError("its nodes form a circle")
        return shown

    def _human_bones(self) -> dict[str, int]:
        """Returns the node of each humanoid bone that a VRM file lists, in version 1 or version 0."""
        extensions = self._document.json.get("extensions", {})
        newer, older = (extensions.get(name, {}).get("humanoid", {}) for name in ("VRMC_vrm", "VRM"))
        table = newer.get("humanBones") or {each["bone"]: each for each in older.get("humanBones", [])}
        nodes = {bone: each.get("node") for bone, each in table.items()}
        return {bone: self._rows[node] for bone, node in nodes.items() if type(node) is int and node in self._rows}

    def _joint(self, node: int, bind: NDArray[Any]) -> int:
        """Returns our number for the joint with this node and inverse bind matrix, and adds the joint if it is new.

        The meshes of one character often repeat the same skin.
        """
        key = self._rows[whole(node)], bind.astype(np.float64).tobytes()
        if key not in self._joints:
            self._joint_count.spend(1)
        return self._joints.setdefault(key, len(self._joints))

    def _skin(self, number: Any) -> tuple[list[int], NDArray[Any]]:
        """Returns a skin's joint nodes, and their inverse bind matrices as rows of 16."""
        skin = self._document.entry("skins", number)
        if "inverseBindMatrices" in skin:
            return skin["joints"], self._document.array(skin["inverseBindMatrices"], (16,))
        return skin["joints"], np.broadcast_to(np.eye(4).ravel(), (len(skin["joints"]), 16))

    def _parts_of(self, number: int, node: Json) -> list[Part]:
        """Returns a part for each primitive of a node's mesh that has triangles."""
        mesh = self._document.entry("meshes", node["mesh"])
        parts = []
        self._parts.spend(len(mesh["primitives"]))
        for primitive in mesh["primitives"]:
            attributes = primitive["attributes"]
            if "POSITION" not in attributes or not len(corners := self._corners(primitive)):
                continue
            # Parts often share one long list of vertices, and each uses a few.
            used, renumbered = np.unique(corners.ravel(), return_inverse=True)
            triangles = renumbered.reshape(-1, 3).astype(np.uint32)
            vertices = self._vertices_of(primitive, used, node.get("weights") or mesh.get("weights", []))
            if "NORMAL" not in attributes:
                vertices["normal"] = _normals(vertices["position"], triangles)
            if "skin" in node and "JOINTS_0" in attributes:
                self._bind(vertices, attributes, used, node["skin"])
            else:
                vertices["joints"] = self._joint(number, np.eye(4).ravel())
                vertices["weights"][:, 0] = 1
                if np.linalg.det(self._matrices[self._rows[number]]) < 0:
                    triangles = triangles[:, ::-1]
            _finite(vertices.view(np.float32))
            parts.append(Part(vertices, triangles, self._materials.read(primitive.get("material"))))
        return parts

    def _corners(self, primitive: Json) -> NDArray[Any]:
        """Returns the vertex indices of a primitive's triangles, as a (triangles, 3) array. It is empty for a
        primitive of points or lines.
        """
        count = len(self._document.array(primitive["attributes"]["POSITION"], (3,)))
        mode = primitive.get("mode", _TRIANGLES)
        listed = self._document.array(primitive["indices"], (1,))[:, 0] if "indices" in primitive else None
        length = count if listed is None else len(listed)
        self._triangles.spend(length if mode in (_STRIP, _FAN) else length // 3)
        order = np.arange(count) if listed is None else listed
        if order.dtype.kind == "f" or not 0 <= order.min(initial=0) <= order.max(initial=0) < max(count, 1):
            raise WrongValueError("a triangle refers to a vertex that it lacks")
        if mode not in (_STRIP, _FAN):
            return order[: length // 3 * 3 if mode == _TRIANGLES else 0].reshape(-1, 3)
        at = np.arange(length - 2)
        corners = (at * 0, at + 1, at + 2) if mode == _FAN else (at, at + 1 + at % 2, at + 2 - at % 2)
        return np.asarray(order[np.stack(corners, axis=1)])

    def _vertices_of(self, primitive: Json, used: NDArray[Any], morphs: list[float]) -> NDArray[np.void]:
        """Returns the `used` vertices of a primitive, with its morph targets applied at the weights in `morphs`."""
        self._vertices.spend(len(used))
        vertices = np.zeros(len(used), VERTEX)
        attributes = primitive["attributes"]
        array = self._document.array
        vertices["color"] = 1
        for name, columns, widths in (
            ("POSITION", vertices["position"], (3,)),
            ("NORMAL", vertices["normal"], (3,)),
            ("TEXCOORD_0", vertices["places"], (2,)),
            ("TEXCOORD_1", vertices["places"][:, 2:], (2,)),
            ("COLOR_0", vertices["color"], (3, 4)),
        ):
            if name in attributes:
                values = array(attributes[name], widths)[used]
                columns[:, : values.shape[1]] = values
        for weight, target in zip(morphs, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                self._morphed.spend(len(used))
                vertices["position"] += float(weight) * array(target["POSITION"], (3,))[used]
        return vertices

    def _bind(self, vertices: NDArray[np.void], attributes: Json, used: NDArray[Any], skin: Any) -> None:
        """Fills in the "joints" and "weights" of `vertices`, keeping the four joints that influence each vertex
        most. Their weights are scaled to add up to 1.
        """
        sets = [number for number in range(3) if f"JOINTS_{number}" in attributes]
        joints, weights = (
            np.hstack([self._document.array(attributes[f"{name}_{number}"], (4,))[used] for number in sets])
            for name in ("JOINTS", "WEIGHTS")
        )
        strongest = np.argsort(-weights.astype(np.float32), axis=1, kind="stable")[:, :4]
        joints, weights = (np.take_along_axis(each, strongest, axis=1) for each in (joints, weights.clip(min=0)))
        weights[~weights.any(axis=1), 0] = 1
        # A joint with no weight may hold any number.
        needed, order = np.unique(np.where(weights > 0, joints, joints[:, :1]).ravel(), return_inverse=True)
        nodes, binds = self._skin(skin)
        ours = np.array([self._joint(nodes[each], binds[each]) for each in needed.tolist()])
        vertices["joints"] = ours[order].reshape(-1, 4)
        vertices["weights"] = weights / weights.sum(axis=1, keepdims=True)


def _check_extensions(document: Document) -> None:
    """Raises KinectVizError if the file requires an extension that cannot be read or ignored."""
    for name in map(str, document.json.get("extensionsRequired", [])):
        if compression := next((title for word, title in _COMPRESSIONS.items() if word in name), None):
            raise KinectVizError(
                f"{document.path} is compressed with {compression} ({name}), which cannot be read. "
                "Export it without compression, with PNG or JPEG textures."
            )
        if not name.startswith(_ALLOWED_EXTENSIONS):
            raise KinectVizError(f"{document.path} needs the extension {name!r:.80}. Export it without that.")


def _local_matrix(node: Json) -> F64Array:
    """Returns a node's (4, 4) transform relative to its parent."""
    if "matrix" in node:
        return numbers(node["matrix"], 16).reshape(4, 4).T
    matrix = np.eye(4)
    matrix[:3, :3] = rotations_of(numbers(node.get("rotation", (0, 0, 0, 1)), 4))
    matrix[:3, :3] *= numbers(node.get("scale", (1, 1, 1)), 3)
    matrix[:3, 3] = numbers(node.get("translation", (0, 0, 0)), 3)
    return matrix


def _normals(positions: NDArray[Any], triangles: NDArray[np.uint32]) -> F64Array:
    """Returns smooth vertex normals, for a mesh that stores none."""
    first, second, third = positions[triangles.T]
    sums = np.zeros(positions.shape)
    np.add.at(sums, triangles, unit(np.cross(second - first, third - first))[:, None])
    return unit(sums)


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    """Returns the values, or raises WrongValueError if any is NaN or absurdly large."""
    if not (np.abs(values) < 1e12).all():
        raise WrongValueError("some of its numbers are out of all range")
    return values
