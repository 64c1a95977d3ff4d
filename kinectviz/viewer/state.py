"""The state that the window adds to a show, and the commands that change that state."""

from pathlib import Path
from typing import Any

from kinectviz.model.errors import KinectVizError, reported
from kinectviz.settings.source import SourceOptions
from kinectviz.show.loop import ShowLoop
from kinectviz.show.saving import save_picture
from kinectviz.viewer.asking import TrustQuestions
from kinectviz.viewer.browsing import FileBrowser
from kinectviz.viewer.devices import Devices
from kinectviz.viewer.markup import with_markup
from kinectviz.viewer.measuring import Measuring
from kinectviz.viewer.mouse import Mouse
from kinectviz.viewer.notices import Notices
from kinectviz.viewer.opening import Opener
from kinectviz.viewer.review import Review
from kinectviz.viewer.teaching import Teaching
from kinectviz.viewer.unsaved import UnsavedQuestion
from kinectviz.viewer.window import ControlWindow, Window


class ViewerState:
    """The state that the viewer's main loop and its control panel share.

    It has the `Show` (the source, its settings and the renderer), the windows, the measuring tools and what is
    visible. The constructor adds the window's own commands, such as `ruler` and `quit`, to those of the `Show`.
    """

    def __init__(self, loop: ShowLoop, window: Window, notices: Notices) -> None:
        self.loop = loop
        self.window = window
        self.notices = notices
        self.show = show = loop.show
        self.is_kiosk = show.show_options.kiosk
        self.control_window: ControlWindow | None = None
        self.measuring = Measuring(show.compositor)
        self.review = Review(show)
        self.mouse = Mouse(show, self.measuring)
        self.has_overlay = False
        """Whether the window has a panel at all. A kiosk has none, nor does a machine without slimgui."""
        self.shows_keys = False
        self.shows_test_grid = False
        self.shows_all_handles = False
        """Whether all that can be dragged is shown in the picture, and not only what belongs to the open tab."""
        self.frame_seconds = 0.0
        """A moving average of the time that a picture takes to draw."""
        self.drafts: dict[str, str] = {}
        """The contents of those panel fields that wait for a button, by the fields' titles."""
        self.marker_label = ""
        """The label for the next marker or stretch."""
        self._applied_options = self._window_options() | {"panel_window": False}
        window.may_be_closed = not self.is_kiosk
        self._show_panel(show.options.panel and not window.fullscreen)
        self.commands = loop.commands
        self.opener = Opener(show, self.commands, lambda: self.has_overlay and self.shows_panel)
        self.browser = FileBrowser()
        self.devices = Devices(lambda: self.opener.options)
        self.teaching = Teaching(show, self.commands)
        self.trust = TrustQuestions(lambda: loop.file.untrusted)
        for name in ("open", "load-settings"):
            self.commands.actions[name] = self.trust.asking(self.commands.actions[name])
        self.unsaved = UnsavedQuestion(show, self.commands)
        self.commands.actions |= {
            "ruler": self.measuring.toggle_ruler,
            "joint-names": self.measuring.toggle_names,
            "joint-angles": self.measuring.toggle_angles,
            "curves": self.review.toggle_curves,
            "add-marker": lambda: show.annotations().mark(self.marker_label),
            "add-stretch": lambda: show.annotations().stretch(self.marker_label),
            "save-picture": lambda: save_picture(show, lambda each: with_markup(each, self.measuring, self.review)),
            "browse": self._browse,
            "save-as": self._save_as,
            "panel": self._toggle_panel,
            "fullscreen": self._toggle_fullscreen,
            "test-grid": self._toggle_test_grid,
            "all-handles": self._toggle_all_handles,
            "keys": self._toggle_keys,
            "back-out": self._back_out,
            "quit": self.quit,
        }

    @property
    def panel_window(self) -> Window:
        """The window that has the panel: the control window if one is open, and otherwise the main window."""
        return self.window if self.control_window is None else self.control_window.window

    @property
    def is_waiting(self) -> bool:
        """Whether the panel waits for a folder's contents or a list of devices, and so must go on being redrawn."""
        return self.browser.is_waiting or self.devices.is_searching

    def change(self, name: str, value: Any) -> None:
        """Changes a setting by running the `set` command, as keyboard shortcuts and OSC messages do.

        None restores the default. A value that is refused changes nothing, and the reason is shown as a warning.
        """
        with reported():
            self.commands.run("set", name, value)

    def change_next_source(self, name: str, value: Any) -> None:
        """Changes one option for the next source that the user opens from the panel.

        The source that is playing, and the current settings, are not affected.
        """
        values = {**self.opener.options.given(), name: value}
        with reported():
            self.opener.options = SourceOptions(**{key: each for key, each in values.items() if each is not None})

    def quit(self) -> None:
        """Asks the main window to close, which ends the viewer's loop."""
        self.window.is_closing = True

    def follow_options(self) -> bool:
        """Applies the window settings that have changed since the last call, and returns whether any had."""
        window = self.window
        if self.control_window is not None and self.control_window.window.is_closing:
            self.change("panel_window", False)
        setters: dict[str, Any] = {
            "size": window.resize,
            "vsync": window.set_vsync,
            "screen": window.move_to,
            "fullscreen": self._set_fullscreen,
            "panel": self._show_panel,
            "panel_window": self._set_control_window,
        }
        before, self._applied_options = self._applied_options, self._window_options()
        for name, value in self._applied_options.items():
            if value != before[name]:
                with reported():
                    setters[name](value)
        return before != self._applied_options

    def close(self) -> None:
        if self.control_window is not None:
            self.control_window.close()

    def _browse(self) -> None:
        """Opens the file browser, with the panel and the mouse pointer if those were hidden."""
        if not self.has_overlay:
            raise KinectVizError("There is no file browser without the panel. Drop the file on the window.")
        self._show_panel(True)
        self.browser.ask("Open", self.opener.open, takes_folders=True)

    def _save_as(self) -> None:
        """Opens the file browser to name a new settings file, starting in the folder of the present one."""
        config = self.show.config
        self.browser.folder = config.absolute().parent
        self.browser.ask(
            "Save as", lambda path: self.commands.run("save-settings", Path(path)), (".toml",), config.name
        )

    def _window_options(self) -> dict[str, Any]:
        """Returns the current values, by name, of the settings that affect the windows, such as `size` and
        `fullscreen`.
        """
        names = ("vsync", "screen", "fullscreen", "panel", "panel_window")
        return {"size": self.show.settings.size} | {name: getattr(self.show.options, name) for name in names}

    def _set_control_window(self, is_wanted: bool) -> None:
        """Opens or closes the panel's own window. A kiosk never has one."""
        self.close()
        self.control_window = None
        if is_wanted and not self.is_kiosk:
            self.control_window = ControlWindow(self.window, self.show.compositor.gpu, self.show.options.screen)
        self._show_panel(self.control_window is not None or not self.window.fullscreen)

    def _show_panel(self, visible: bool) -> None:
        """Shows or hides the panel. In full screen the mouse pointer is visible only along with the panel."""
        self.shows_panel = visible and not self.is_kiosk
        self.window.show_cursor(not self.window.fullscreen or (self.shows_panel and self.control_window is None))

    def _toggle_panel(self) -> None:
        self._show_panel(not self.shows_panel)

    def _set_fullscreen(self, fullscreen: bool) -> None:
        """Enters or leaves full screen. Entering hides the panel, unless the panel has its own window."""
        self.window.fullscreen = fullscreen
        self._show_panel(self.control_window is not None or not fullscreen)

    def _toggle_fullscreen(self) -> None:
        self.change("fullscreen", not self.window.fullscreen)
        self.follow_options()

    def _toggle_test_grid(self) -> None:
        self.shows_test_grid = not self.shows_test_grid

    def _toggle_all_handles(self) -> None:
        self.shows_all_handles = not self.shows_all_handles

    def _toggle_keys(self) -> None:
        self.shows_keys = not self.shows_keys

    def _back_out(self) -> None:
        """Handles Esc: leaves the first active mode, or quits if none is active.

        In order, the modes are the list of shortcuts, a question about trusting a file, the dialogs for files,
        teaching, the opening of a source, the ruler, the test grid and full screen.
        """
        if self.shows_keys:
            self._toggle_keys()
        elif self.unsaved.waiting is not None:
            self.unsaved.cancel()
        elif self.trust.current is not None:
            self.trust.answer(False)
        elif self.opener.offered is not None:
            self.opener.offered = None
        elif self.browser.request is not None:
            self.browser.cancel()
        elif self.teaching.taker is not None:
            self.teaching.cancel()
        elif self.show.opening is not None:
            self.commands.run("cancel-open")
        elif self.measuring.is_ruler_on:
            self.measuring.toggle_ruler()
        elif self.shows_test_grid:
            self._toggle_test_grid()
        elif self.window.fullscreen:
            self._toggle_fullscreen()
        else:
            self.quit()
