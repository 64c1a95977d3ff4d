"""Provides `kinectviz.Renderer`, which draws frame sets in a GL context of its own or in the caller's."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import TracebackType
from typing import Self, Unpack

import moderngl

from kinectviz.model.arguments import RendererArguments
from kinectviz.model.arrays import U8Array, check_type
from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.user_arrays import stamp_of
from kinectviz.model.wording import remembering_origins
from kinectviz.render.camera import Camera
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu, Size
from kinectviz.render.passes.post_process import PostProcess
from kinectviz.settings.conditions import BEAT
from kinectviz.settings.cues import CueOptions, is_sound_file
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather
from kinectviz.show.inputs.sound import SoundFile
from kinectviz.show.moments import Moment
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.triggers.picture_commands import PictureCommands

log = logging.getLogger(__name__)


class Renderer:
    """Draws frame sets. Its arguments are the drawing options, as in `view="depth"`, and win over a `config` file.

    The file's scenes lie over both. Scenes, triggers, fades and `follow` rules go by the time of the sets that are
    drawn. A trigger plays no sound, sends nothing and saves nothing here.

    Without `ctx` it makes a context of its own, which needs no display, and which each call leaves current.

    In a caller's context, `draw` puts back the framebuffer that was in use. It leaves blending, depth test, culling
    and program point size off, the depth function "<", the blend equation "add", and the blend function changed.
    The bound program, vertex array, texture and image units, storage blocks, and uniform blocks 34 and 35 are not
    restored.
    """

    @remembering_origins()
    def __init__(
        self,
        *,
        ctx: moderngl.Context | None = None,
        config: str | os.PathLike[str] | None = None,
        **settings: Unpack[RendererArguments],
    ) -> None:
        values = gather(config, settings, RenderSettings, CueOptions)
        if (audio := CueOptions.of(values).audio) is not None and not is_sound_file(audio):
            log.warning("A Renderer cannot listen to '%s', so there is no sound. Give audio=FILE.", audio)
            del values["audio"]
        if values.pop("script", None) is not None:
            log.warning("A Renderer runs no script. Make the script's changes in your own loop.")
        check_type(ctx, moderngl.Context | None, "ctx", "a moderngl.Context, as from moderngl.create_context()")
        self._first_ns: int | None = None
        self._last_frames: FrameSet | None = None
        self._mixer = SceneMixer(values, self._source_streams)
        self._commands = PictureCommands(self._mixer)
        self._mixer.cue_sheet.warn_of_real_time("a Renderer")
        self._sound: SoundFile | None = None
        self._gpu: Gpu | None = None
        self._owns_context = ctx is None
        self._ctx = ctx or headless_context()
        self._closed = False
        try:
            self._gpu = Gpu(self.ctx)
            self._mixer.attach(self._gpu)
            self._compositor = self._mixer.compositor
            cues = self._mixer.stack.cues
            if cues.audio is not None:
                self._sound = SoundFile(cues.audio, cues.audio_gain)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.close()

    def __repr__(self) -> str:
        width, height = self.settings.size
        return f"<Renderer {width}x{height}{', closed' if self._closed else ''}>"

    @property
    def settings(self) -> RenderSettings:
        """The drawing settings in force, including the current scene's overrides.

        Assign to its attributes to change them for the next `draw`.
        """
        return self._mixer.stack.settings

    @property
    def scene(self) -> str | None:
        """The name of the current scene (a named group of settings in the config file), or None if there are no
        scenes.

        Assign a name to fade to that scene.
        """
        return self._mixer.scenes.current

    @scene.setter
    def scene(self, name: str) -> None:
        if not self._mixer.scenes.table:
            raise KinectVizError(f"There is no scene '{name}'. Give a config file with a table [scenes.{name}].")
        with self._drawing():
            self._mixer.choose_scene(str(name))

    @property
    def camera(self) -> Camera:
        """The virtual camera that the cloud view is seen from."""
        return self._compositor.camera

    @property
    def ctx(self) -> moderngl.Context:
        """The GL context that the renderer draws in. If the context has no window, reading this also makes it
        current.
        """
        if self._closed:
            raise KinectVizError("This renderer is closed. Use it inside its `with` block.")
        if self._ctx.screen is None:
            self._ctx.__enter__()  # no window makes such a context current for us
        return self._ctx

    @property
    def texture(self) -> moderngl.Texture:
        """The last picture: premultiplied RGBA, bottom row first. It is a new object after the size changes."""
        with self._drawing() as post_process:
            return post_process.picture().texture

    def draw(
        self, frames: FrameSet, *, time: float | None = None, target: moderngl.Framebuffer | None = None
    ) -> None:
        """Draws one frame set.

        Effects advance in fixed steps to `frames.time`, or to `time`. Going back in time starts them afresh.
        With a `target`, the picture also fills that framebuffer's viewport, and takes its size unless one was set.
        """
        check_type(frames, FrameSet, "frames", "one FrameSet, from a source or FrameSet.from_arrays")
        check_type(target, moderngl.Framebuffer | None, "target", "a moderngl.Framebuffer, such as ctx.screen")
        if target is not None and _is_released(target):
            raise KinectVizError("target has been released. Give a framebuffer that has not.")
        time_ns = frames.time_ns if time is None else stamp_of(time)
        with self._drawing() as post_process:
            self._advance(frames, time_ns)
            self._mixer.draw(lambda: self._compositor.draw(frames, time_ns, self._size_for(target)))
            self._mixer.draw_prompts()
            picture = post_process.picture()
            if target is not None:
                target.use()
                post_process.copy(picture)

    def read(self, *, alpha: bool = False) -> U8Array:
        """Returns the last rendered picture as an RGB array of (height, width, 3), top row first. A transparent
        picture is returned as it looks over black. With `alpha` there are four channels, and the colors are not
        multiplied by the alpha, as in a PNG.
        """
        with self._drawing() as post_process:
            return post_process.read_with_alpha() if alpha else post_process.read()

    def close(self) -> None:
        """Frees everything that the renderer made, and its context if that is its own."""
        if self._closed:
            return
        ctx = self.ctx
        self._closed = True
        if self._sound is not None:
            self._sound.close()
        if self._gpu is not None:
            self._gpu.release()
        if self._owns_context:
            release_headless(ctx)

    def _source_streams(self) -> Collection[Stream]:
        """Returns the streams seen so far, so that a view with nothing to show can be swapped for another.

        Without scenes, `follow` rules or sound, it returns none, and the view is never swapped.
        """
        cues = self._mixer.stack.cues
        if self._last_frames is None or not (self._mixer.scenes.table or cues.follow or cues.audio):
            return ()
        return self._compositor.framing.streams | set(self._last_frames.parts)

    def _advance(self, frames: FrameSet, time_ns: int) -> None:
        """Advances scenes, fades and sound to this frame set. If it is drawn twice in a row, its events count only
        once.
        """
        self._first_ns = time_ns if self._first_ns is None else min(self._first_ns, time_ns)
        seconds = (time_ns - self._first_ns) / SECOND
        events = () if frames is self._last_frames else frames.events
        self._last_frames = frames
        if self._sound is not None:
            self._mixer.hear(self._sound.at(seconds - self._mixer.stack.cues.audio_offset))
            if self._sound.take_beat():
                self._mixer.cue_sheet.signal(BEAT)
        self._mixer.cue_sheet.ask_for_fingers(frames)
        moment = replace(Moment.of(frames, seconds), events=events)
        self._mixer.advance(frames, [moment], seconds, self._commands.run)

    def _size_for(self, target: moderngl.Framebuffer | None) -> Size:
        if target is None or self.settings.is_given("size"):
            return self.settings.size
        return max(target.viewport[2], 16), max(target.viewport[3], 16)

    @contextmanager
    def _drawing(self) -> Iterator[PostProcess]:
        """Sets the depth function and blend equation for drawing, and yields the post-processor that holds the
        rendered image.

        Afterward it turns off blending, depth test, culling and program point size, and rebinds the caller's
        framebuffer.
        """
        ctx = self.ctx
        in_use = ctx.fbo
        ctx.depth_func = "<"
        ctx.blend_equation = moderngl.FUNC_ADD, moderngl.FUNC_ADD
        try:
            yield self._compositor.finishing
        finally:
            ctx.enable_only(moderngl.NOTHING)
            if in_use is not None and not _is_released(in_use):
                in_use.use()


def _is_released(framebuffer: moderngl.Framebuffer) -> bool:
    return isinstance(framebuffer.mglo, moderngl.InvalidObject)
