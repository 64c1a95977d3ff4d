"""The dialogs for files: the browser, and the question of what an image or a video is for."""

from pathlib import Path

from slimgui import imgui

from kinectviz.model.errors import reported
from kinectviz.viewer.browsing import FileBrowser, FileRequest
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import (
    Layout,
    button_row,
    em,
    fitted,
    icon_button,
    list_row,
    printable,
    scrolling,
    text_width,
    wrapped_text,
)
from kinectviz.viewer.opening import Opener

_BROWSER_EMS = (40, 26)
_PLACES_EMS = 7.5
_OFFER_EMS = 22
_CANCEL = "Cancel"
_CHOOSE = "Choose"
_CHOOSE_FOLDER = "Use this folder"
_SAVE = "Save here"
_AS_LAYER = "Add as a layer"
_AS_SOURCE = "Open as the source"


def draw_browser(browser: FileBrowser, layout: Layout) -> None:
    """Draws the file browser in the middle of the window, if it is open."""
    with reported():
        browser.update()
    if (request := browser.request) is None:
        return
    across, down = imgui.get_io().display_size
    width, height = min(em(_BROWSER_EMS[0]), across - em(1)), min(em(_BROWSER_EMS[1]), down - em(1))
    with layout.window("browser", (across / 2, down / 2), (0.5, 0.5), width, height=height), reported():
        if imgui.is_window_appearing():
            imgui.set_window_focus()
        imgui.text(fitted(request.title, imgui.get_content_region_avail()[0]))
        _draw_path(browser)
        footer = imgui.get_frame_height_with_spacing() * (2 if request.is_saving else 1) + em(0.3)
        with scrolling("places", (em(_PLACES_EMS), -footer)):
            for title, path in browser.places.items():
                if list_row(title, "folder", title, str(path), path == browser.folder):
                    browser.go_to(path)
        imgui.same_line()
        imgui.push_style_color(imgui.Col.CHILD_BG, theme.BACKGROUND)
        with scrolling(f"entries of {printable(str(browser.folder))}", (0, -footer)), reported():
            _draw_entries(browser, request)
        imgui.pop_style_color()
        imgui.spacing()
        _draw_buttons(browser, request)


def draw_offer(opener: Opener, layout: Layout) -> None:
    """Asks whether the image or video that was just opened is a layer or the source, if there is one."""
    if (name := opener.offered) is None:
        return
    across, down = imgui.get_io().display_size
    with layout.window("offer", (across / 2, down / 2), (0.5, 0.5), min(em(_OFFER_EMS), across)), reported():
        wrapped_text(Path(name).name, theme.TEXT)
        wrapped_text("A layer, such as a logo, is added to the picture. A source replaces what is playing.")
        imgui.spacing()
        pressed = button_row((_CANCEL, _AS_SOURCE, _AS_LAYER), _AS_LAYER)
        if pressed == _AS_LAYER:
            opener.add_as_layer(name)
        elif pressed == _AS_SOURCE:
            opener.open(name, may_ask=False)
        elif pressed == _CANCEL:
            opener.offered = None


def _draw_path(browser: FileBrowser) -> None:
    """Draws the button that goes up a folder, and the field that shows the folder and takes a typed path."""
    if icon_button("Up", "up", "The folder above", is_enabled=browser.folder != browser.folder.parent):
        browser.go_to(browser.folder.parent)
    imgui.same_line()
    imgui.set_next_item_width(-1)
    flags = imgui.InputTextFlags.ENTER_RETURNS_TRUE | imgui.InputTextFlags.AUTO_SELECT_ALL
    is_entered, text = imgui.input_text(
        "##path", printable(str(browser.folder)), flags | imgui.InputTextFlags.ELIDE_LEFT
    )
    if is_entered:
        browser.enter(text)


def _draw_entries(browser: FileBrowser, request: FileRequest) -> None:
    """Draws those of the folder's entries that are scrolled into view. A click selects, and a double click
    opens.
    """
    listing = browser.listing
    if listing is None or listing.problem or not listing.entries:
        imgui.indent()
        imgui.spacing()
        wrapped_text("Reading the folder" if listing is None else listing.problem or "No usable files here.")
        imgui.unindent()
    if listing is None or not listing.entries:
        return
    top, step = imgui.get_cursor_pos_y(), imgui.get_frame_height()
    first = max(int((imgui.get_scroll_y() - top) / step), 0)
    for number, entry in enumerate(
        listing.entries[first : first + int(imgui.get_window_height() / step) + 2], first
    ):
        imgui.set_cursor_pos_y(top + number * step)
        icon = "folder" if entry.is_folder else "file"
        is_long = text_width(printable(entry.name)) > imgui.get_content_region_avail()[0] - em(2)
        is_clicked = list_row(
            entry.name, icon, entry.name, entry.name if is_long else "", entry == browser.selected
        )
        may_open = entry.is_folder or not request.is_saving
        if may_open and entry == browser.selected and imgui.is_item_hovered() and _is_double_click():
            browser.open_entry(entry)
        elif is_clicked and may_open:
            browser.selected = entry
    imgui.set_cursor_pos_y(top + len(listing.entries) * step)
    imgui.dummy((0, 0))


def _is_double_click() -> bool:
    return imgui.is_mouse_double_clicked(imgui.MouseButton.LEFT)


def _draw_buttons(browser: FileBrowser, request: FileRequest) -> None:
    """Draws the browser's buttons, and when saving, the field for the new file's name."""
    selected = browser.selected
    confirm = _SAVE if request.is_saving and selected is None else _CHOOSE
    can_confirm = selected is not None
    if request.is_saving:
        imgui.align_text_to_frame_padding()
        is_taken = browser.is_name_taken
        imgui.text_colored(theme.WARNING if is_taken else theme.MUTED, "That name is taken" if is_taken else "Name")
        imgui.same_line(imgui.get_style().window_padding[0] + em(_PLACES_EMS) + imgui.get_style().item_spacing[0])
        imgui.set_next_item_width(-1)
        changed, browser.new_name = imgui.input_text("##name", printable(browser.new_name))
        if changed:
            browser.selected = None
        can_confirm |= bool(browser.file_name) and not is_taken and browser.listing is not None
    names = (_CANCEL, _CHOOSE_FOLDER, confirm) if request.takes_folders else (_CANCEL, confirm)
    imgui.set_cursor_pos_x(max(imgui.get_window_width() - em(6.5 * len(names)), imgui.get_cursor_pos_x()))
    pressed = button_row(names, confirm, () if can_confirm else (confirm,))
    if pressed == _CANCEL:
        browser.cancel()
    elif pressed == _CHOOSE_FOLDER:
        browser.pick(browser.folder / selected.name if selected and selected.is_folder else browser.folder)
    elif pressed == _SAVE:
        browser.pick(browser.folder / browser.file_name)
    elif pressed == _CHOOSE and selected is not None:
        browser.open_entry(selected)
