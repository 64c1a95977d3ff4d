"""The toolbar, which keeps what everyone needs in view: the source, recording, the view, the look and saving."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from slimgui import imgui

from kinectviz.drivers.registry import DEMO
from kinectviz.model.errors import reported
from kinectviz.model.urls import is_url
from kinectviz.settings.drawing import VIEWS
from kinectviz.settings.kinds import Choice
from kinectviz.settings.source import SourceOptions
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.looks import LookGallery, look_title
from kinectviz.viewer.gui.pickers import pick_camera
from kinectviz.viewer.gui.widgets import (
    beside_if_room,
    button_row,
    dropdown,
    em,
    icon_button,
    icon_button_width,
    list_row,
    menu,
    own_ids,
    text_width,
    tooltip,
)
from kinectviz.viewer.state import ViewerState

_SOURCE_EMS = 11
_WIDE_SOURCE_EMS = 17
_RECORD_EMS = 7.6
_LOOK_EMS = 8.2
_VIEW_DROPDOWN_EMS = 5.2
_SOURCE_MENU_EMS = 21
_LOOK_MENU_EMS = 34
_SAVE_MENU_EMS = 14
_GAP_EMS = 0.12
_SCENE_OPTION = "demo_scene"
_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"

_Part = tuple[float, Callable[[], None]]
"""A part of the toolbar: its width in pixels, and the function that draws it."""


class Toolbar:
    """Draws the toolbar in the current ImGui window. It continues on another line where the window is narrow."""

    def __init__(self, state: ViewerState, looks: LookGallery) -> None:
        self._state = state
        self._looks = looks

    def draw(self) -> None:
        """Draws three groups of parts: the source at the left, the picture in the middle, the file at the right."""
        side, gap = imgui.get_frame_height(), imgui.get_style().item_spacing[0]
        room = imgui.get_content_region_avail()[0]
        left: list[_Part] = [
            (icon_button_width("Open"), self._draw_open),
            (em(_SOURCE_EMS), partial(self._draw_source, em(_SOURCE_EMS))),
            (em(_RECORD_EMS), self._draw_record),
        ]
        middle: list[_Part] = [(sum(map(_view_width, VIEWS)), self._draw_views), (em(_LOOK_EMS), self._draw_look)]
        right: list[_Part] = [
            (2 * side + em(_GAP_EMS), self._draw_undo),
            (icon_button_width("Save") + em(_GAP_EMS) + side, self._draw_save),
            (side, self._draw_full_screen),
        ]

        def spare() -> float:
            return room + gap - sum(width + gap for width, _ in (*left, *middle, *right))

        if spare() < 0:
            middle[0] = em(_VIEW_DROPDOWN_EMS), self._draw_view_dropdown
        elif spare() > em(_WIDE_SOURCE_EMS):
            left[1] = em(_WIDE_SOURCE_EMS), partial(self._draw_source, em(_WIDE_SOURCE_EMS))
        for group in (left, middle, right):
            for number, (width, draw_part) in enumerate(group):
                if group is not left and not number and spare() > 0:
                    imgui.same_line(spacing=gap + spare() // 2)
                elif group is not left or number:
                    beside_if_room(width - 1)
                with reported():
                    draw_part()

    def _draw_open(self) -> None:
        tip = "Open a take, a video, a folder, settings, an effect, a character or a sound (Ctrl+O)"
        if icon_button("Open", "folder", tip, text="Open"):
            self._state.commands.run("browse")

    def _draw_source(self, width: float) -> None:
        """Draws the source's name, which opens a menu of the cameras, the demo's scenes and the recent files."""
        state = self._state
        name, tip = state.show.pipeline.short_name, state.show.source.name
        color = theme.WARNING if state.show.pipeline.simulated else theme.ACCENT
        is_pressed = icon_button("Source", "camera", tip, text=name, width=width, color=color, end_icon="down")
        with menu("sources", is_pressed, em(_SOURCE_MENU_EMS)) as is_open:
            if is_open and (chosen := self._draw_source_menu()):
                imgui.close_current_popup()
                state.opener.open(chosen, may_ask=False)

    def _draw_source_menu(self) -> str | None:
        """Draws the contents of the source menu, and returns the name of the source that was chosen, if any."""
        state = self._state
        recent = state.opener.recent
        imgui.separator_text("Cameras")
        chosen = pick_camera(state)
        imgui.separator_text("Demo")
        scenes = SourceOptions.declarations()[_SCENE_OPTION].kind
        assert isinstance(scenes, Choice)
        playing = getattr(state.show.source_options, _SCENE_OPTION) if state.show.pipeline.name == DEMO else None
        if scene := button_row(scenes.names, playing):
            imgui.close_current_popup()
            options = state.opener.options.given() | {_SCENE_OPTION: scene}
            state.commands.run("open", DEMO, SourceOptions(**options))
        imgui.separator_text("Stream")
        imgui.set_next_item_width(-1)
        on_enter = imgui.InputTextFlags.ENTER_RETURNS_TRUE
        is_entered, address = imgui.input_text_with_hint("##stream", "Type its address, then Enter", "", on_enter)
        if is_entered:
            chosen = address.strip()
        if recent.names:
            imgui.separator_text("Recent")
            for name in recent.names:
                title = name if is_url(name) else Path(name).name
                with own_ids(ascii(name)):
                    if list_row(title, "connect" if is_url(name) else "file", title, name):
                        chosen = name
            if list_row("Clear this list", "close", "Clear this list"):
                recent.clear()
        return chosen

    def _draw_record(self) -> None:
        """Draws the button that starts a recording, and that shows the recording's time and size until it stops."""
        job = self._state.show.recording
        if job is None:
            icon, text, tip = "record", "Record", "Record the source to a take (R)"
        else:
            minutes, seconds = divmod(int(job.seconds), 60)
            megabytes = (job.writer.bytes_written if job.writer else 0) / 1e6
            size = f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1000:.1f} GB"
            icon, tip = "stop", f"Stop writing {job.path} (R)"
            text = "Saving" if job.is_stopping else f"{minutes}:{seconds:02}   {size}"
        color, fill = (theme.TEXT, theme.with_alpha(theme.ALARM, 0.7)) if job else (theme.ALARM, theme.FIELD)
        if icon_button("Record", icon, tip, text=text, width=em(_RECORD_EMS), color=color, fill=fill):
            self._state.commands.run("record")

    def _draw_views(self) -> None:
        show = self._state.show
        for number, view in enumerate(VIEWS):
            if number:
                imgui.same_line(spacing=0)
            imgui.begin_disabled(not show.can_show(view))
            imgui.push_style_color(imgui.Col.BUTTON, theme.LIT if view == show.compositor.view else theme.CLEAR)
            is_pressed = imgui.button(view.capitalize(), (_view_width(view), 0))
            imgui.pop_style_color()
            imgui.end_disabled()
            tooltip(f"The {view} view ({number + 1})")
            if is_pressed:
                self._state.change("view", view)

    def _draw_view_dropdown(self) -> None:
        show = self._state.show
        imgui.set_next_item_width(em(_VIEW_DROPDOWN_EMS))
        views = [view.capitalize() for view in VIEWS if show.can_show(view)]
        if view := dropdown("##View", show.compositor.view.capitalize(), views):
            self._state.change("view", view)

    def _draw_look(self) -> None:
        title = look_title(self._state.show.settings.look)
        is_pressed = icon_button("Look", "look", "Choose a look", text=title, width=em(_LOOK_EMS), end_icon="down")
        with menu("looks", is_pressed, em(_LOOK_MENU_EMS)) as is_open:
            if is_open and self._looks.draw(self._state):
                imgui.close_current_popup()

    def _draw_undo(self) -> None:
        commands, history = self._state.commands, self._state.show.history
        undone, redone = history.undo_name, history.redo_name
        if icon_button("Undo", "undo", f"Undo: {undone or 'nothing'} (Ctrl+Z)", is_enabled=undone is not None):
            commands.run("undo")
        imgui.same_line(spacing=em(_GAP_EMS))
        if icon_button("Redo", "redo", f"Redo: {redone or 'nothing'} (Ctrl+Y)", is_enabled=redone is not None):
            commands.run("redo")

    def _draw_save(self) -> None:
        """Draws the Save button, and beside it the menu of the other things that can be saved."""
        state = self._state
        is_unsaved = state.show.history.has_unsaved_changes
        tip = f"Save the piece to {state.show.config} (Ctrl+S)" + (
            ". It has unsaved changes." if is_unsaved else ""
        )
        if icon_button("Save", "save", tip, text="Save", color=theme.WARNING if is_unsaved else theme.TEXT):
            with reported():
                state.commands.run("save-settings")
        imgui.same_line(spacing=em(_GAP_EMS))
        is_pressed = icon_button("More to save", "down", "Save as, a screenshot or the cloud", color=theme.MUTED)
        with menu("saving", is_pressed, em(_SAVE_MENU_EMS)) as is_open:
            for title, icon, command in _SAVE_MENU if is_open else ():
                if list_row(title, icon, title):
                    imgui.close_current_popup()
                    state.commands.run(command)

    def _draw_full_screen(self) -> None:
        state = self._state
        if icon_button(
            "Full screen", "fullscreen", "Full screen (F). Esc returns.", is_lit=state.window.fullscreen
        ):
            state.commands.run("fullscreen")


_SAVE_MENU = (
    (f"Save as{_ELLIPSIS}", "save", "save-as"),
    ("Screenshot", "screen", "save-picture"),
    ("Point cloud (PLY)", "file", "save-cloud"),
)


def _view_width(view: str) -> float:
    return round(text_width(view.capitalize()) + em(1.1))
