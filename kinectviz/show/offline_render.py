"""Draws part of a source for `kinectviz render`.

Each picture is as it would be in a pass over the whole source. For that, earlier sets are drawn first and thrown
away, which is called the run-up.
"""

import math
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.readback import PICTURES_BEHIND, Readback
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.layers import TRANSPARENT, effect_names
from kinectviz.show.loop import ShowLoop
from kinectviz.show.show import Show
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.recording_index import MAX_LOADERS
from kinectviz.sources.retiming import retimed
from kinectviz.util.progress import Progress, with_progress

_FRAMING_SETS = 330
"""How far into a take its first body is looked for."""
_RUN_UP_SETS = 330
"""A run-up of this many sets outlasts the longest-lived particle of the built-in effects."""
_CHARACTER_RUN_UP_SETS = 30
"""After this many sets, a character has settled on its player's size."""
_LEAST_DRAWING_RATE = 20
"""With fewer pictures a second, effects would lose the path that hands took between them."""


class RenderJob:
    """Renders the pictures of one `kinectviz render` command, by giving every frame set in turn to a `ShowLoop`.

    With `alpha`, the pictures keep their transparency. Close the job after use, which leaves `pipeline` open.
    """

    def __init__(self, pipeline: Pipeline, values: Mapping[str, Any], alpha: bool) -> None:
        self._alpha = alpha
        self._run_up = _run_up(values)
        with ExitStack() as parts:
            show = parts.enter_context(closing(Show(pipeline.lend(), values, is_real_time=False)))
            parts.callback(release_headless, ctx := headless_context())
            parts.callback((gpu := Gpu(ctx)).release)
            gpu.has_idle_cores = False  # they decode and encode
            self._readback = parts.enter_context(closing(Readback(gpu)))
            show.attach(gpu)
            self._loop = parts.enter_context(closing(ShowLoop(show)))
            self._parts = parts.pop_all()
        self._pipeline = show.pipeline
        show.mixer.cue_sheet.warn_of_real_time("`render`")
        has_sounds = any(trigger.sound for trigger in show.mixer.cue_sheet.board.table.values())
        self.sounds: list[tuple[float, Path]] | None = [] if has_sounds else None
        """The (seconds into the source, file) of each sound that triggers play, added as `pictures` yields the
        picture in which it starts. It is None if no trigger plays one.
        """

    def close(self) -> None:
        self._parts.close()

    def still(self, start: float, frame: int) -> U8Array:
        """Renders and returns one image, of the frame set that comes `frame` frame sets after the time `start`, in
        seconds. It is RGBA if the job keeps transparency, and otherwise RGB.
        """
        for frames in with_progress(self._leading_to(start, frame), "Rendering"):
            self._loop.step_to(frames)
        finishing = self._loop.show.compositor.finishing
        return finishing.read_with_alpha() if self._alpha else finishing.read()

    def pictures(self, start: float, seconds: float | None, rate: Fraction | None) -> Iterator[tuple[int, U8Array]]:
        """Yields (time in nanoseconds, rendered RGBA image) for `seconds` of the source, from `start` on.

        There are `rate` images a second, or one for each frame set if `rate` is None. Unless the job keeps
        transparency, the fourth channel means nothing. Each image is read back while the next are drawn.
        """
        requests = self._requested(start, seconds, rate)
        waiting = deque(islice(requests, PICTURES_BEHIND))
        while waiting:
            waiting.extend(islice(requests, 1))
            time_ns, sounds = waiting.popleft()
            if self.sounds is not None:
                self.sounds += sounds
            yield time_ns, self._readback.take()

    def _requested(
        self, start: float, seconds: float | None, rate: Fraction | None
    ) -> Iterator[tuple[int, list[tuple[float, Path]]]]:
        """Draws each image of `pictures` and starts reading it back. It then yields (the image's time in
        nanoseconds, the sounds that triggers have played since the last image).
        """
        show = self._loop.show
        pipeline = self._pipeline
        every = 1
        sets = self._after_run_up(start, seconds)
        total = pipeline.count_sets(start, seconds)
        if rate is not None:
            every = math.ceil(_LEAST_DRAWING_RATE / rate) if self._run_up else 1
            sets = retimed(sets, rate * every, pipeline.period_ns)
            total = total and round(total * pipeline.period_ns / SECOND * rate * every)
        for number, frames in enumerate(with_progress(sets, "Rendering", total)):
            self._loop.step_to(frames)
            if number % every == 0:
                finishing = show.compositor.finishing
                canvas = finishing.straightened() if self._alpha else finishing.picture()
                self._readback.request(canvas, is_bottom_first=not self._alpha)
                sounds = show.outlets.sounds.copy()
                show.outlets.sounds.clear()
                yield frames.time_ns, sounds

    def _leading_to(self, start: float, frame: int) -> Iterator[FrameSet]:
        """Returns the frame sets to draw for a still image: the earlier ones that it depends on, and then its own.

        Its own comes `frame` frame sets after the time `start`, in seconds.
        """
        if not self._pipeline.has_random_access:
            return islice(self._pipeline.sets(start), frame + 1)
        number = self._pipeline.stored().span(start).start + frame
        self._pipeline.set_at(number)  # a damaged frame is an error here, where a loop would skip it
        return self._with_run_up(range(number, number + 1))

    def _with_run_up(self, numbers: range) -> Iterator[FrameSet]:
        first = max(0, numbers.start - self._run_up)
        sets = self._pipeline.numbered_sets(range(first, numbers.stop), MAX_LOADERS)
        return chain(self._framing_sets(first), sets)

    def _framing_sets(self, before: int) -> Iterator[FrameSet]:
        """Yields the recording's first frame set and its first with a body, if their numbers are below `before`.

        The rendered picture gets its depth range and its floor from these two.
        """
        index, earlier = self._pipeline.stored(), range(min(before, _FRAMING_SETS))
        with_bodies = islice((number for number in earlier if index.bodies_only(number).bodies), 1)
        for number in sorted({*earlier[:1], *with_bodies}):
            try:
                yield self._pipeline.set_at(number)
            except KinectVizError as error:
                index.warn(error)

    def _after_run_up(self, start: float, seconds: float | None) -> Iterator[FrameSet]:
        """Draws the earlier frame sets that the image at `start` depends on, and returns the frame sets from
        `start` on.
        """
        if not self._pipeline.has_random_access:
            return self._pipeline.sets(start, seconds)
        numbers = self._pipeline.stored().span(start, seconds)
        sets = self._with_run_up(numbers)
        with Progress("Running up", min(self._run_up, numbers.start) or None) as progress:
            for frames in sets:
                if frames.index >= numbers.start:
                    return chain([frames], sets)
                self._loop.step_to(frames)
                progress.advance()
        return sets


