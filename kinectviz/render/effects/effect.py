"""`Effect` compiles an effect file, and compiles it again whenever one of its files is saved."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

import moderngl

from kinectviz.model.errors import KinectVizError
from kinectviz.render.effects.effect_file import GRID_FUNCTIONS, EffectFile
from kinectviz.render.effects.texel_pass import pass_shaders
from kinectviz.render.effects.watched_file import SAVING_SECONDS
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.program import Program
from kinectviz.render.skeleton_buffer import PARENTS_DEFINE
from kinectviz.util.save_marks import SaveMark, save_mark

log = logging.getLogger(__name__)

_VARYINGS = ("next_motion", "next_life", "next_extra")
_IMAGE_JOBS = (*GRID_FUNCTIONS, "stir", "remember", "paint")

_Variant = tuple[str, tuple[str, ...], bool]
"""A job, its defines, and whether it is a compute shader."""


class Effect:
    """The compiled shader programs of one visual effect, which are compiled again when its GLSL file is saved.

    If the saved file has a mistake, the last good version keeps running.
    """

    file: EffectFile
    """The version of the file that is running. It is set only once `has_file` is true."""

    def __init__(
        self,
        gpu: Gpu,
        path: Path,
        use_compute: bool,
        may_start_broken: bool,
        may_compile: Callable[[], bool] = lambda: True,
    ) -> None:
        """Reads the file, and compiles it as soon as `may_compile` returns true: now, or in `reload_if_saved`."""
        self._gpu = gpu
        self._path = path
        self.use_compute = use_compute
        self.error: KinectVizError | None = None
        """The reason why the files as last saved are not the version that is running, if they are not."""
        self._programs: dict[_Variant, Program] = {}
        self._saved: dict[Path, SaveMark] = {}
        self._missing_since: float | None = None
        self._compiling: Future[None] | None = None
        """The job in which another thread compiles the files as they were saved, while the old version runs."""
        self._may_compile = may_compile
        self._is_waiting = False
        try:
            if may_compile():
                self._load()
            else:
                self.file = EffectFile(path, self._watch)
                self._is_waiting = True
        except KinectVizError as error:
            if not may_start_broken or self._saved[path] is None:
                raise
            self.report(error)

    @property
    def is_running(self) -> bool:
        """Whether some version of the effect has compiled."""
        return bool(self._programs)

    @property
    def has_file(self) -> bool:
        """Whether `file` is set, since the effect is running or is waiting to be compiled."""
        return self.is_running or self._is_waiting

    @property
    def jobs(self) -> tuple[str, ...]:
        """The names of the shader programs that the effect needs.

        A particle effect has "step", which simulates, and a shape to draw, such as "streaks". An image effect has
        those of "stir", "remember", "paint" and the grid's functions that its file defines. A Shadertoy shader has
        "shadertoy".
        """
        return _jobs(self.file)

    def reads(self, name: str) -> bool:
        """Returns whether any of the effect's programs reads the uniform of this name."""
        return any(program.reads(name) for program in self._programs.values())

    def program(self, job: str, defines: tuple[str, ...], is_compute: bool) -> Program:
        """Returns one of the effect's shader programs with these defines, and compiles it on first use.

        `job` says which program, such as "step" or "paint".
        """
        if (variant := (job, defines, is_compute)) not in self._programs:
            self._programs |= _compile_all(self._gpu, self.file, [variant])
        return self._programs[variant]

    def reload_if_saved(self) -> bool:
        """Compiles the effect again if a file has changed, and returns whether the effect or its error is now
        different.
        """
        if self._is_waiting:
            self._is_waiting = not self._may_compile()
            return not self._is_waiting and self._reload()
        changed = [mark for path, saved in self._saved.items() if (mark := save_mark(path)) != saved]
        if None in changed:
            self._missing_since = self._missing_since or time.perf_counter()
            if time.perf_counter() - self._missing_since < SAVING_SECONDS:
                return False
        self._missing_since = None
        # A file that was locked becomes readable without being saved again.
        if not changed and not (self.error and isinstance(self.error.__cause__, PermissionError)):
            return False
        self._compiling = self._compiling or self._gpu.run_aside(partial(self._try_out, list(self._programs)))
        if self._compiling is not None and not self._compiling.done():
            return False
        self._compiling = None
        return self._reload()

    def release(self) -> None:
        for program in self._programs.values():
            program.release()

    def _reload(self) -> bool:
        """Reads and compiles the files, reports any mistake, and returns whether the effect or its error is new."""
        try:
            self._load()
        except KinectVizError as error:
            if str(error) == str(self.error):
                return False
            self.report(error)
        return True

    def _load(self) -> None:
        """Reads and compiles the files. If this raises, the version that was running stays."""
        self._saved = {}
        file = EffectFile(self._path, self._watch)
        programs = _compile_all(self._gpu, file, self._variants_of(file, list(self._programs)))
        self.release()
        self.file = file
        self._programs = programs
        self.error = None

    def _variants_of(self, file: EffectFile, in_use: list[_Variant]) -> list[_Variant]:
        """Returns the variants to compile for a new version of the file: those in use, and one of each other
        job.
        """
        # Every function is tried now, so that a mistake in any of them leaves the last good version running.
        variants = [each for each in in_use if each[0] in _jobs(file) and not (each[2] and file.needs_fragments)]
        untried = [job for job in _jobs(file) if job != "streaks" and all(job != each[0] for each in variants)]
        return variants + [(job, (PARENTS_DEFINE,), job == "step" and self.use_compute) for job in untried]

    def _try_out(self, in_use: list[_Variant], gpu: Gpu) -> None:
        """Compiles the saved files in another thread's context, only to put the programs in the driver's cache."""
        file = EffectFile(self._path, lambda _: None)
        for program in _compile_all(gpu, file, self._variants_of(file, in_use)).values():
            program.release()

    def _watch(self, path: Path) -> None:
        """Adds a file to those that are checked for changes."""
        self._saved.setdefault(path, save_mark(path))

    def report(self, error: KinectVizError) -> None:
        """Stores an error in `error`, and logs it as a warning."""
        self.error = error
        log.warning("%s%s", error, "\nThe last good version keeps running." if self.is_running else "")


