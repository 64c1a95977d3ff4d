"""Puts a character's meshes and textures on the GPU, and draws them skinned to each player."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import moderngl
import numpy as np
from pyglm import glm

from kinectviz.formats.gltf.materials import Material, Texture
from kinectviz.formats.gltf.reader import VERTEX, Part, read_figure
from kinectviz.model.players import Player
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.puppet import Puppet
from kinectviz.render.found_buffer import hands_of_body
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Releasable, switched_on
from kinectviz.render.gl.program import Inputs, Program

_SOLID = 0.95
"""The alpha from which a blended surface hides what is behind it."""
_SRGB8_ALPHA8 = 0x8C43


@dataclass(frozen=True)
class _Mesh:
    """One part of a character on the GPU, with its material's uniforms and defines."""

    vertices: moderngl.Buffer
    triangles: moderngl.Buffer
    material: Material
    inputs: Inputs
    defines: tuple[str, ...]


class Character:
    """A user's glTF or VRM character on the GPU, with a `Puppet` for each player to pose it."""

    def __init__(self, gpu: Gpu, path: Path, bones: Mapping[str, str]) -> None:
        self._gpu = gpu
        self._armature = Armature(read_figure(path), bones)
        self._made: list[Releasable] = []
        self._textures: dict[object, moderngl.Texture] = {}
        self._meshes = [self._upload(part) for part in self._armature.figure.parts]
        self._arrays: dict[tuple[Program, int], moderngl.VertexArray] = {}
        self._joint_textures: dict[int, moderngl.Texture] = {}
        self._puppets: dict[int, Puppet] = {}
        self._posed: set[int] = set()
        self._posed_for: object = None

    def pose(self, context: FrameContext) -> None:
        """Poses the character for each player of the frame set, and uploads the skinning matrices."""
        frames = context.frames
        floor = glm.row(context.world_from_camera, 1) if context.has_floor else None
        if (frames, floor) == self._posed_for:
            return
        self._posed_for = (frames, floor)
        self._posed = set()
        self._puppets = {each.id: self._puppets.get(each.id) or Puppet(self._armature) for each in frames.players}
        for player in frames.players:
            matrices = self._puppets[player.id].pose(
                player, frames.time_ns, floor, hands_of_body(frames, player.id)
            )
            if matrices is not None:
                self._joints_of(player).write(matrices.tobytes())
                self._posed.add(player.slot)

    def draw(self, player: Player, defines: tuple[str, ...], inputs: Inputs, *, translucent: bool) -> None:
        """Draws a player's character: either its solid surfaces, or the `translucent` ones that blend over them."""
        if player.slot not in self._posed:
            return
        for number, mesh in enumerate(self._meshes):
            material = mesh.material
            if translucent and not material.is_blended:
                continue
            solid_from = _SOLID if material.is_blended else material.cutoff
            program = self._gpu.program("character.vert", "character.frag", defines=(*defines, *mesh.defines))
            if (program, number) not in self._arrays:
                self._arrays[program, number] = self._keep(self._array(program, mesh))
            program.set(inputs, mesh.inputs, joint_rows=self._joints_of(player), is_translucent=translucent)
            program.set(alphas=(1 / 255, _SOLID) if translucent else (solid_from, 2.0))
            program.draw(moderngl.TRIANGLES, mesh.triangles.size // 4, self._arrays[program, number])

    def release(self) -> None:
        for made in reversed(self._made):
            made.release()

    def _keep(self, made: Any) -> Any:
        """Registers a GL object to be released with the character, and returns it."""
        self._made.append(made)
        return made

    def _joints_of(self, player: Player) -> moderngl.Texture:
        """Returns the texture of a player's skinning matrices.

        It has three texels for each joint, too many for uniforms.
        """
        if player.slot not in self._joint_textures:
            texture = self._keep(self._gpu.ctx.texture((3, len(self._armature.drivers)), 4, dtype="f4"))
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
            self._joint_textures[player.slot] = texture
        return self._joint_textures[player.slot]

    def _array(self, program: Program, mesh: _Mesh) -> moderngl.VertexArray:
        """Returns a mesh's vertex array for one program, which may use only some of a vertex's attributes."""
        sizes = {f"mesh_{name}": VERTEX[name].shape[0] for name in VERTEX.names or ()}
        used = [name for name in sizes if program.linked.get(name, None) is not None]
        layout = " ".join(f"{size}f" if name in used else f"{4 * size}x" for name, size in sizes.items())
        return self._gpu.ctx.vertex_array(program.linked, [(mesh.vertices, layout, *used)], mesh.triangles)

    def _upload(self, part: Part) -> _Mesh:
        """Uploads one part's vertices and textures, and returns it as a mesh."""
        material = part.material
        inputs: dict[str, Any] = {
            "color_factor": material.color,
            "emission_factor": material.emission,
            "finish_factor": (material.roughness, material.metallic),
            "is_two_sided": material.is_two_sided,
        }
        for use, texture in material.textures.items():
            rows = np.vstack([texture.mapping[:, :4], [*texture.mapping[:, 4], *texture.wraps]])
            inputs[f"{use}_image"] = self._texture(texture, is_color=use in ("color", "emission"))
            inputs[f"{use}_mapping"] = rows.astype(np.float32).tobytes()
        defines = (*(f"{use.upper()}_IMAGE" for use in material.textures), *switched_on(LIT=material.is_lit))
        vertices, triangles = (
            self._keep(self._gpu.ctx.buffer(each.tobytes())) for each in (part.vertices, part.triangles)
        )
        return _Mesh(vertices, triangles, material, inputs, defines)

    def _texture(self, texture: Texture, is_color: bool) -> moderngl.Texture:
        """Uploads a material's image once, downsampled if it is too large for the GPU, and returns its texture."""
        key = id(texture.image), texture.wraps, texture.is_blocky, is_color
        if key not in self._textures:
            step = -(-max(texture.image.shape) // self._gpu.max_texture_side)
            image = np.ascontiguousarray(texture.image[::step, ::step])
            encoding = _SRGB8_ALPHA8 if is_color else None
            made = self._keep(self._gpu.ctx.texture(image.shape[1::-1], 4, image.data, internal_format=encoding))
            made.build_mipmaps()
            made.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if texture.is_blocky else moderngl.LINEAR
            made.repeat_x, made.repeat_y = (wrap == 0 for wrap in texture.wraps)
            self._textures[key] = made
        return self._textures[key]
