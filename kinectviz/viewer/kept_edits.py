"""Keeps the operator's edits to a scene when the show leaves that scene by itself, which would end them."""

from kinectviz.model.errors import reported
from kinectviz.settings.merging import changed_keys
from kinectviz.settings.scenes import Scene
from kinectviz.settings.stack import Values
from kinectviz.show.commands import Commands
from kinectviz.show.history import Step
from kinectviz.show.show import Show


class SceneEditKeeper:
    """Writes the operator's edits into their scene, once the show has moved on to another.

    It does not write them sooner, as they may be meant for a new scene that is about to be saved.
    """

    def __init__(self, show: Show, commands: Commands) -> None:
        self._show = show
        self._commands = commands
        self._edited: tuple[str, Scene, Values] | None = None
        """(The name of the scene that the operator has edited, that scene, the edits) as of the last call."""
        self._last_step: Step | None = None

    def note_edits(self, is_editing: bool) -> None:
        """Notes the current scene's edits, if the operator has made a step. Call it before the show moves on.

        Unless the operator `is_editing` with the panel in view, new edits are part of a performance, and may end.
        """
        show = self._show
        show.history.record()
        step = show.history.done[-1] if show.history.done else None
        if step is self._last_step:
            return
        self._last_step = step
        was_edited, self._edited = self._edited is not None, None
        scenes, edits = show.mixer.scenes, show.mixer.trigger_changes.scene_edits()
        if scenes.current is not None and (is_editing or was_edited) and self._has_changed_any(edits):
            self._edited = scenes.current, scenes.table[scenes.current], edits

    def keep_ended_edits(self) -> None:
        """Writes the noted edits into their scene if they have ended. Call it once the show has moved on."""
        if self._edited is None:
            return
        name, scene, noted = self._edited
        mixer = self._show.mixer
        if name != mixer.scenes.current or not mixer.trigger_changes.scene_edits():
            self._edited = None
            if mixer.scenes.table.get(name) == scene:  # or else the settings file has replaced the scene
                with reported():
                    self._commands.run("keep-scene-edits", name, noted)

    def _has_changed_any(self, edits: Values) -> bool:
        """Returns whether the operator made any of these edits to the current scene, and not a script or OSC."""
        scene = self._show.mixer.scenes.current
        steps = (step for step in self._show.history.done if step.before.scene == step.after.scene == scene)
        for step in steps:
            moved = ["camera"] if step.camera else []
            if not edits.keys().isdisjoint(
                [*moved, *changed_keys(step.before.scene_edits, step.after.scene_edits)]
            ):
                return True
        return False
