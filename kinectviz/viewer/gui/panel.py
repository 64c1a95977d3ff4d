"""The side panel: a rail of tabs, a search field, and the sections of the open tab or those that were found."""

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.icons import draw_icon
from kinectviz.viewer.gui.looks import LookGallery
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.search import Search, searching
from kinectviz.viewer.gui.tabs import Section, Tab, all_tabs
from kinectviz.viewer.gui.widgets import (
    Layout,
    em,
    icon_button,
    own_ids,
    scrolling,
    text_width,
    tooltip,
    wrapped_text,
)
from kinectviz.viewer.state import ViewerState

OFF_SCREEN = (-1e5, -1e5)
"""Where the sections are drawn for a search to hear their words."""

_TALLEST_TAB_EMS = 3.1
_LOWEST_TITLED_TAB_EMS = 2.3
_MARGIN_EMS = 0.35
_TAB_TITLE_SIZE = 0.85
"""The size of a tab's title, as a share of the usual font size."""


class Panel:
    """Draws the tabs and the sections, and keeps which of them are open."""

    def __init__(self, state: ViewerState, looks: LookGallery, heading_font: imgui.Font) -> None:
        self.plot = JointPlot()
        self.tabs = all_tabs(looks, self.plot)
        self.tab: Tab | None = self.tabs[0]
        """The open tab, or None while the panel is put away."""
        self.folded = {section.title for tab in self.tabs for section in tab.sections if section.is_folded}
        """The titles of the sections that show only their title."""
        self.query = ""
        self._state = state
        self._heading_font = heading_font
        self._searched = ""
        self._found: list[tuple[Tab, Section]] = []

    def draw_tabs(self) -> None:
        """Draws the tabs down the current ImGui window. A click on the open tab puts the panel away."""
        (left, top), (width, room) = imgui.get_window_pos(), imgui.get_window_size()
        height = min(em(_TALLEST_TAB_EMS), room / len(self.tabs)) // 1
        has_titles = height >= em(_LOWEST_TITLED_TAB_EMS)
        drawing, icon_size, bar = imgui.get_window_draw_list(), min(em(1.1), 0.8 * height), em(0.15)
        imgui.push_font(None, theme.FONT_SIZE * _TAB_TITLE_SIZE)
        for number, tab in enumerate(self.tabs):
            y = top + number * height
            imgui.set_cursor_screen_pos((left, y))
            is_open = tab is self.tab and not self.query
            if imgui.invisible_button(f"{tab.title} tab", (width, max(height, 1))):
                self.tab, self.query = None if is_open else tab, ""
            color = theme.ACCENT if is_open else theme.TEXT if imgui.is_item_hovered() else theme.MUTED
            if is_open:
                drawing.add_rect_filled((left, y), (left + width, y + height), theme.packed(theme.BACKGROUND))
                drawing.add_rect_filled((left, y), (left + bar, y + height), theme.packed(theme.ACCENT))
            middle = y + height / 2
            draw_icon(tab.icon, (left + width / 2, middle - em(0.55) if has_titles else middle), icon_size, color)
            if has_titles:
                place = round(left + (width - text_width(tab.title)) / 2), round(middle + em(0.25))
                drawing.add_text(place, theme.packed(color), tab.title)
            else:
                tooltip(tab.title)
        imgui.pop_font()

    def draw(self, layout: Layout) -> None:
        """Draws the search field, and under it the sections. An error in one section becomes a warning."""
        width = imgui.get_content_region_avail()[0]
        self._draw_search_field()
        query = self.query.strip()
        if query and query != self._searched:
            self._found = self._find(query, layout, width)
        self._searched = query
        # The area reaches into the window's padding, so that its contents line up with the search field.
        margin = round(em(_MARGIN_EMS))
        imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() - margin)
        name = self.tab.title if self.tab and not query else "results"
        with scrolling(name, (width + 2 * margin, 0), margin):
            if query:
                self._draw_found(query)
            for section in self.tab.sections if self.tab and not query else ():
                is_open = section.title not in self.folded
                if self._draw_heading(section.title, "down" if is_open else "right"):
                    self.folded ^= {section.title}
                if is_open:
                    self._draw_section(section)

    def _draw_search_field(self) -> None:
        side = imgui.get_frame_height()
        left, top = imgui.get_cursor_screen_pos()
        imgui.set_next_item_width(-side - em(0.2) if self.query else -1)
        imgui.push_style_var(imgui.StyleVar.FRAME_PADDING, (side + em(0.1), imgui.get_style().frame_padding[1]))
        flags = imgui.InputTextFlags.ESCAPE_CLEARS_ALL
        self.query = imgui.input_text_with_hint("##Search", "Search all settings", self.query, flags)[1]
        imgui.pop_style_var()
        draw_icon("search", (left + side / 2 + em(0.1), top + side / 2), em(0.85), theme.MUTED)
        if self.query:
            imgui.same_line(spacing=em(0.2))
            if icon_button("Clear the search", "close", color=theme.MUTED):
                self.query = ""

    def _find(self, query: str, layout: Layout, width: float) -> list[tuple[Tab, Section]]:
        """Returns (tab, section) for each section that matches the query by its title, its words or a widget."""
        found = []
        with layout.window("search", OFF_SCREEN, width=width, takes_mouse=False):
            for tab in self.tabs:
                for section in tab.sections:
                    with searching(search := Search(query)):
                        self._draw_section(section)
                    if search.has_found or search.matches(section.title, section.words):
                        found.append((tab, section))
        return found

    def _draw_found(self, query: str) -> None:
        """Draws the sections that were found. One that matches by its title or words is shown whole."""
        for tab, section in self._found:
            if self._draw_heading(section.title, "right", tab.title):
                self.tab, self.query = tab, ""
                self.folded.discard(section.title)
            with searching(None if Search(query).matches(section.title, section.words) else Search(query)):
                self._draw_section(section)
        if not self._found:
            imgui.spacing()
            wrapped_text("No label, help text or flag has those words.")

    def _draw_heading(self, title: str, icon: str, note: str = "") -> bool:
        """Draws a section's title, with a note and an icon at the right, and returns whether it was clicked."""
        is_first = imgui.get_cursor_pos_y() == 0
        width, height = imgui.get_content_region_avail()[0], em(1.6)
        is_clicked = imgui.invisible_button(f"{title} section", (width, height))
        left, top = imgui.get_item_rect_min()
        drawing, text_top = imgui.get_window_draw_list(), round(top + em(0.45))
        if not is_first:
            drawing.add_line((left, top), (left + width, top), theme.packed(theme.LINE))
        color = theme.ACCENT if imgui.is_item_hovered() else theme.TEXT
        drawing.add_text(self._heading_font, em(), (left, text_top), theme.packed(color), title)
        drawing.add_text(
            (round(left + width - em(1.2) - text_width(note)), text_top), theme.packed(theme.MUTED), note
        )
        draw_icon(icon, (left + width - em(0.5), text_top + em(0.55)), em(0.75), theme.MUTED)
        return is_clicked

    def _draw_section(self, section: Section) -> None:
        with own_ids(section.title), reported():
            section.draw(self._state)
        imgui.dummy((0, em(0.15)))