def _compile_all(gpu: Gpu, file: EffectFile, variants: list[_Variant]) -> dict[_Variant, Program]:
    """Compiles an effect once for each (program name, defines, is compute) in `variants`, and returns the
    programs by variant.

    A compile error is raised as a KinectVizError that gives the line of the user's file.
    """
    programs: dict[_Variant, Program] = {}
    inserts = {"effect": file.source, "pass": '#include "layers/image_effect.glsl"'}
    for variant in variants:
        job, defines, is_compute = variant
        shaders = pass_shaders(is_compute) if file.is_image else _particle_shaders(job, is_compute)
        if file.is_shadertoy:
            shaders = ("fill.vert", "content/shadertoy.frag")
        defines += (*file.defines, f"JOB_{job.upper()}")
        try:
            programs[variant] = Program(
                gpu.ctx, gpu.gl, shaders, defines, inserts, _VARYINGS if job == "step" else ()
            )
        except moderngl.Error as error:
            for program in programs.values():
                program.release()
            raise file.compile_error(str(error).partition("\n")[2]) from None
    return programs


def _jobs(file: EffectFile) -> tuple[str, ...]:
    """Returns the names of the programs that an effect file needs."""
    if file.is_shadertoy:
        return ("shadertoy",)
    return tuple(filter(file.has, _IMAGE_JOBS)) if file.is_image else ("step", file.shape)


def _particle_shaders(job: str, is_compute: bool) -> tuple[str, ...]:
    """Returns the names of the shader files for one program of a particle effect.

    `job` is "step" for the simulation, or else the shape to draw, such as "streaks".
    """
    if job == "step":
        return ("particles/step.comp" if is_compute else "particles/step.vert",)
    if job == "decals" and is_compute:
        return ("particles/decal.comp",)
    if job == "decals":
        return "particles/decal.vert", "particles/decal.geom", "particles/decal.frag"
    if job != "streaks":
        return "particles/shape.vert", "particles/shape.geom", "particles/shape.frag"
    if is_compute:
        return ("particles/draw.comp",)
    return "particles/draw.vert", "particles/draw.geom", "particles/draw.frag"
