"""Draws an avatar on each player, hidden where the sensor's points are in front of it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moderngl
import numpy as np

from kinectviz.model.arrays import F32Array
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.players import Player
from kinectviz.render.avatars.mannequin import bone_matrices, rest_mesh, with_fingers
from kinectviz.render.found_buffer import hands_of_body
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size, switched_on
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import R32UI, Canvas, Surface
from kinectviz.render.panes import Pane
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names

if TYPE_CHECKING:
    from kinectviz.render.avatars.skin import Character

log = logging.getLogger(__name__)

_SAMPLES = 4
_NO_INDICES = np.zeros((1, 1), np.uint8)


class AvatarPass:
    """The pass that draws an avatar on each tracked player: the built-in mannequin, or the user's own character."""

    def __init__(self, gpu: Gpu, is_interactive: bool = False) -> None:
        self._gpu = gpu
        self._mannequin = _Mannequin(gpu)
        self._hurries = is_interactive and gpu.info.is_software
        self._character: Character | None = None
        self._loaded: object = None, {}
        self._target = _MultisampleTarget(gpu)
        self._keys = Canvas(gpu, R32UI)

    def configure(self, settings: RenderSettings) -> None:
        """Loads the character that the settings name. If this raises, the avatar stays as it was."""
        if (wanted := (settings.character, dict(settings.bones))) == self._loaded:
            return
        character = None
        if settings.character is not None:
            from kinectviz.render.avatars.skin import Character

            character = self._gpu.own(Character(self._gpu, Path(settings.character), settings.bones))
        elif settings.bones:
            log.warning("--bones has no effect without --character.")
        self._gpu.free(self._character)
        self._character = character
        self._loaded = wanted

    def draw(
        self,
        context: FrameContext,
        panes: Sequence[Pane],
        canvas: Canvas,
        depth: moderngl.Texture | None,
        points: Inputs,
        cloud: Inputs,
    ) -> Inputs:
        """Draws an avatar on each tracked player onto `canvas`, and returns the uniforms `cloud`, possibly updated.

        `cloud` holds the texture that says which point of the cloud is nearest at each pixel. If effects are drawn
        over the cloud, the returned texture also has the avatars, so that they can hide particles.
        """
        if not context.settings.avatar or not context.frames.players:
            return cloud
        gpu, frames = self._gpu, context.frames
        inputs = {**context.inputs, **points, **cloud, **({} if depth is None else {"depth": depth})}
        # A sampler must have a texture of its kind, even where it is not read.
        indices = frames.body_index if frames.body_index is not None else _NO_INDICES
        inputs["body_index"] = context.images.body_index.send(indices)
        if self._character is not None:
            self._character.pose(context)
        is_rough = self._hurries and context.settings.resolution is None
        surface = self._target.cleared(canvas.size, 0 if is_rough else min(_SAMPLES, gpu.ctx.max_samples))
        for pane in panes:
            is_behind = bool(cloud) if pane.view == "cloud" else depth is not None
            defines = (*context.defines, pane.define, *switched_on(BEHIND_DEPTH=is_behind))
            self._draw_avatars(context, pane, surface, defines, inputs)
        canvas.use()
        gpu.blend_over()
        gpu.program("figures_over.frag", defines=self._target.defines).set(self._target.inputs).fill()
        if panes[0].view != "cloud" or not effect_names(context.settings.effect):
            return cloud
        self._keys.fit(canvas.size)
        self._keys.use()
        gpu.opaque()
        program = gpu.program("figures_keys.frag", defines=self._target.defines + switched_on(BEHIND_DEPTH=cloud))
        program.set(points, cloud, self._target.inputs).fill()
        return {**cloud, "nearest": self._keys.texture}

    def _draw_avatars(
        self, context: FrameContext, pane: Pane, surface: Surface, defines: tuple[str, ...], shared: Inputs
    ) -> None:
        """Draws every tracked player's avatar into one pane's rectangle of `surface`, the multisampled target."""
        frames = context.frames
        shared = {**shared, **pane.inputs, "is_mirror_image": pane.is_mirror_image}
        indices = {body.id: body.index for body in frames.bodies if frames.body_index is not None}
        # The mannequin is solid. A character may also have translucent surfaces, which take a second pass.
        passes = (False,) if self._character is None else (False, True)
        for translucent in passes:
            surface.framebuffer.depth_mask = not translucent
            surface.use(pane.rect)
            self._gpu.blend_over()
            self._gpu.ctx.enable(moderngl.DEPTH_TEST)
            for player in frames.players:
                index = indices.get(player.id)
                inputs = {**shared, "slot": player.slot, "own_index": -1 if index is None else index}
                if self._character is None:
                    self._mannequin.draw(player, frames, defines, inputs)
                else:
                    self._character.draw(player, defines, inputs, translucent=translucent)
        surface.framebuffer.depth_mask = True


