"""Runs a particle effect: steps its pool of particles on the GPU, and draws them as light or as shapes."""

import math

import moderngl

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.bloom import LayerBlender
from kinectviz.render.effects.effect import Effect
from kinectviz.render.effects.effect_context import EffectContext, eye_inputs
from kinectviz.render.effects.effect_file import EffectFile, uniform_name
from kinectviz.render.effects.painter import Painter
from kinectviz.render.gl.gpu import Gpu, switched_on
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RGBA16F, Canvas
from kinectviz.render.panes import Pane, Rect
from kinectviz.render.particles.decals import DecalTiles
from kinectviz.render.particles.light import Light
from kinectviz.render.particles.schedule import STEPS_PER_SECOND, Births, merged

_PARTICLE_BYTES = 48
_GROUP_SIZE = 256
_GROUPS_ACROSS = 4096
_MAX_SHADER_STORAGE_BLOCK_SIZE = 0x90DE
_MAX_BUFFER_BYTES = 2**31 - 1
_ATTRIBUTES = ("stored_motion", "stored_life", "stored_extra")
_LONGEST_SHUTTER = 0.1
_STREAK_BUDGET = 4_000_000
"""The total pixels of streaks in one picture. With more particles, each draws a shorter piece of its streak."""
_CROWD = 2_000_000
_HURRIED_WORK = 24_000
"""The number of particles times steps that software GL can simulate for one live picture."""
_USUAL_SHAPES = 8_000
"""The default number of shapes.

Unlike streaks, shapes do not share out their light, so it is the same on any GPU.
"""
_SOLIDS = ("cubes", "balls")
_SPRITE_GLOW = 0.3
"""The share of its bloom that an effect keeps when it is drawn as sprites, which cover far more pixels."""
_SPRITE_PARAMETERS = ("sprite_size", "sprite_count", "sprite_tint")
"""The parameters that let an effect with an image parameter `sprite` be drawn as that image."""


def default_count(gpu: Gpu, use_compute: bool) -> int:
    """Returns the default number of particles on this GPU, for an effect that draws them as streaks of light."""
    if gpu.info.is_software:
        return 8_000
    return 300_000 if use_compute else 120_000


def most_particles(gpu: Gpu, use_compute: bool) -> int:
    """Returns how many particles one buffer of this GPU can hold."""
    room = gpu.gl.integer(_MAX_SHADER_STORAGE_BLOCK_SIZE) if use_compute else _MAX_BUFFER_BYTES
    return min(room, _MAX_BUFFER_BYTES) // _PARTICLE_BYTES


