"""Runs the commands of triggers for a `Renderer`, which has a picture but no show around it."""

from collections.abc import Callable
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.trigger_changes import setting_commands

_NEEDING_A_SHOW = {
    "play-sound": "play its sound",
    "send-message": "send its OSC message",
    "save-photo": "save its photo",
    "save-clip": "save its clip",
}


class PictureCommands:
    """Runs those of a trigger's commands that change only the picture: scenes, settings and counters."""

    def __init__(self, mixer: SceneMixer) -> None:
        board = mixer.cue_sheet.board
        self._actions: dict[str, Callable[..., object]] = {
            "scene": mixer.choose_scene,
            "next-scene": lambda: mixer.choose_scene(mixer.scenes.next_name()),
            **setting_commands(mixer.stack),
            "count": board.add,
            "reset-count": board.reset,
        }

    def run(self, name: str, *arguments: Any) -> None:
        """Runs the named command, or raises KinectVizError if it needs a running show."""
        if name in _NEEDING_A_SHOW:
            raise KinectVizError(f"cannot {_NEEDING_A_SHOW[name]} in a Renderer. Use `kinectviz.view` for that.")
        self._actions[name](*arguments)
