"""The effect that the demo brings along when none is chosen, and takes away again."""

from collections.abc import Collection
from typing import Any

from kinectviz.settings.drawing import DEMO_LOOK, RenderSettings


class DemoLook:
    def __init__(self, settings: RenderSettings) -> None:
        self._settings = settings
        self._lent: dict[str, Any] = {}

    def lend(self) -> None:
        settings = self._settings
        if not (settings.is_given("effect") or settings.is_given("look")):
            self._lent = {name: value for name, value in DEMO_LOOK.items() if not settings.is_given(name)}
            settings.update(self._lent)

    def leave(self, names: Collection[str]) -> None:
        """These are the user's own from now on."""
        self._lent = {name: value for name, value in self._lent.items() if name not in names}

    def take_back(self) -> None:
        """What has been changed since stays."""
        lent, self._lent = self._lent, {}
        for name, value in lent.items():
            if getattr(self._settings, name) == value:
                self._settings.forget(name)
                if name == "effect":
                    self._settings.forget("param")
