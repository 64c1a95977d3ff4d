"""Runs one GLSL function for each texel of a canvas, in a compute shader or a fragment shader."""

from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program
from kinectviz.render.gl.textures import Canvas

STAGES = {True: ("layers/pass.comp",), False: ("fill.vert", "layers/pass.frag")}
"""By whether it is compute. They include the insert "pass", which has `vec4 result(vec2 pixel)`."""


def prefers_compute(gpu: Gpu, scene: FrameContext) -> bool:
    """A software renderer is quicker with fragments."""
    return scene.use_compute and (not gpu.info.is_software or scene.settings.gpu_path == "compute")


def engine_pass(gpu: Gpu, scene: FrameContext, name: str, defines: tuple[str, ...] = ()) -> Program:
    return gpu.program(*STAGES[prefers_compute(gpu, scene)], defines=defines, body=f"layers/{name}.glsl")


def run_pass(gpu: Gpu, program: Program, target: Canvas) -> None:
    program.set(target_size=target.size)
    if program.is_compute:
        target.texture.bind_to_image(0, read=False)
        program.dispatch_over(target.size)
    else:
        target.use()
        gpu.opaque()
        program.fill()
