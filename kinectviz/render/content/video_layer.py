"""A video layer shows a looping video file."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.render.content.clip import Clip
from kinectviz.render.content.content_layer import (
    ContentLayer,
    Extent,
    box_extent,
    box_parameters,
    check_exists,
    first_pane,
    overlap,
    placed,
)
from kinectviz.render.effects.effect_context import EffectContext
from kinectviz.render.effects.layer import LayerHost, Values
from kinectviz.render.effects.parameters import Parameter, stacking_parameters
from kinectviz.render.effects.watched_file import SAVING_SECONDS, StillReadingError, WatchedFile
from kinectviz.render.gl.gpu import Size, switched_on
from kinectviz.render.gl.program import Inputs
from kinectviz.render.gl.textures import Canvas
from kinectviz.render.gl.uploads import Upload
from kinectviz.render.sensor_images import ColorPlanes
from kinectviz.util.save_marks import SaveMark, save_mark

_TAP_COUNTS = (1, 2, 4, 8)
_PIXELS_FOR_A_TAP = 1.5
"""How many of a video's pixels across one bilinear sample can stand for, without detail flickering."""
_openers = ThreadPoolExecutor(thread_name_prefix="open-clip")


class VideoLayer(ContentLayer):
    """Shows a video by the source's time. Its planes go to the GPU as they were decoded, and become RGB there."""

    def __init__(self, host: LayerHost, name: str, source: str, use_compute: bool) -> None:
        super().__init__(host, name, source, use_compute)
        check_exists(source)
        self._has_opened = False
        self._opening: tuple[SaveMark, Future[Clip]] | None = None
        """The version of the file that another thread is opening, and that thread's job."""
        # A video takes long to save and to index, so a live show lets the saving finish first.
        settling_seconds = SAVING_SECONDS if host.is_interactive else 0.0
        self._file: WatchedFile[Clip | None]
        if self._must_not_wait:
            self._file = WatchedFile(Path(source), lambda _: None, settling_seconds)
            self._file.read_later_with(self._open)
        else:
            self._file = WatchedFile(Path(source), self._open, settling_seconds)
        self._planes = ColorPlanes(host.gpu)
        self._alpha = Upload(host.gpu, smooth=True)
        self._inputs: Inputs = {}
        self._defines: tuple[str, ...] = ()

    @classmethod
    def declared(cls, source: str) -> dict[str, Parameter]:
        check_exists(source)
        return {**box_parameters(1.0, "cover"), **stacking_parameters()}

    @property
    def is_running(self) -> bool:
        """Whether the video has opened. In a live show, that comes a moment after it is chosen."""
        return self._file.contents is not None

    @property
    def is_stale(self) -> bool:
        return self._file.is_current and (clip := self._file.contents) is not None and clip.has_newer_frame

    @property
    def error(self) -> KinectVizError | None:
        return self._file.error

    def reload_if_saved(self) -> bool:
        old = self._file.contents
        has_changed = self._file.reload_if_saved()
        if old is not None and self._file.contents is not old:
            old.release()
        return has_changed

    def render(self, effect_context: EffectContext, values: Values) -> None:
        clip = self._file.contents
        assert clip is not None
        if self._file.is_current:  # while a file is being overwritten, its last good frame stays
            clip.seek(self._host.source_ns, wait=not self._host.is_interactive)
        self._inputs, self._defines = self._planes.send(clip.frame.color)
        if clip.frame.alpha is not None:
            self._inputs = {**self._inputs, "alpha_plane": self._alpha.send(clip.frame.alpha)}
        if self._file.is_current:
            clip.decode_ahead(self._planes.offer)

    def extent(self, within: Size) -> Extent | None:
        return box_extent(self._inputs["color_size"], self.values, within) if self._inputs else None

    def paint(
        self, effect_context: EffectContext, values: Values, target: Canvas, blend: str, opacity: float
    ) -> None:
        width, height = self._inputs["color_size"]
        content, shown = placed((width, height), values, first_pane(effect_context, target).cell)
        shrinking = max(width / max(content[2], 1), height / max(content[3], 1))
        taps = next((count for count in _TAP_COUNTS if count * _PIXELS_FOR_A_TAP >= shrinking), _TAP_COUNTS[-1])
        defines = (*self._defines, f"TAPS {taps}", *switched_on(HAS_ALPHA="alpha_plane" in self._inputs))
        if min((rect := overlap(content, shown))[2:]) > 0:
            inputs = {**self._inputs, "content_rect": content, "opacity": opacity}
            effect_context.painter.paint(
                "content/video.glsl", target, inputs, defines=defines, rect=rect, blend=blend
            )

    def release(self) -> None:
        super().release()
        self._abandon_opening()
        if self._file.contents is not None:
            self._file.contents.release()  # first, as its thread writes to the planes
        self._planes.release()
        self._alpha.release()

    @property
    def _must_not_wait(self) -> bool:
        """Whether a live picture is running, which opening a video would hold still."""
        return self._host.is_interactive and self._host.has_drawn

    def _open(self, path: Path) -> Clip:
        """Opens the video. One that is cut short is played only if there is no earlier version to keep.

        While a live picture runs, another thread opens it, and this raises StillReadingError until that is done.
        """
        if not self._must_not_wait:
            clip = Clip(path, must_be_whole=self._has_opened)
        else:
            if self._opening is None or self._opening[0] != save_mark(path):
                self._abandon_opening()
                self._opening = save_mark(path), _openers.submit(Clip, path, must_be_whole=self._has_opened)
            if not (job := self._opening[1]).done():
                raise StillReadingError
            self._opening = None
            clip = job.result()
        self._has_opened = True
        return clip

    def _abandon_opening(self) -> None:
        """Lets go of the video that another thread is opening, if there is one."""
        if self._opening is not None:
            self._opening[1].add_done_callback(_release_result)
            self._opening = None


def _release_result(job: Future[Clip]) -> None:
    if job.exception() is None:
        job.result().release()
