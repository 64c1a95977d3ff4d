"""Asks the user whether to trust a settings file, and after a yes repeats the action that needed the trust."""

import logging
import math
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.files import is_settings_file, read_config
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.trust import UntrustedError, set_trust

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class Asker:
    """Asks the user whether to trust a settings file while the viewer is starting.

    The question gets a window of its own, before the viewer's, because the answer may decide which source is
    opened.
    """

    def __init__(
        self, source: object, config: str | PathLike[str] | None, flags: Mapping[str, Any], seconds: float | None
    ) -> None:
        self._source = source
        self._config = config
        self._flags = flags
        self._seconds = seconds

    def intended(self) -> ShowOptions:
        """Returns options that hold only the `window` and `kiosk` settings, read from the settings file and the
        command line.

        They are read even if the file is not trusted, because they decide whether the user can be asked.
        """
        values: dict[str, Any] = {}
        for path in filter(None, (self._source if is_settings_file(self._source) else None, self._config)):
            values |= read_config(Path(str(path)))
        values |= {name: value for name, value in self._flags.items() if value is not None}
        return ShowOptions(**{name: values[name] for name in ("window", "kiosk") if name in values})

    def run(self, action: Callable[[], _Result]) -> _Result:
        """Calls `action` and returns its result, asking the user to trust a settings file if the action needs that.

        The user is asked when the action raises `UntrustedError`. After a yes the file is trusted and the action
        runs again. Otherwise the error is raised.
        """
        while True:
            try:
                return action()
            except UntrustedError as question:
                if not self._ask(question):
                    raise
                set_trust(question.path, question.requests)  # what was shown, whatever the file holds by now

    def _ask(self, question: UntrustedError) -> bool:
        """Returns whether the user said yes. Where nobody can be asked, as in a kiosk, the answer is no."""
        options = self.intended()
        if options.kiosk or not options.window or not find_spec("slimgui"):
            return False
        from kinectviz.viewer.gui.trust_question import ask_in_a_window

        try:
            return ask_in_a_window(question, math.inf if self._seconds is None else self._seconds)
        except KinectVizError as error:  # the refusal names the command, which needs no window
            log.debug("No window could ask for trust: %s", error)
            return False


class TrustQuestions:
    """Holds the pending question of whether to trust a settings file, for a running viewer to show.

    A question arises when a file is dropped or loaded, or when the settings file in use is edited.
    """

    def __init__(self, of_edit: Callable[[], UntrustedError | None]) -> None:
        """Starts with no question waiting.

        `of_edit` is a function that returns an `UntrustedError` if an edit to the settings file in use needs the
        user's trust, and otherwise None.
        """
        self._of_edit = of_edit
        self._of_command: tuple[UntrustedError, Callable[[], object]] | None = None
        self._answered: UntrustedError | None = None

    @property
    def current(self) -> UntrustedError | None:
        """The error that describes the settings file which the user is being asked to trust, or None if no question
        is waiting.
        """
        question = self._of_command[0] if self._of_command else self._of_edit()
        return None if question is self._answered else question

    def asking(self, command: Callable[..., object]) -> Callable[..., None]:
        """Returns a wrapper of `command`. If the command raises `UntrustedError`, the wrapper saves the error as
        the question to show the user, so that a yes can run the command again, and then re-raises it.
        """

        def run(*arguments: object) -> None:
            try:
                command(*arguments)
            except UntrustedError as question:
                self._of_command = question, lambda: run(*arguments)
                raise

        return run

    def answer(self, is_yes: bool) -> None:
        """Closes the current question. A yes trusts the file, and runs the command that was refused again."""
        question = self.current
        waiting, self._of_command = self._of_command, None
        if waiting is None:
            self._answered = question
        if is_yes and question is not None:
            set_trust(question.path, question.requests)
            if waiting is not None:
                _, run_again = waiting
                run_again()
