"""A texel pass runs one GLSL function for each texel of a canvas, in a compute shader or a fragment shader."""

from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Canvas


def pass_shaders(is_compute: bool) -> tuple[str, ...]:
    """Returns the names of the shader files that run one GLSL function for every texel of a texture.

    That function is `vec4 result(vec2 pixel)`, which the caller supplies as the include named "pass".
    """
    return ("layers/pass.comp",) if is_compute else ("fill.vert", "layers/pass.frag")


def prefers_compute(gpu: Gpu, context: FrameContext) -> bool:
    """Returns whether per-texel passes should use compute shaders in place of fragment shaders.

    A software renderer is quicker with fragment shaders.
    """
    return context.use_compute and (not gpu.info.is_software or context.settings.gpu_path == "compute")


def engine_pass(gpu: Gpu, context: FrameContext, name: str, defines: tuple[str, ...] = ()) -> Program:
    """Returns a program that runs the function in shaders/layers/`name`.glsl once for each texel of a target."""
    return gpu.program(*pass_shaders(prefers_compute(gpu, context)), defines=defines, body=f"layers/{name}.glsl")


def run_pass(gpu: Gpu, program: Program, target: Canvas) -> None:
    """Runs a compute or fragment shader once for each texel of `target`, and writes its results there."""
    program.set(target_size=target.size)
    if program.is_compute:
        target.texture.bind_to_image(0, read=False)
        program.dispatch_over(target.size)
    else:
        target.use()
        gpu.opaque()
        program.fill()
        gpu.start_pass()
