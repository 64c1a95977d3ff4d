"""Writes one person's motion as a binary glTF, with a skinned figure of simple bones and one animation."""

import json
import struct
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.gltf.document import Document
from kinectviz.model.animation import Animation
from kinectviz.model.arrays import F64Array
from kinectviz.model.bodies import Joint
from kinectviz.model.rotations import swing
from kinectviz.util.output_paths import replacing

_COMPONENTS = {"<f4": 5126, "<u2": 5123}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_VERTICES = 34962
"""glTF's code for the buffer target ARRAY_BUFFER."""
_INDICES = 34963
"""glTF's code for the buffer target ELEMENT_ARRAY_BUFFER."""
_BONE = np.array([(0, 0, 0), (1, 0.2, 0), (0, 0.2, 1), (-1, 0.2, 0), (0, 0.2, -1), (0, 1, 0)])
_BONE_TRIANGLES = np.array([(0, n, n % 4 + 1) for n in range(1, 5)] + [(5, n % 4 + 1, n) for n in range(1, 5)])
_THICKNESS = 0.11


class GlbBuilder:
    """Collects binary arrays, and packs them into a GLB file along with the JSON that refers to them."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._views: list[dict[str, int]] = []
        self._accessors: list[dict[str, Any]] = []

    def add_bytes(self, data: bytes, target: int | None = None) -> int:
        """Adds bytes to the binary chunk, and returns the number of their buffer view."""
        view = {"buffer": 0, "byteOffset": len(self._data), "byteLength": len(data)}
        self._views.append(view | ({"target": target} if target else {}))
        self._data += data + bytes(-len(data) % 4)
        return len(self._views) - 1

    def copy_arrays(self, document: Document) -> None:
        """Adds all of a document's buffer views and accessors to an empty builder, so that they keep their
        numbers.
        """
        for number, view in enumerate(document.json.get("bufferViews", [])):
            self.add_bytes(bytes(document.view(number)), view.get("target"))
            if "byteStride" in view:
                self._views[number]["byteStride"] = view["byteStride"]
        self._accessors += document.json.get("accessors", [])

    def add(self, values: ArrayLike, kind: str = "<f4", target: int | None = None) -> int:
        """Adds an array to the binary chunk, and returns the number of its accessor."""
        array = np.asarray(values, kind)
        array = array.reshape(len(array), -1)
        self._accessors.append(
            {
                "bufferView": self.add_bytes(array.tobytes(), target),
                "componentType": _COMPONENTS[kind],
                "type": _TYPES[array.shape[1]],
                "count": len(array),
                "min": array.min(axis=0).tolist(),
                "max": array.max(axis=0).tolist(),
            }
        )
        return len(self._accessors) - 1

    def pack(self, document: dict[str, Any]) -> bytes:
        """Returns the bytes of a GLB file with this JSON document and everything that was added."""
        arrays = {
            "buffers": [{"byteLength": len(self._data)}],
            "bufferViews": self._views,
            "accessors": self._accessors,
        }
        text = json.dumps(document | arrays, allow_nan=False).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", bytes(self._data))
        body = b"".join(struct.pack("<I4s", len(data), name) + data for name, data in chunks)
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body


def write_glb(path: Path, animation: Animation, record: ExportRecord) -> None:
    """Writes the animation as a .glb file, with the export record in its asset's extras."""
    builder = GlbBuilder()
    rig = animation.rig
    joints = list(animation.turns)
    rest = {joints[0]: np.zeros(3)}
    nodes: list[dict[str, Any]] = []
    for joint in joints:
        rest |= {child: rest[joint] + rig.offsets[0, child] for child in rig.children[joint]}
        children = {"children": list(map(joints.index, rig.children[joint]))} if rig.children[joint] else {}
        nodes.append({"name": Joint(joint).name.lower(), "translation": rig.offsets[0, joint].tolist(), **children})
    unbinding = np.tile(np.eye(4), (len(joints), 1, 1))
    unbinding[:, 3, :3] = [-rest[joint] for joint in joints]  # by columns

    time, keys = np.unique(animation.time.astype(np.float32), return_index=True)  # times must rise, also as floats
    clock = builder.add(time)
    tracks = [(0, "translation", animation.root)]
    tracks += [(node, "rotation", turns) for node, turns in enumerate(animation.turns.values())]
    document = {
        "asset": {"version": "2.0", "generator": record.written_by, "extras": asdict(record)},
        "scene": 0,
        "scenes": [{"nodes": [0, len(nodes)]}],
        "nodes": [*nodes, {"name": "figure", "mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [_figure(builder, animation, rest)]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [0.25, 0.6, 0.85, 1], "metallicFactor": 0}}],
        "skins": [
            {"name": "skeleton", "joints": list(range(len(joints))), "inverseBindMatrices": builder.add(unbinding)}
        ],
        "animations": [
            {
                "name": "motion",
                "samplers": [{"input": clock, "output": builder.add(values[keys])} for _, _, values in tracks],
                "channels": [
                    {"sampler": number, "target": {"node": node, "path": what}}
                    for number, (node, what, _) in enumerate(tracks)
                ],
            }
        ],
    }
    with replacing(path) as partial:
        partial.write_bytes(builder.pack(document))


def _figure(builder: GlbBuilder, animation: Animation, rest: dict[int, F64Array]) -> dict[str, Any]:
    """Adds a stick-figure mesh to `builder`, with an octahedron from each joint to each of its children, and
    returns the glTF primitive that describes it.

    A skeleton that has only a root joint gets one tiny octahedron, since a glTF skin needs a mesh.
    """
    joints, rig = list(animation.turns), animation.rig
    bones = [(joint, rig.offsets[0, child]) for joint in joints for child in rig.children[joint]]
    vertices, owners = [], []
    for joint, offset in bones or [(joints[0], np.array([0, 0.02, 0]))]:
        shape = _BONE * (_THICKNESS, 1, _THICKNESS) * np.linalg.norm(offset)
        vertices.append(rest[joint] + shape @ swing(np.array([[0.0, 1, 0]]), offset[None])[0].T)
        owners += [(joints.index(joint), 0, 0, 0)] * len(_BONE)
    triangles = _BONE_TRIANGLES + len(_BONE) * np.arange(len(vertices))[:, None, None]
    attributes = {
        "POSITION": builder.add(np.concatenate(vertices), target=_VERTICES),
        "JOINTS_0": builder.add(owners, "<u2", _VERTICES),
        "WEIGHTS_0": builder.add([(1, 0, 0, 0)] * len(owners), target=_VERTICES),
    }
    return {"attributes": attributes, "indices": builder.add(triangles.ravel(), "<u2", _INDICES), "material": 0}
