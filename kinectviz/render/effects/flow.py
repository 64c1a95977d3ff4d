"""An incompressible flow over the picture, in a closed tank: stable fluids (Stam 1999) on a staggered grid."""

import math
from itertools import pairwise

from kinectviz.render.effects.passes import engine_pass, run_pass
from kinectviz.render.frame_context import FrameContext
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.gl.program import Inputs, Program
from kinectviz.render.gl.textures import RG32F, PingPong

_LEVELS = 6
_COARSEST_CELLS = 45


class Flow:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.velocity = PingPong(gpu, RG32F, smooth=True)
        """Cells a second, across each cell's left and bottom sides."""
        self._levels = [PingPong(gpu, RG32F, smooth=True) for _ in range(_LEVELS)]
        """Pressure, and what its Laplacian should be."""

    @property
    def inputs(self) -> Inputs:
        return {"flow_velocity": self.velocity.newest.texture}

    def fit(self, picture: Size, afresh: bool) -> None:
        root = math.sqrt(picture[0] / picture[1])
        across, down = (min(max(round(math.sqrt(_COARSEST_CELLS) * side), 2), 24) for side in (root, 1 / root))
        for pair, halvings in ((self.velocity, 0), *zip(self._levels, range(_LEVELS), strict=True)):
            pair.fit((across << _LEVELS - 1 - halvings, down << _LEVELS - 1 - halvings), afresh)

    def step(self, scene: FrameContext, stirring: Program) -> None:
        """`stirring` carries the flow along and adds the effect's forces. Pressure then undoes all squeezing."""
        stirring.set(self.inputs)
        self._into(self.velocity, stirring)
        finest = self._levels[0]
        self._run(scene, "DIVERGE", finest, self.velocity)
        # One multigrid V-cycle, starting from the last step's pressure.
        for finer, coarser in pairwise(self._levels):
            self._run(scene, "RELAX", finer)
            self._run(scene, "RESTRICT", coarser, finer)
        for _ in range(2):
            self._run(scene, "RELAX", self._levels[-1])
        for coarser, finer in pairwise(reversed(self._levels)):
            self._run(scene, "CORRECT", finer, coarser)
            self._run(scene, "RELAX", finer)
        self._run(scene, "PROJECT", self.velocity, finest)

    def release(self) -> None:
        for pair in (self.velocity, *self._levels):
            pair.release()

    def _run(self, scene: FrameContext, job: str, target: PingPong, other: PingPong | None = None) -> None:
        program = engine_pass(self._gpu, scene, "pressure", (job,))
        self._into(target, program.set(own=target.newest.texture, other=(other or target).newest.texture))

    def _into(self, target: PingPong, program: Program) -> None:
        target.swap()
        run_pass(self._gpu, program, target.newest)
