"""A compiled effect, which follows its file as that is saved."""

import logging
from pathlib import Path

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.gpu import Gpu
from kinectviz.render.particles.effect_file import EffectFile
from kinectviz.render.people import PARENTS_DEFINE
from kinectviz.render.program import Program

log = logging.getLogger(__name__)

_VARYINGS = ("next_motion", "next_life", "next_extra")
_STAGES = {
    (True, "step"): ("particles/step.comp",),
    (True, "draw"): ("particles/draw.comp",),
    (False, "step"): ("particles/step.vert",),
    (False, "draw"): ("particles/draw.vert", "particles/draw.geom", "particles/draw.frag"),
}

_Variant = tuple[str, tuple[str, ...]]


class Effect:
    def __init__(self, gpu: Gpu, path: Path, use_compute: bool) -> None:
        self._gpu, self.use_compute = gpu, use_compute
        self._saved = _save_mark(path)
        self.file = EffectFile(path)
        self.error: KinectVizError | None = None
        """Why the file as last saved is not the version that is running."""
        self._programs = self._compile_all(self.file, [("step", (PARENTS_DEFINE,))])

    def program(self, job: str, defines: tuple[str, ...]) -> Program:
        if (job, defines) not in self._programs:
            self._programs |= self._compile_all(self.file, [(job, defines)])
        return self._programs[job, defines]

    def reload_if_saved(self) -> bool:
        """Returns whether the file has changed, for better or worse."""
        saved = _save_mark(self.file.path)
        if saved is None or saved == self._saved:  # editors remove a file for a moment as they save it
            return False
        self._saved = saved
        try:
            file = EffectFile(self.file.path)
            programs = self._compile_all(file, list(self._programs))
        except KinectVizError as error:
            self.error = error
            log.warning("%s\nThe last good version keeps running.", error)
        else:
            self.release()
            self.file, self._programs, self.error = file, programs, None
        return True

    def release(self) -> None:
        for program in self._programs.values():
            program.release()

    def _compile_all(self, file: EffectFile, variants: list[_Variant]) -> dict[_Variant, Program]:
        programs: dict[_Variant, Program] = {}
        for job, defines in variants:
            varyings = _VARYINGS if job == "step" else ()
            stages, inserts = _STAGES[self.use_compute, job], {"effect": file.source}
            try:
                programs[job, defines] = Program(self._gpu.ctx, self._gpu.gl, stages, defines, inserts, varyings)
            except moderngl.Error as error:
                for program in programs.values():
                    program.release()
                raise file.compile_error(str(error).partition("\n")[2]) from None
        return programs


def _save_mark(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # reading it will say why
    return status.st_mtime_ns, status.st_size
