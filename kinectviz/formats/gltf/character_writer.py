"""Writes a copy of a character's glTF file as a GLB, with a new animation in place of its own.

The file's nodes, meshes, materials and images are kept as they are.
"""

import io
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from kinectviz.formats.export_record import ExportRecord
from kinectviz.formats.gltf.document import Document, Json
from kinectviz.formats.gltf.materials import IMAGE_FORMATS
from kinectviz.formats.gltf.reader import NO_NODE, Figure, refusing_damage
from kinectviz.formats.gltf.writer import GlbBuilder
from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.errors import KinectVizError
from kinectviz.model.rotations import quaternions_of
from kinectviz.util.output_paths import replacing

_MOST_SHEAR = 0.01
"""The largest cosine between two of a node's axes. glTF cannot animate a node whose axes are not square."""
_STILL = 1e-5
"""The share by which a translation, rotation or scale may vary, and still be stored as one value."""


@dataclass(frozen=True)
class BoneMotion:
    """How one bone of a character moves."""

    moves: F32Array
    """The (frames, 4, 4) matrices that take the bone from its rest pose to its place in each frame."""
    stretch_axes: F64Array | None
    """For a bone that stretches, the 4x4 frame at rest along whose Y axis it does. Other bones keep their shape."""


def write_character(
    path: Path,
    figure: Figure,
    seconds: F64Array,
    bones: Mapping[int, BoneMotion],
    hips: BoneMotion,
    record: ExportRecord,
) -> None:
    """Writes the character as a .glb file with a keyframe at each of `seconds`, and the record in its asset's
    extras.

    `bones` has the motion of each bone by its row in `figure`. Any other node follows its parent, or else `hips`.
    """
    with refusing_damage(figure.path):
        character = _Character(figure, seconds)
        character.animate(bones, hips)
        data = character.pack(record)
    with replacing(path) as partial:
        partial.write_bytes(data)


