"""`kinectviz.Renderer`: draws frame sets, and plays a settings file's scenes as `kinectviz render` does."""

import logging
import os
from functools import partial
from typing import Any

import moderngl

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.render import renderer
from kinectviz.render.gl.gpu import Size
from kinectviz.settings.cues import CueOptions, is_sound_file
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.offline import OfflinePlayer

log = logging.getLogger(__name__)


class Renderer(renderer.Renderer):
    """Draws frame sets. Its arguments are the drawing options, as in `view="depth"`, and win over a `config` file.

    That file's scenes lie over both. They, their fades and what follows go by the time of the sets that are drawn.

    Without `ctx` it makes a context of its own, which needs no display, and which each call leaves current.

    In a caller's context, `draw` puts back the framebuffer that was in use. It leaves blending, depth test, culling
    and program point size off, the depth function "<", the blend equation "add", and the blend function changed.
    The bound program, vertex array, texture and image units, storage blocks, and uniform blocks 34 and 35 are not
    restored.
    """

    def __init__(
        self, *, ctx: moderngl.Context | None = None, config: str | os.PathLike[str] | None = None, **settings: Any
    ) -> None:
        values = gather(config, settings, RenderSettings, CueOptions)
        if (audio := CueOptions.of(values).audio) is not None and not is_sound_file(audio):
            log.warning("A Renderer cannot listen to '%s', so there is no sound. Give audio=FILE.", audio)
            del values["audio"]
        self._player: OfflinePlayer | None = None
        self._first_ns: int | None = None
        super().__init__(ctx=ctx, **RenderSettings.of(values).given())
        try:
            if any(values.get(name) for name in ("scenes", "scene", "follow", "audio")):
                self._player = OfflinePlayer(self, TrackingOptions(), values)
        except BaseException:
            self.close()
            raise

    @property
    def settings(self) -> RenderSettings:
        """The settings in force, with the scene's. Assign to its attributes; the next `draw` uses them."""
        return self._settings if self._player is None else self._player.director.settings

    @property
    def scene(self) -> str | None:
        """The name of the scene that is on, if the file has scenes. Assign a name to fade to that one."""
        return None if self._player is None else self._player.director.scenes.current

    @scene.setter
    def scene(self, name: str) -> None:
        if self._player is None:
            raise KinectVizError(f"There is no scene '{name}'. Give a config file with a table [scenes.{name}].")
        with self._drawing():
            self._player.director.go(str(name))

    def close(self) -> None:
        if self._player is not None:
            self._player.close()
        super().close()

    def _compose(self, frames: FrameSet, time_ns: int, target_size: Size | None) -> None:
        compose = partial(super()._compose, frames, time_ns, target_size)
        if self._player is None:
            compose()
            return
        self._first_ns = time_ns if self._first_ns is None else min(self._first_ns, time_ns)
        self._player.draw(frames, (time_ns - self._first_ns) / SECOND, compose)
