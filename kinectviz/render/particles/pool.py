"""The particles' state on the GPU, stepped by compute shader or by transform feedback."""

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program

_PARTICLE_BYTES = 48
_GROUP_SIZE = 256
_GROUPS_ACROSS = 4096
_MAX_SHADER_STORAGE_BLOCK_SIZE = 0x90DE
_MAX_BUFFER_BYTES = 2**31 - 1
_ATTRIBUTES = ("stored_motion", "stored_life", "stored_extra")


def default_count(gpu: Gpu, use_compute: bool) -> int:
    if gpu.info.is_software:
        return 8_000
    return 300_000 if use_compute else 120_000


def most_particles(gpu: Gpu, use_compute: bool) -> int:
    """What one buffer can hold."""
    room = gpu.gl.integer(_MAX_SHADER_STORAGE_BLOCK_SIZE) if use_compute else _MAX_BUFFER_BYTES
    return min(room, _MAX_BUFFER_BYTES) // _PARTICLE_BYTES


class Pool:
    def __init__(self, gpu: Gpu, count: int, use_compute: bool) -> None:
        if count > (limit := most_particles(gpu, use_compute)):
            raise KinectVizError(f"--particles {count} is more than this GPU can hold. Its limit is {limit}.")
        self.count, self.use_compute = count, use_compute
        self._gpu = gpu
        self._vertex_arrays: dict[tuple[Program, int], moderngl.VertexArray] = {}
        gpu.ctx.clear_errors()
        self.buffers = [gpu.ctx.buffer(reserve=count * _PARTICLE_BYTES) for _ in range(1 if use_compute else 2)]
        """The first holds the present state."""
        if gpu.ctx.error == "GL_OUT_OF_MEMORY":
            self.release()
            raise KinectVizError(f"--particles {count} does not fit in this GPU's free memory. Ask for fewer.")

    def step(self, program: Program) -> None:
        if self.use_compute:
            self._dispatch(program)
        else:
            self._vertices(program).transform(self.buffers[1], moderngl.POINTS, self.count)
            self.buffers.reverse()

    def draw(self, program: Program) -> None:
        if program.is_compute:
            self._dispatch(program)
        else:
            program.draw(moderngl.POINTS, self.count, self._vertices(program))

    def forget_programs(self) -> None:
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

    def _vertices(self, program: Program) -> moderngl.VertexArray:
        key = program, self.buffers[0].glo
        if key not in self._vertex_arrays:
            layout = " ".join("4f" if program.reads(name) else "16x" for name in _ATTRIBUTES)
            content = [(self.buffers[0], layout, *filter(program.reads, _ATTRIBUTES))]
            self._vertex_arrays[key] = self._gpu.ctx.vertex_array(program.linked, content)
        return self._vertex_arrays[key]
