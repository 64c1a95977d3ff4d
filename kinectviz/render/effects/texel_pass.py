"""A texel pass runs one GLSL function for each texel of a canvas, in a compute shader or a fragment shader."""

from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Canvas


def pass_shaders(is_compute: bool) -> tuple[str, ...]:
    """Returns a texel pass's shader files. They include the insert "pass", which has `vec4 result(vec2 pixel)`."""
    return ("layers/pass.comp",) if is_compute else ("fill.vert", "layers/pass.frag")


def prefers_compute(gpu: Gpu, context: FrameContext) -> bool:
    """Returns whether texel passes should be compute shaders.

    A software renderer is quicker with fragment shaders.
    """
    return context.use_compute and (not gpu.info.is_software or context.settings.gpu_path == "compute")


def engine_pass(gpu: Gpu, context: FrameContext, name: str, defines: tuple[str, ...] = ()) -> Program:
    """Returns the program that runs shaders/layers/NAME.glsl as a texel pass."""
    return gpu.program(*pass_shaders(prefers_compute(gpu, context)), defines=defines, body=f"layers/{name}.glsl")


def run_pass(gpu: Gpu, program: Program, target: Canvas) -> None:
    """Runs a texel pass's program, and writes its results to every texel of `target`."""
    program.set(target_size=target.size)
    if program.is_compute:
        target.texture.bind_to_image(0, read=False)
        program.dispatch_over(target.size)
    else:
        target.use()
        gpu.opaque()
        program.fill()