class _Mannequin:
    """The built-in avatar's mesh on the GPU."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._meshes: dict[tuple[Program, bool], moderngl.VertexArray] = {}

    def draw(self, player: Player, frames: FrameSet, defines: tuple[str, ...], inputs: Inputs) -> None:
        """Draws the mannequin in the pose of one of a frame set's players, with fingers where they are known."""
        matrices = bone_matrices(frames.players)[frames.players.index(player)]
        body, hands = with_fingers(matrices, player, hands_of_body(frames, player.id))
        self._draw_mesh(body, defines, inputs, of_hand=False)
        for hand in hands:
            self._draw_mesh(hand, defines, inputs, of_hand=True)

    def _draw_mesh(self, matrices: F32Array, defines: tuple[str, ...], inputs: Inputs, *, of_hand: bool) -> None:
        """Draws the body's mesh or a hand's, posed by a matrix for each of its bones."""
        gpu = self._gpu
        (vertices, triangles) = rest_mesh(of_hand)
        program = gpu.program("mannequin.vert", "mannequin.frag", defines=(*defines, f"BONE_COUNT {len(matrices)}"))
        if (key := (program, of_hand)) not in self._meshes:
            content = [
                (gpu.own(gpu.ctx.buffer(vertices.tobytes())), "3f 3f 3f", "rest_position", "rest_normal", "skin")
            ]
            indices = gpu.own(gpu.ctx.buffer(triangles.tobytes()))
            self._meshes[key] = gpu.own(gpu.ctx.vertex_array(program.linked, content, indices))
        program.set(inputs, camera_from_rest=matrices.swapaxes(1, 2).tobytes())
        program.draw(moderngl.TRIANGLES, len(triangles), self._meshes[key])


class _MultisampleTarget:
    """The multisampled framebuffer that avatars are drawn into for smooth edges. Multisampling is slow on software
    GL.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.defines: tuple[str, ...] = ()
        self.inputs: dict[str, Any] = {}
        self._surface: Surface | None = None

    def cleared(self, size: Size, samples: int) -> Surface:
        """Returns the target, cleared, at this size and with this many samples. With 0 it is not multisampled."""
        gpu = self._gpu
        ctx = self._gpu.ctx
        old: list[Any] = []
        defines = f"SAMPLES {max(samples, 1)}", f"LAYER {'sampler2DMS' if samples else 'sampler2D'}"
        if self._surface is None or (self._surface.size, self.defines) != (size, defines):
            old = [self._surface and self._surface.framebuffer, *self.inputs.values()]
            colors = gpu.own(ctx.texture(size, 4, samples=samples))
            ranks = gpu.own(ctx.depth_texture(size, samples=samples))
            self._surface = Surface(gpu.own(ctx.framebuffer([colors], ranks)), size)
            if not samples:
                ranks.compare_func = ""
            self.inputs = {"figures": colors, "figure_ranks": ranks}
            self.defines = defines
        self._surface.use()
        self._surface.framebuffer.clear()
        gpu.free(*old)
        return self._surface
