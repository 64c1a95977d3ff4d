"""Plays a piece for `render` and `Renderer`: scenes, fades and following go by the take's time, so runs repeat."""

from collections.abc import Callable, Mapping
from typing import Any

from kinectviz.model.frame_set import FrameSet
from kinectviz.render.renderer import Renderer
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.show.inputs.sound import SoundFile
from kinectviz.show.scene_mixer import SceneMixer


class OfflinePlayer:
    def __init__(self, renderer: Renderer, tracking: TrackingOptions, values: Mapping[str, Any]) -> None:
        """It sets the renderer's settings from `values`, so that may be made with none but its size."""
        self._renderer, self._director = renderer, SceneMixer(RenderSettings.of(values), tracking, values)
        self._director.attach(renderer._compositor)
        self._heard: FrameSet | None = None
        cues = self._director.cues
        self._sound = None if cues.audio is None else SoundFile(cues.audio, cues.audio_gain)

    @property
    def director(self) -> SceneMixer:
        return self._director

    def draw(self, frames: FrameSet, seconds: float, draw: Callable[[], object] | None = None) -> None:
        """Moves the piece on, and has the renderer draw, or else calls `draw`.

        `seconds` count from the source's first set, as the sound does.
        """
        if self._sound is not None:
            self._director.sound = self._sound.at(seconds)
        self._director.advance(
            frames, len(frames.players), frames.events if frames is not self._heard else (), seconds
        )
        self._heard = frames
        self._director.draw(draw or (lambda: self._renderer.draw(frames)))

    def close(self) -> None:
        if self._sound is not None:
            self._sound.close()