class _Character:
    """A character's glTF document, with all its data copied into one buffer, to which an animation is added."""

    def __init__(self, figure: Figure, seconds: F64Array) -> None:
        document = Document(figure.path)
        self._figure = figure
        self._json = document.json
        self._builder = builder = GlbBuilder()
        builder.copy_arrays(document)
        for image in self._json.get("images", []):
            if "uri" in image:
                data = bytes(document.named(image.pop("uri")))
                image |= {"bufferView": builder.add_bytes(data), "mimeType": _mime_type(data, figure.path)}
        self._binds = [_inverse_binds(document, skin) for skin in self._json["skins"]]
        time, self._keys = np.unique(seconds.astype(np.float32), return_index=True)  # times must rise as floats
        self._clock, self._first_time = builder.add(time), builder.add(time[:1])
        self._animation: Json = {"name": "motion", "samplers": [], "channels": []}

    def animate(self, bones: Mapping[int, BoneMotion], hips: BoneMotion) -> None:
        """Adds the channels that move these bones, given by their rows in the figure. What no bone carries follows
        `hips`.
        """
        figure, joints = self._figure, set(self._figure.joint_nodes)
        carriers: dict[int, BoneMotion | None] = {NO_NODE: None}
        for row, parent in enumerate(figure.parents):
            above = carriers[parent]
            carriers[row] = own = bones.get(row) or above or (hips if row in joints else None)
            if own is not above:
                parent_rest = np.eye(4) if parent == NO_NODE else figure.matrices[parent]
                places = [self._unstretched(above) @ parent_rest, self._unstretched(own) @ figure.matrices[row]]
                self._add_channels(figure.numbers[row], np.linalg.solve(*places))
            if own is not None and own.stretch_axes is not None and row in joints:
                self._add_stretching_joint(row, own)
        for skin, binds in zip(self._json["skins"], self._binds, strict=True):
            skin["inverseBindMatrices"] = self._builder.add(np.array(binds).transpose(0, 2, 1))

    def pack(self, record: ExportRecord) -> bytes:
        """Returns the bytes of the GLB file. The asset keeps its copyright, and its extras gain the export's
        record.
        """
        asset = self._json["asset"]
        extras = asset["extras"] if isinstance(asset.get("extras"), dict) else {}
        credits = {"character": extras} if extras else {}
        asset |= {"generator": record.written_by, "extras": asdict(record) | credits}
        return self._builder.pack(self._json | {"animations": [self._animation]})

    def _unstretched(self, motion: BoneMotion | None) -> F64Array:
        """Returns a bone's (keyframes, 4, 4) moves without any stretch. For None, it returns those of no move."""
        if motion is None:
            return np.tile(np.eye(4), (len(self._keys), 1, 1))
        moves = motion.moves[self._keys].astype(np.float64)
        if motion.stretch_axes is None:
            return moves
        return np.asarray(
            moves @ motion.stretch_axes @ np.linalg.inv(motion.stretch_axes @ self._stretches(motion))
        )

    def _stretches(self, motion: BoneMotion) -> F64Array:
        """Returns the (keyframes, 4, 4) matrices that stretch a bone along the Y of its `stretch_axes`."""
        assert motion.stretch_axes is not None
        lengths = np.linalg.norm((motion.moves[self._keys] @ motion.stretch_axes)[:, :3], axis=1)
        stretches = np.tile(np.eye(4), (len(self._keys), 1, 1))
        stretches[:, 1, 1] = lengths[:, 1] / lengths[:, 0]
        return stretches

    def _add_stretching_joint(self, row: int, motion: BoneMotion) -> None:
        """Gives the joint in this row of the figure a child that stretches, and that takes over its vertices.

        If the joint itself stretched, its children would be sheared as they turn, which glTF cannot undo.
        """
        assert motion.stretch_axes is not None
        nodes, number = self._json["nodes"], self._figure.numbers[row]
        local = np.linalg.solve(self._figure.matrices[row], motion.stretch_axes)
        child = len(nodes)
        nodes[number].setdefault("children", []).append(child)
        nodes.append({"name": f"{self._figure.names[row]}_stretch"} | _at_rest(local))
        self._add_channels(child, local @ self._stretches(motion))
        for skin, binds in zip(self._json["skins"], self._binds, strict=True):
            if number in skin["joints"]:
                place = skin["joints"].index(number)
                skin["joints"][place] = child
                skin["joints"].append(number)
                binds.append(binds[place])
                binds[place] = np.linalg.solve(local, binds[place])

    def _add_channels(self, number: int, matrices: F64Array) -> None:
        """Animates the node with this number by its (keyframes, 4, 4) transforms relative to its parent."""
        node = self._json["nodes"][number]
        if "matrix" in node:  # which glTF forbids on a node that is animated
            node |= _at_rest(np.reshape(node.pop("matrix"), (4, 4)).T)
        axes = matrices[:, :3, :3] / np.linalg.norm(matrices[:, :3, :3], axis=1, keepdims=True)
        if not np.abs(axes.transpose(0, 2, 1) @ axes - np.eye(3)).max() < _MOST_SHEAR:
            raise KinectVizError(
                f"In {self._figure.path}, a parent of {node.get('name', number)!r:.60} is scaled unevenly, so that "
                "bone cannot turn in a .glb. Apply the scale, as Blender can, and export the character again."
            )
        for what, values in _parts_of(matrices).items():
            is_still = np.ptp(values, axis=0).max() <= _STILL * np.abs(values).max()
            samplers = self._animation["samplers"]
            self._animation["channels"].append({"sampler": len(samplers), "target": {"node": number, "path": what}})
            clock, values = (self._first_time, values[:1]) if is_still else (self._clock, values)
            samplers.append({"input": clock, "output": self._builder.add(values)})


def _parts_of(matrices: F64Array) -> dict[str, F64Array]:
    """Returns the "translation", "rotation" and "scale" of (N, 4, 4) transforms, as glTF's arrays with N rows."""
    scales = np.linalg.norm(matrices[:, :3, :3], axis=1)
    scales[:, 0] *= np.sign(np.linalg.det(matrices[:, :3, :3]))
    turns = quaternions_of(matrices[:, :3, :3] / scales[:, None])
    # A quaternion and its negative are one rotation, but some programs would blend them the long way around.
    turns[1:] *= np.cumprod(np.where((turns[1:] * turns[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return {"translation": matrices[:, :3, 3], "rotation": turns, "scale": scales}


def _at_rest(matrix: F64Array) -> Json:
    """Returns the translation, rotation and scale of one 4x4 transform, as the entries of a glTF node."""
    return {what: values[0].tolist() for what, values in _parts_of(matrix[None]).items()}


def _inverse_binds(document: Document, skin: Json) -> list[F64Array]:
    """Returns the 4x4 inverse bind matrix of each of a skin's joints."""
    if "inverseBindMatrices" not in skin:
        return [np.eye(4)] * len(skin["joints"])
    rows = document.array(skin["inverseBindMatrices"], (16,))[: len(skin["joints"])]
    return list(rows.astype(np.float64).reshape(-1, 4, 4).transpose(0, 2, 1))


def _mime_type(data: bytes, character: Path) -> str:
    """Returns the media type of one of a character's images, such as "image/png"."""
    try:
        with Image.open(io.BytesIO(data), formats=IMAGE_FORMATS) as image:
            return Image.MIME[str(image.format)]
    except (OSError, Image.DecompressionBombError) as error:
        raise KinectVizError(f"An image of {character} is not a PNG, JPEG or WebP. Export it again.") from error