def render_video(
    pipeline: Pipeline,
    values: Mapping[str, Any],
    output: Path,
    start: float,
    seconds: float | None,
    rate: Fraction | None = None,
) -> None:
    """Renders `seconds` of a source, from `start` on, to an .mp4 or a .mov with the sound that `values` name.

    There are `rate` pictures a second, or by default as many as the source has.
    """
    from kinectviz.formats.video.writer import usual_rate, write_video

    own_rate = SECOND / pipeline.period_ns
    if rate is None and output.suffix.lower() == ".mov":  # an editor wants a steady rate that it knows
        rate = usual_rate(own_rate)
        rate = rate if rate.denominator == 1001 or own_rate < 1 else Fraction(round(rate))
    alpha, cues = has_alpha(values, output), CueOptions.of(values)
    with closing(RenderJob(pipeline, values, alpha)) as job:
        skipped = pipeline.seconds_skipped(start)
        write_video(
            output,
            job.pictures(start, seconds, rate),
            RenderSettings.of(values).size,
            rate or own_rate,
            alpha=alpha,
            sound=None if cues.audio is None else Path(cues.audio),
            sound_start=skipped,
            sound_offset=cues.audio_offset,
            played=job.sounds,
            try_hardware=True,
        )


def has_alpha(values: Mapping[str, Any], output: Path) -> bool:
    """Returns whether a render with these settings keeps its transparency in this kind of file."""
    return RenderSettings.of(values).background == TRANSPARENT and output.suffix.lower() != ".mp4"


def _run_up(values: Mapping[str, Any]) -> int:
    """Returns how many earlier frame sets must be drawn before an image, to bring effects and scenes up to date."""
    settings = RenderSettings.of(values)
    if values.get("scenes") or values.get("triggers") or values.get("script"):
        return sys.maxsize
    if effect_names(settings.effect) or settings.smooth_time or settings.orbit or values.get("follow"):
        return _RUN_UP_SETS
    if values.get("animate", {}).keys() & {"smooth_time", "orbit"}:
        return _RUN_UP_SETS
    return _CHARACTER_RUN_UP_SETS if settings.character else 0