class Pool:
    """The particles' state in GPU buffers, which is stepped by a compute shader or by transform feedback."""

    def __init__(self, gpu: Gpu, count: int, use_compute: bool) -> None:
        if count > (limit := most_particles(gpu, use_compute)):
            raise KinectVizError(f"--particles {count} is more than this GPU can hold. Its limit is {limit}.")
        self.count = count
        self.use_compute = use_compute
        self._gpu = gpu
        self._vertex_arrays: dict[tuple[Program, int], moderngl.VertexArray] = {}
        gpu.ctx.clear_errors()
        self.buffers = [gpu.ctx.buffer(reserve=count * _PARTICLE_BYTES) for _ in range(1 if use_compute else 2)]
        """The buffers of particles. The first holds the present state."""
        if gpu.ctx.error == "GL_OUT_OF_MEMORY":
            self.release()
            raise KinectVizError(f"--particles {count} does not fit in this GPU's free memory. Ask for fewer.")

    def step(self, program: Program) -> None:
        """Runs a program that advances every particle by one step."""
        if self.use_compute:
            self._dispatch(program)
        else:
            self._vertices(program).transform(self.buffers[1], moderngl.POINTS, self.count)
            self.buffers.reverse()

    def draw(self, program: Program) -> None:
        """Runs a program that draws every particle."""
        if program.is_compute:
            self._dispatch(program)
        else:
            program.draw(moderngl.POINTS, self.count, self._vertices(program))

    def forget_programs(self) -> None:
        """Frees the vertex arrays that bind the particle buffers to shader programs.

        Call it when those programs are replaced, as after the effect is reloaded.
        """
        while self._vertex_arrays:
            self._vertex_arrays.popitem()[1].release()

    def release(self) -> None:
        self.forget_programs()
        for buffer in self.buffers:
            buffer.release()

    def _dispatch(self, program: Program) -> None:
        self.buffers[0].bind_to_storage_buffer(0)
        groups = -(-self.count // _GROUP_SIZE)
        program.dispatch(min(groups, _GROUPS_ACROSS), -(-groups // _GROUPS_ACROSS))
        self._gpu.end_pass()

    def _vertices(self, program: Program) -> moderngl.VertexArray:
        """Returns the vertex array that feeds the present state to a program."""
        key = program, self.buffers[0].glo
        if key not in self._vertex_arrays:
            layout = " ".join("4f" if program.reads(name) else "16x" for name in _ATTRIBUTES)
            content = [(self.buffers[0], layout, *filter(program.reads, _ATTRIBUTES))]
            self._vertex_arrays[key] = self._gpu.ctx.vertex_array(program.linked, content)
        return self._vertex_arrays[key]


class ParticleSystem:
    """Simulates and draws one particle effect."""

    pool: Pool

    def __init__(self, gpu: Gpu, use_compute: bool) -> None:
        self._gpu = gpu
        self._use_compute = use_compute
        self._light = Light(gpu, use_compute)
        self._blender = LayerBlender(gpu)
        self._shapes = Canvas(gpu, RGBA16F, smooth=True, depth=True)
        self._decal_tiles = DecalTiles(gpu)
        self._file: EffectFile | None = None
        self._births: Births | None = None
        self._drawn_ns: int | None = None
        self._is_light = False
        """Whether the particles were last drawn as streaks of light."""

    def prepare(self, file: EffectFile, count: int | None) -> None:
        """Allocates the GPU buffers for an effect's particles: `count` of them, or a default number.

        The existing particles live on if the count is unchanged.
        """
        gpu, old = self._gpu, self._file
        count = count or (default_count(gpu, self._use_compute) if file.shape == "streaks" else _USUAL_SHAPES)
        if old is None or self.pool.count != count:
            pool = Pool(gpu, count, self._use_compute)
            if old is not None:
                self.pool.release()
            self.pool = pool
            self._births = None
        elif file is not old:
            self.pool.forget_programs()
            if file.is_born_anywhere != old.is_born_anywhere:
                self._births = None
        self._file = file

    def restart(self) -> None:
        """Makes the next draw start with no particles."""
        self._births = self._drawn_ns = None

    def draw(
        self, effect_context: EffectContext, effect: Effect, uniforms: Inputs, numbers: dict[str, float]
    ) -> None:
        """Simulates the particles up to the current time, and draws them off screen for `blend` to use.

        `numbers` has the values of the effect's numeric parameters, by name.
        """
        clock = effect_context.clock
        pool = self.pool
        defines = effect_context.frame_context.defines
        sprite_form = _sprite_form(effect.file, uniforms, numbers)
        shape = "sprites" if sprite_form else effect.file.shape
        is_light = shape == "streaks"
        stepper = effect.program("step", defines, self._use_compute)
        are_tiled = (
            shape == "decals"
            and effect_context.painter.is_compute
            and self._decal_tiles.can_draw(effect.file, pool.count)
        )
        drawers: list[tuple[Pane, Program]] = []
        placers: list[Program] = []
        for pane in effect_context.panes:
            switches = switched_on(
                BEHIND_CLOUD=effect_context.cloud and pane.view == "cloud",
                CROWDED=pool.count >= _CROWD,
                SWAPPED_FOR_SPRITES=sprite_form,
            )
            variant = (*defines, pane.define, *switches)
            drawers.append((pane, effect.program(shape, variant, are_tiled or (self._use_compute and is_light))))
            if are_tiled:
                placers.append(effect.program(shape, (*variant, "PLACING"), True))
        inputs = {
            **effect_context.inputs_for(stepper, *placers, *(program for _, program in drawers)),
            **uniforms,
            "particle_count": pool.count,
            "sprite_form": sprite_form,
            "since_step": (clock.time_ns - clock.simulated_ns) / SECOND,
        }
        births = self._births = self._births or Births(pool.count, not effect.file.is_born_anywhere)
        self._gpu.opaque()
        stepper.set(inputs)
        steps = (
            merged(effect_context.steps, max(_HURRIED_WORK // pool.count, 2))
            if effect_context.must_hurry
            else effect_context.steps
        )
        if not steps and not births.has_begun:
            steps = [clock.step_in_place]
        for step in steps:
            stepper.set(time=clock.shader_time(step.number), joints_lag=effect_context.joints.lag(step.end_ns))
            pool.step(stepper.set(births.inputs(step, numbers["lifetime"])))
        lit_ns = self._drawn_ns if self._is_light else None
        elapsed = math.inf if lit_ns is None else (clock.time_ns - lit_ns) / SECOND
        self._is_light = is_light
        self._drawn_ns = clock.time_ns
        if is_light:
            self._draw_light(effect_context, drawers, inputs, elapsed, numbers)
            return
        self._shapes.fit(effect_context.canvas.size)
        effect_context.painter.clear(self._shapes)
        if are_tiled:
            self._draw_tiled_decals(effect_context.painter, drawers, placers, inputs)
        else:
            self._draw_shapes(effect_context, drawers, inputs, shape in _SOLIDS)
        glow = numbers["glow"] * (_SPRITE_GLOW if sprite_form else 1)
        self._blender.prepare(effect_context.painter, self._shapes, glow)

    def viewports(self, effect_context: EffectContext) -> list[Rect]:
        """Returns the rectangles of the rendered picture that the effect is blended over."""
        return [pane.rect for pane in effect_context.panes]

    def blend(self, painter: Painter, target: Canvas, rect: Rect, mode: str, inputs: Inputs) -> None:
        """Blends the drawn particles onto a rectangle of `target`, in the blend mode `mode`."""
        (self._light if self._is_light else self._blender).blend(painter, target, rect, mode, inputs)

    def release(self) -> None:
        for part in (self._light, self._blender, self._shapes, self._decal_tiles):
            part.release()
        if self._file is not None:  # there is no pool if the first count was refused
            self.pool.release()

    def _draw_light(
        self,
        effect_context: EffectContext,
        drawers: list[tuple[Pane, Program]],
        inputs: Inputs,
        elapsed: float,
        numbers: dict[str, float],
    ) -> None:
        """Draws the particles as streaks of light. `elapsed` is the seconds since they were last drawn."""
        pool = self.pool
        trail = numbers["trail"]
        # Without the last picture to build on, a longer streak stands in for the trail.
        builds_on_last = 0 < elapsed <= 2 * _LONGEST_SHUTTER
        exposure = {
            "shutter": min(elapsed if builds_on_last else 1 / STEPS_PER_SECOND + trail, _LONGEST_SHUTTER),
            "longest_streak": min(max(_STREAK_BUDGET / pool.count - 1, 0), 64),
        }
        kept = math.exp(-elapsed / trail) if builds_on_last and trail > 0 else 0.0
        atlas = self._light.begin(effect_context.canvas.size, kept)
        for pane, program in drawers:
            pool.draw(program.set(inputs, pane.inputs, effect_context.cloud, atlas, exposure))
        self._light.gather(effect_context.painter, numbers["glow"])

    def _draw_tiled_decals(
        self, painter: Painter, drawers: list[tuple[Pane, Program]], placers: list[Program], inputs: Inputs
    ) -> None:
        """Draws the particles as decals with compute shaders. `placers` has the first pass of each of `drawers`."""
        for (pane, drawer), placer in zip(drawers, placers, strict=True):
            tiles = self._decal_tiles.begin(painter, self.pool.count, pane.rect)
            self.pool.draw(placer.set(inputs, pane.inputs, tiles))
            self._shapes.texture.bind_to_image(0, read=False)
            drawer.set(inputs, pane.inputs, tiles).dispatch_over(pane.rect[2:])

    def _draw_shapes(
        self, effect_context: EffectContext, drawers: list[tuple[Pane, Program]], inputs: Inputs, are_solid: bool
    ) -> None:
        """Draws the particles as dots, sprites, decals, cubes or balls.

        Solid shapes are depth-tested, and the others blended.
        """
        if are_solid:
            self._shapes.use()
            self._shapes.clear_depth()
            self._gpu.opaque(moderngl.DEPTH_TEST)
        else:
            self._gpu.blend_over()
        for pane, program in drawers:
            self._shapes.use(pane.rect)
            sprite = {"sprite_image": inputs.get(uniform_name("sprite"))}
            program.set(inputs, eye_inputs(pane), effect_context.cloud, sprite)
            self.pool.draw(program)


def _sprite_form(file: EffectFile, uniforms: Inputs, numbers: dict[str, float]) -> tuple[float, ...]:
    """Returns the (size, count, tint) of the sprites that replace an effect's own particles, or () if none do.

    They do when the effect declares all the parameters for it, and its `sprite` is not the default white pixel.
    """
    image = uniforms.get(uniform_name("sprite"))
    has_image = isinstance(image, moderngl.Texture) and image.size != (1, 1)
    if file.shape == "sprites" or not has_image or not numbers.keys() >= set(_SPRITE_PARAMETERS):
        return ()
    return tuple(numbers[name] for name in _SPRITE_PARAMETERS)
