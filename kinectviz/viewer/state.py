"""What the window adds to a show, and the commands that change it."""

from collections.abc import Mapping
from typing import Any

from kinectviz.model.errors import reported
from kinectviz.settings.source import SourceOptions
from kinectviz.show.connections import Connections
from kinectviz.show.marking import notebook_of
from kinectviz.show.saving import save_picture
from kinectviz.viewer.annotating import annotated
from kinectviz.viewer.asking import Questions
from kinectviz.viewer.control_window import ControlWindow
from kinectviz.viewer.notices import Notices
from kinectviz.viewer.placement import PlacedMeasuring
from kinectviz.viewer.pointer import Pointer
from kinectviz.viewer.review import Review
from kinectviz.viewer.window import Window


class ViewerState:
    def __init__(self, patchbay: Connections, window: Window, notices: Notices) -> None:
        self.patchbay, self.window, self.notices = patchbay, window, notices
        self.show = show = patchbay.show
        self.is_kiosk = show.patch_options.kiosk
        self.desk: ControlWindow | None = None
        self.measuring = PlacedMeasuring(show.compositor)
        self.review = Review(show)
        self.pointer = Pointer(show, self.measuring)
        self.shows_keys = self.shows_test_grid = False
        self.frame_seconds = 0.0
        """How long a picture has lately taken to draw."""
        self.drafts: dict[str, str] = {}
        """What has been typed into the panel's fields, by their titles."""
        self.next_source = SourceOptions()
        """For the source that the panel opens next."""
        self._in_force = self._window_options() | {"panel_window": False}
        window.may_be_closed = not self.is_kiosk
        self._show_panel(show.options.panel and not window.fullscreen)
        self.commands = patchbay.commands
        self.questions = Questions(lambda: patchbay.file.untrusted)
        for name in ("open", "load-settings"):
            self.commands.actions[name] = self.questions.asking(self.commands.actions[name])
        self.commands.actions |= {
            "arrange-layers": show.effects.rearrange,
            "ruler": self.measuring.toggle_ruler,
            "joint-names": self.measuring.toggle_names,
            "joint-angles": self.measuring.toggle_angles,
            "curves": self.review.toggle_curves,
            "add-marker": lambda: notebook_of(show).mark(self.drafts.get("Label", "")),
            "add-stretch": lambda: notebook_of(show).stretch(self.drafts.get("Label", "")),
            "save-picture": lambda: save_picture(show, lambda each: annotated(each, self.measuring, self.review)),
            "panel": self._toggle_panel,
            "fullscreen": self._toggle_fullscreen,
            "test-grid": self._toggle_test_grid,
            "keys": self._toggle_keys,
            "back-out": self._back_out,
            "quit": self.quit,
        }

    @property
    def panel_window(self) -> Window:
        return self.window if self.desk is None else self.desk.window

    def change(self, values: Mapping[str, Any]) -> None:
        """Changes these settings through the show's commands, as keys and OSC do. None restores the default.

        This is the only way in which the viewer changes a setting. A refusal is shown as a warning.
        """
        with reported():
            for name, value in values.items():
                self.commands.run("try", name, value)

    def change_next_source(self, values: Mapping[str, Any]) -> None:
        """Edits the options for the source that the panel opens next. They are a draft, and not the show's."""
        merged = {**self.next_source.given(), **values}
        with reported():
            self.next_source = SourceOptions(**{name: each for name, each in merged.items() if each is not None})

    def quit(self) -> None:
        self.window.is_closing = True

    def follow_options(self) -> bool:
        """Brings the windows in line with options that have changed, and says whether any had."""
        window = self.window
        if self.desk is not None and self.desk.window.is_closing:
            self.change({"panel_window": False})
        setters: dict[str, Any] = {
            "size": window.resize,
            "vsync": window.set_vsync,
            "screen": window.move_to,
            "fullscreen": self._set_fullscreen,
            "panel": self._show_panel,
            "panel_window": self._set_desk,
        }
        before, self._in_force = self._in_force, self._window_options()
        for name, value in self._in_force.items():
            if value != before[name]:
                with reported():
                    setters[name](value)
        return before != self._in_force

    def close(self) -> None:
        if self.desk is not None:
            self.desk.close()

    def _window_options(self) -> dict[str, Any]:
        names = ("vsync", "screen", "fullscreen", "panel", "panel_window")
        return {"size": self.show.settings.size} | {name: getattr(self.show.options, name) for name in names}

    def _set_desk(self, is_apart: bool) -> None:
        self.close()
        self.desk = None
        if is_apart and not self.is_kiosk:
            self.desk = ControlWindow(self.window, self.show.compositor.gpu, self.show.options.screen)
        self._show_panel(self.desk is not None or not self.window.fullscreen)

    def _show_panel(self, visible: bool) -> None:
        self.shows_panel = visible and not self.is_kiosk
        self.window.show_cursor(not self.window.fullscreen or (self.shows_panel and self.desk is None))

    def _toggle_panel(self) -> None:
        self._show_panel(not self.shows_panel)

    def _set_fullscreen(self, fullscreen: bool) -> None:
        self.window.fullscreen = fullscreen
        self._show_panel(self.desk is not None or not fullscreen)

    def _toggle_fullscreen(self) -> None:
        self.change({"fullscreen": not self.window.fullscreen})
        self.follow_options()

    def _toggle_test_grid(self) -> None:
        self.shows_test_grid = not self.shows_test_grid

    def _toggle_keys(self) -> None:
        self.shows_keys = not self.shows_keys

    def _back_out(self) -> None:
        if self.shows_keys:
            self._toggle_keys()
        elif self.questions.current is not None:
            self.questions.answer(False)
        elif self.show.opening is not None:
            self.show.open(None)
        elif self.measuring.ruler_is_out:
            self.measuring.toggle_ruler()
        elif self.shows_test_grid:
            self._toggle_test_grid()
        elif self.window.fullscreen:
            self._toggle_fullscreen()
        else:
            self.quit()
