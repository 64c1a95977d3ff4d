"""The status line, the banners and the list of keys."""

from collections.abc import Iterator

from slimgui import imgui

from kinectviz.model.arrays import Floats
from kinectviz.model.frames import Stream
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.layout import em
from kinectviz.viewer.keys import BINDINGS
from kinectviz.viewer.studio import Studio

Phrase = tuple[str, theme.Color]

_DIM_LIGHT_RATE = 0.6
_KEY_COLUMNS = (("View",), ("Layers", "Measure"), ("Replay",), ("Save", "Window"))


def status_phrases(studio: Studio, under_cursor: Floats | None) -> Iterator[Phrase]:
    deck, stats = studio.deck, studio.deck.feed.stats()
    yield deck.name, theme.WARNING if deck.source.simulated else theme.TEXT
    if studio.shown is studio.idle:
        yield "playing the idle take", theme.WARNING
    rates = [
        f"{stream} {stats[stream].rate:.0f}"
        for stream in (Stream.DEPTH, Stream.COLOR, Stream.BODIES)
        if stream in stats
    ]
    yield f"{', '.join(rates)} fps" if rates else "", theme.MUTED
    depth, color = stats.get(Stream.DEPTH), stats.get(Stream.COLOR)
    if deck.playback is None and depth and color and 0 < color.rate < _DIM_LIGHT_RATE * depth.rate:
        yield "color slows in dim light", theme.MUTED
    dropped = max(each.dropped for each in stats.values())
    yield f"{dropped} dropped", theme.WARNING if dropped else theme.MUTED
    yield deck.company, theme.WARNING if deck.company.startswith("no body") else theme.MUTED
    if studio.osc is not None:
        yield f"OSC to {studio.osc.address}", theme.GOOD
    if under_cursor is not None:
        yield "x {:+.3f}  y {:+.3f}  depth {:.3f} m".format(*under_cursor), theme.TEXT
    yield "? lists the keys", theme.MUTED


def banner_phrases(studio: Studio) -> Iterator[Phrase]:
    if studio.taping is not None:
        recording = studio.taping.recording
        minutes, seconds = divmod(int(recording.seconds), 60)
        lost = "".join(f"   {count} {stream} dropped" for stream, count in recording.dropped.items())
        verb = "SAVING" if studio.taping.is_stopping else "REC"
        yield f"{verb}  {minutes}:{seconds:02}   {recording.bytes_written / 1e6:.0f} MB{lost}", theme.ALARM
    if studio.deck.trouble is not None:
        yield studio.deck.trouble, theme.WARNING
    if studio.measuring.ruler_is_out and studio.measuring.length is None:
        yield f"Ruler: click the {'second' if studio.measuring.ends else 'first'} point", theme.WARNING


def draw_line(phrases: Iterator[Phrase]) -> None:
    for text, color in phrases:
        if text:
            imgui.text_colored(color, text)
            imgui.same_line(spacing=em(1.2))


def draw_keys() -> None:
    for titles in _KEY_COLUMNS:
        imgui.begin_group()
        for title in titles:
            imgui.text_colored(theme.ACCENT, title)
            for binding in BINDINGS[title]:
                imgui.text("  ".join(key.title() for key in binding.keys))
                imgui.same_line(em(4.2))
                imgui.text_disabled(binding.help)
            imgui.spacing()
        imgui.end_group()
        imgui.same_line(spacing=em(1.6))
    imgui.new_line()
    imgui.text_disabled(
        "Drag to orbit, right-drag to pan, scroll to zoom. Drop a take, an effect or settings on the window."
    )
