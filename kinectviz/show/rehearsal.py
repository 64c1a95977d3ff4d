"""`Rehearsal` draws a live show's other scenes, looks and effects unseen, so that changing to one is quick.

A driver takes up to a second to compile a look's shaders, and keeps the results in a cache that all of the
process's contexts share. Building the same programs again, on the thread that draws, then takes a millisecond each.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from kinectviz.model.demand import Demand
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.render import text
from kinectviz.render.compositor import Compositor
from kinectviz.render.effects.effect_file import built_in_effects
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.passes.dissolve import Dissolve
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names
from kinectviz.settings.looks import LOOK_SETTINGS, LOOKS
from kinectviz.settings.scenes import Scene
from kinectviz.settings.stack import Values, with_changes, with_scene

log = logging.getLogger(__name__)

_own_thread = threading.local()
"""Has the attribute `is_rehearsing` on a rehearsal's thread alone."""
_NUM_PROGRAM_BINARY_FORMATS = 0x87FE
_MOST_PARTICLES = 2_000_000
"""The fewest particles that are drawn with the same programs as any larger number, which would only take memory."""


def can_rehearse(gpu: Gpu) -> bool:
    """Returns whether a rehearsal would help on this GPU.

    Software GL has no core to spare for one. A driver that cannot save a compiled program has no cache of them.
    """
    can_save = "GL_ARB_get_program_binary" in gpu.ctx.extensions and gpu.gl.integer(_NUM_PROGRAM_BINARY_FORMATS) > 0
    return can_save and not gpu.info.is_software


def likely_values(beneath: Values, scenes: Mapping[str, Scene]) -> Iterator[Values]:
    """Yields the settings that a show may change to: its scenes, then every look, and then every built-in effect.

    `beneath` has the show's settings without its scene's.
    """
    for scene in scenes.values():
        yield with_scene(beneath, scene.values)
    plain = with_changes(beneath, dict.fromkeys((*LOOK_SETTINGS, "param", "look")))
    for look in (*LOOKS, "none"):
        yield {**plain, "look": look}
    for effect in built_in_effects():
        yield {**plain, "effect": effect}


class Rehearsal:
    """A thread with a GL context of its own, which draws one picture with each of some settings and discards it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "rehearsal", setattr, (_own_thread, "is_rehearsing", True))
        self._context = self._thread.submit(headless_context)
        self._is_ending = False
        self._job: Future[None] | None = None
        self._queue: deque[Values] = deque()
        """The settings that are still to be drawn, the most urgent first."""
        self._rehearsed_effects: set[str] = set()
        self._awaited_effects: set[str] = set()

    @property
    def is_busy(self) -> bool:
        """Whether the thread has work in hand, and so takes no more."""
        return self._job is not None and not self._job.done()

    def start(self, all_values: Iterable[Values], frames: FrameSet, size: Size) -> None:
        """Begins to draw a frame set at this size with each of these settings."""
        self._queue.extend(all_values)
        for name in list(logging.root.manager.loggerDict):
            # Text warns only once in a process, so that its warning would be lost.
            if name.startswith("kinectviz.") and name not in (log.name, text.log.name):
                logging.getLogger(name).addFilter(_is_not_rehearsed)
        # An effect that reads fingers would otherwise make the source look for them.
        frames = replace(frames, demand=Demand(is_live=False))
        self.run(partial(self._draw_all, frames, size))

    def has_rehearsed(self, effect: str, values: Values, frames: FrameSet, size: Size) -> bool:
        """Returns whether a show need wait no longer for an effect: it has been rehearsed, or the attempt failed.

        If it has not, the settings `values`, which name that effect, are rehearsed next.
        """
        if effect in self._rehearsed_effects:
            return True
        if effect not in self._awaited_effects:
            self._awaited_effects.add(effect)
            self._queue.appendleft(values)
        if self._queue and not self.is_busy:
            self.start((), frames, size)
        return not self._queue and not self.is_busy

    def run(self, job: Callable[[Gpu], object]) -> Future[None] | None:
        """Starts a job that is given the thread's GPU, and returns its future. While busy, it only returns None."""
        if self.is_busy:
            return None
        self._job = self._thread.submit(self._run, job)
        self._job.add_done_callback(_report_failure)
        return self._job

    def release(self) -> None:
        """Waits for the picture that is being drawn, and ends the thread and its context."""
        self._is_ending = True
        self._thread.submit(lambda: release_headless(self._context.result()))
        self._thread.shutdown()

    def _run(self, job: Callable[[Gpu], object]) -> None:
        try:
            gpu = Gpu(self._context.result())
            gpu.gl.precompiles = True
            try:
                with _left_to_the_show():
                    job(gpu)
            finally:
                gpu.release()
        except BaseException:
            self._queue.clear()  # or the show would wait for its effects forever
            raise

    def _draw_all(self, frames: FrameSet, size: Size, gpu: Gpu) -> None:
        compositor = Compositor(gpu, RenderSettings().frozen_with({}))
        dissolve = Dissolve(gpu, compositor.finishing)
        while self._queue and not self._is_ending:
            for settings in _as_in_fades(self._queue.popleft()):
                compositor.settings = settings
                with _left_to_the_show():
                    compositor.draw(frames, frames.time_ns, size)
                    dissolve.keep()
                    dissolve.mix(1.0)
                gpu.gl.finish()
            self._rehearsed_effects.update(effect_names(compositor.settings.effect))


@contextmanager
def _left_to_the_show() -> Iterator[None]:
    """Passes over a mistake in the user's settings or files, which the show reports when it comes to them."""
    try:
        yield
    except KinectVizError as error:
        log.debug("This was not rehearsed: %s", error)


def _as_in_fades(values: Values) -> Iterator[RenderSettings]:
    """Yields these drawing settings, and the same with the cloud switched over, as a fade may draw them."""
    settings = RenderSettings().frozen_with(values)
    if (settings.particles or 0) > _MOST_PARTICLES:
        settings = settings.frozen_with({**values, "particles": _MOST_PARTICLES})
    yield settings
    yield settings.frozen_with({**settings.given(), "cloud": not settings.cloud})


def _is_not_rehearsed(record: logging.LogRecord) -> bool:
    """Returns whether a log record is of the show itself, and not of a picture that nobody sees."""
    return not hasattr(_own_thread, "is_rehearsing")


def _report_failure(job: Future[None]) -> None:
    if error := job.exception():
        log.warning("Looks could not be prepared ahead, so each may pause the picture when first chosen: %s", error)
