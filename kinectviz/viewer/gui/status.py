"""The texts of the status line and the banners, and the list of keys."""

from collections.abc import Iterator

from slimgui import imgui

from kinectviz.model.arrays import F32Array
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frames import Stream
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.widgets import em, fitted
from kinectviz.viewer.keys import KEYS
from kinectviz.viewer.state import ViewerState

ColoredText = tuple[str, theme.Color]

_DIM_LIGHT_RATE = 0.6
"""A live color stream slower than this fraction of the depth rate is put down to dim light."""
_KEY_COLUMNS = 4
_KEY_COLUMN_EMS = 17


def status_texts(state: ViewerState, under_cursor: F32Array | None) -> Iterator[ColoredText]:
    """Yields (text, color) for each part of the status line: the source's frame rates and lags, who is in view,
    and the connections.
    """
    show = state.show
    source = show.source
    all_stats = show.pipeline.feed.stats()
    stats = {
        stream: all_stats[stream] for stream in (Stream.DEPTH, Stream.COLOR, Stream.BODIES) if stream in all_stats
    }
    if show.pipeline.simulated:
        yield "simulated", theme.WARNING
    if show.shown is show.idle.playing:
        yield "playing the idle take", theme.WARNING
    rates = ", ".join(f"{stream} {each.rate:.0f}" for stream, each in stats.items())
    if show.pipeline.feed.is_over:
        yield "ended", theme.MUTED
    elif rates:
        yield f"{rates} fps", theme.MUTED
    lags = {stream: round(each.lag_ns / MILLISECOND) for stream, each in stats.items() if each.lag_ns}
    late = ", ".join(f"{stream} {lag}" for stream, lag in lags.items() if lag > 0)
    if late:
        yield f"lag: {late} ms", theme.MUTED
    depth, color = stats.get(Stream.DEPTH), stats.get(Stream.COLOR)
    if not show.pipeline.transport.can_seek and depth and color and 0 < color.rate < _DIM_LIGHT_RATE * depth.rate:
        yield "color slows in dim light", theme.MUTED
    dropped = max(each.dropped for each in all_stats.values())
    yield f"{dropped} dropped", theme.WARNING if dropped else theme.MUTED
    yield source.people_status, theme.WARNING if source.lacks_body_frames else theme.MUTED
    if show.osc.sender is not None:
        yield f"OSC to {show.osc.sender.address}", theme.GOOD
    for text, is_good in state.loop.connections.statuses():
        if is_good:  # the others are banners
            yield text, theme.GOOD
    if show.mixer.scenes.current is not None:
        yield f"scene: {show.mixer.scenes.current}", theme.ACCENT
    if under_cursor is not None:
        yield "x {:+.3f}  y {:+.3f}  depth {:.3f} m".format(*under_cursor), theme.TEXT
    else:
        yield "? lists the keys", theme.MUTED


def banner_texts(state: ViewerState) -> Iterator[ColoredText]:
    """Yields (text, color) for each banner at the top of the window: what is being recorded or opened, whatever is
    wrong, and the ruler's prompt.
    """
    show = state.show
    measuring = state.measuring
    if show.recording is not None and (
        not state.shows_panel or (show.recording.writer and show.recording.writer.dropped)
    ):
        yield f"{'SAVING' if show.recording.is_stopping else 'REC'}  {show.recording.summary}", theme.ALARM
    if show.opening is not None:
        yield f"{show.opening.status}  (Esc cancels)", theme.TEXT
    if show.source.trouble is not None:
        yield show.source.trouble, theme.WARNING
    for error in filter(None, (show.compositor.layers.error, state.loop.file.error, state.loop.script.error)):
        yield error, theme.ALARM
    yield from ((text, theme.WARNING) for text, is_good in state.loop.connections.statuses() if not is_good)
    if measuring.is_ruler_on and measuring.length is None:
        yield f"Ruler: click the {'second' if measuring.ends else 'first'} point", theme.WARNING


def draw_line(texts: Iterator[ColoredText]) -> None:
    """Writes the texts side by side, and continues on a new line where the window is too narrow."""
    for number, (text, color) in enumerate(each for each in texts if each[0]):
        if number:
            imgui.same_line(spacing=em(1.2))
            if imgui.calc_text_size(text)[0] > imgui.get_content_region_avail()[0]:
                imgui.new_line()
        imgui.text_colored(color, fitted(text, imgui.get_content_region_avail()[0]))


def draw_keys() -> None:
    """Draws the list of keyboard shortcuts, in columns of about equal length."""
    count = min(max(int(imgui.get_io().display_size[0] / em(_KEY_COLUMN_EMS)), 1), _KEY_COLUMNS)
    columns: list[list[str]] = [[] for _ in range(count)]
    for title in KEYS:
        min(columns, key=lambda titles: sum(len(KEYS[each]) + 1 for each in titles)).append(title)
    imgui.push_style_var_y(imgui.StyleVar.ITEM_SPACING, em(0.1))
    for titles in columns:
        imgui.begin_group()
        widest = max(imgui.calc_text_size(_named(keys))[0] for title in titles for keys, _, _ in KEYS[title])
        for title in titles:
            imgui.text_colored(theme.ACCENT, title)
            for keys, _, help_text in KEYS[title]:
                imgui.text(_named(keys))
                imgui.same_line(widest + em(0.8))
                imgui.text_disabled(help_text)
            imgui.spacing()
        imgui.end_group()
        imgui.same_line(spacing=em(1.6))
    imgui.pop_style_var()
    imgui.new_line()
    imgui.text_disabled("Drag to orbit, right-drag to pan, scroll to zoom.")


def _named(keys: str) -> str:
    """Formats space-separated key names for the list of keyboard shortcuts, so that "ctrl+s" becomes "Ctrl+S"."""
    return "  ".join(key.title() for key in keys.split())
