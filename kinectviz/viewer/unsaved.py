"""Keeps an operator's unsaved changes from being lost when the window closes or another settings file is opened."""

from collections.abc import Callable
from functools import partial

from kinectviz.settings.files import is_settings_file
from kinectviz.show.commands import Commands
from kinectviz.show.settings_file import save_unsaved_copy
from kinectviz.show.show import Show


class UnsavedQuestion:
    """Holds back an action that would lose unsaved changes, until the user says whether to save them.

    Where nobody can be asked, the changes are saved in a copy and the action goes ahead.
    """

    def __init__(self, show: Show, commands: Commands) -> None:
        self.may_ask = False
        """Whether there is a panel to ask in."""
        self.waiting: Callable[[], object] | None = None
        """The action that waits for the answer."""
        self._show = show
        self._commands = commands
        for name in ("open", "load-settings"):
            commands.actions[name] = partial(self._open, commands.actions[name])

    def before(self, action: Callable[[], object]) -> None:
        """Calls `action` now if nothing would be lost by that, and otherwise once the user has answered."""
        history = self._show.history
        if history.has_unsaved_changes and self.may_ask and history.is_attended:
            self.waiting = action
        else:
            save_unsaved_copy(self._show)
            action()

    def answer(self, saves: bool) -> None:
        """Carries out the waiting action, after saving if `saves`. If saving fails, the question stays."""
        if saves:
            self._commands.run("save-settings")
        action, self.waiting = self.waiting, None
        if action is not None:
            action()

    def cancel(self) -> None:
        """Drops the waiting action."""
        self.waiting = None

    def _open(self, command: Callable[..., object], name: object, *more: object) -> None:
        if is_settings_file(name):
            self.before(partial(command, name, *more))
        else:  # another source, an effect or a character leaves the settings in place
            command(name, *more)
