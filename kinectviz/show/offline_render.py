"""Draws a stretch of a source for `render`, each picture as it would be in a pass over all of it."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import chain, islice
from typing import Any

from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.renderer import Renderer
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import effect_names
from kinectviz.show.offline import OfflinePlayer
from kinectviz.sources.retiming import retimed
from kinectviz.sources.wiring import Pipeline
from kinectviz.util.progress import progress_bar, with_progress

_FRAMING_SETS = 330
"""How far into a take its first body is looked for."""
_RUN_UP_SETS = 330
"""Outlasts the longest-lived particle of the built-in effects."""
_CHARACTER_RUN_UP_SETS = 30
"""By when a character has settled on its player's size."""
_LEAST_DRAWING_RATE = 20
"""Below this, effects would lose the way that hands went between pictures."""


@contextmanager
def shooting(pipeline: Pipeline, values: Mapping[str, Any], alpha: bool) -> Iterator["RenderJob"]:
    with (
        Renderer(**RenderSettings.of(values).given()) as renderer,
        closing(OfflinePlayer(renderer, pipeline.tracking, values)) as player,
    ):
        player.director.streams = lambda: pipeline.streams
        yield RenderJob(pipeline, renderer, player, _run_up(values), alpha)


class RenderJob:
    def __init__(
        self, pipeline: Pipeline, renderer: Renderer, player: OfflinePlayer, run_up: int, alpha: bool
    ) -> None:
        self._pipeline, self._renderer, self._player = pipeline, renderer, player
        self._run_up, self._alpha = run_up, alpha
        self._first_ns = None if pipeline.index is None else pipeline.index.time_of(0)

    def still(self, start: float, frame: int) -> U8Array:
        for frames in with_progress(self._leading_to(start, frame), "Rendering"):
            self._draw(frames)
        return self._renderer.read(alpha=self._alpha)

    def pictures(self, start: float, seconds: float | None, rate: Fraction | None) -> Iterator[tuple[int, U8Array]]:
        """Each with its time. Without a `rate`, one for each set. The first is the `still` at `start`."""
        pipeline, every = self._pipeline, 1
        sets = self._after_run_up(start, seconds)
        total = None if pipeline.index is None else len(pipeline.index.span(start, seconds))
        if rate is not None:
            every = math.ceil(_LEAST_DRAWING_RATE / rate) if self._run_up else 1
            sets = retimed(sets, rate * every, pipeline.period_ns)
            total = total and round(total * pipeline.period_ns / SECOND * rate * every)
        for number, frames in enumerate(with_progress(sets, "Rendering", total)):
            self._draw(frames)
            if number % every == 0:
                yield frames.time_ns, self._renderer.read(alpha=self._alpha)

    def seconds_at(self, start: float) -> float:
        """From the source's first set to the first that is shown. A live source begins with that one."""
        index = self._pipeline.index
        return 0.0 if index is None else (index.time_of(index.span(start).start) - index.time_of(0)) / SECOND

    def _leading_to(self, start: float, frame: int) -> Iterator[FrameSet]:
        """One set, after those that the renderer needs in order to draw it as in a full pass."""
        if (index := self._pipeline.index) is None:
            return islice(self._pipeline.sets(start), frame + 1)
        number = index.span(start).start + frame
        self._pipeline.set_at(number)  # a damaged frame is an error here, where a loop would skip it
        return self._with_run_up(range(number, number + 1))

    def _with_run_up(self, numbers: range) -> Iterator[FrameSet]:
        first = max(0, numbers.start - self._run_up)
        return chain(self._framing_sets(first), self._pipeline.numbered_sets(range(first, numbers.stop)))

    def _framing_sets(self, before: int) -> Iterator[FrameSet]:
        """The first set, and the first with a body: a renderer takes its range and its floor from those."""
        index, earlier = self._pipeline.stored(), range(min(before, _FRAMING_SETS))
        with_bodies = islice((number for number in earlier if index.bodies_only(number).bodies), 1)
        for number in sorted({*earlier[:1], *with_bodies}):
            try:
                yield self._pipeline.set_at(number)
            except KinectVizError as error:
                index.warn(error)

    def _after_run_up(self, start: float, seconds: float | None) -> Iterator[FrameSet]:
        if (index := self._pipeline.index) is None:
            return self._pipeline.sets(start, seconds)
        numbers = index.span(start, seconds)
        sets = self._with_run_up(numbers)
        with progress_bar("Running up", min(self._run_up, numbers.start) or None) as bar:
            for frames in sets:
                if frames.index >= numbers.start:
                    return chain([frames], sets)
                self._draw(frames)
                bar.update()
        return sets

    def _draw(self, frames: FrameSet) -> None:
        self._first_ns = frames.time_ns if self._first_ns is None else self._first_ns
        self._player.draw(frames, (frames.time_ns - self._first_ns) / SECOND)


def _run_up(values: Mapping[str, Any]) -> int:
    """How many earlier sets a picture depends on."""
    settings = RenderSettings.of(values)
    if values.get("scenes"):
        return sys.maxsize
    if effect_names(settings.effect) or settings.smooth_time or settings.orbit or values.get("follow"):
        return _RUN_UP_SETS
    return _CHARACTER_RUN_UP_SETS if settings.character else 0
