"""Keeps the operator's edits to a scene when the playhead leaves that scene, which would otherwise end them."""

from kinectviz.model.errors import reported
from kinectviz.settings.scenes import Scene
from kinectviz.settings.stack import Values
from kinectviz.show.commands import Commands
from kinectviz.show.history import Step
from kinectviz.show.show import Show


class SceneEditKeeper:
    """Writes the operator's edits into their scene, once the take has moved on to another.

    It does not write them sooner, as they may be meant for a new scene that is about to be saved.
    """

    def __init__(self, show: Show, commands: Commands) -> None:
        self._show = show
        self._commands = commands
        self._edited: tuple[str, Scene, Values] | None = None
        """(The name of the scene that the operator has edited, that scene, the edits) as of the last call."""
        self._last_step: Step | None = None

    def update(self) -> None:
        """Notes the current scene's edits, or keeps the noted ones if they have ended without the operator."""
        show = self._show
        show.history.record()
        step = show.history.done[-1] if show.history.done else None
        scenes, edits = show.mixer.scenes, show.mixer.trigger_changes.scene_edits()
        if step is not self._last_step:
            self._last_step = step
            self._edited = None
            if edits and scenes.current is not None:
                self._edited = scenes.current, scenes.table[scenes.current], edits
        elif self._edited is not None:
            name, scene, noted = self._edited
            if name != scenes.current or not edits:
                self._edited = None
                if scenes.table.get(name) == scene:  # or else the settings file has replaced the scene
                    with reported():
                        self._commands.run("keep-scene-edits", name, noted)
