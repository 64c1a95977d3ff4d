"""Keeps a show connected as its options say: OSC, MIDI and sound in, the picture out, its file, and its watcher."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Generic, Protocol, TypeVar

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import reported
from kinectviz.outputs.video.sender import PictureSender
from kinectviz.render.gl.gpu import Size
from kinectviz.settings.cues import is_sound_file
from kinectviz.show import kiosk
from kinectviz.show.commands import Commands
from kinectviz.show.inputs.analysis import SILENCE
from kinectviz.show.inputs.midi import MidiInput
from kinectviz.show.inputs.osc import OscInput
from kinectviz.show.inputs.sound import LiveSound, SoundFile
from kinectviz.show.remote import Remote
from kinectviz.show.settings_file import SettingsFile
from kinectviz.show.show import Show

log = logging.getLogger(__name__)


class _Closable(Protocol):
    def close(self) -> object: ...


_Plug = TypeVar("_Plug", bound=_Closable)


class _Socket(Generic[_Plug]):
    """Holds one connection, which is made anew when what it was made from changes."""

    def __init__(
        self, wanted: Callable[[], tuple[object, ...]], connect: Callable[[], _Plug], may_overlap: bool = True
    ) -> None:
        """Nothing is connected while the first of `wanted` is empty. With overlap, a failure keeps the old one."""
        self.plug: _Plug | None = None
        self._wanted, self._connect, self._may_overlap = wanted, connect, may_overlap
        self._made_from: object = None

    def update(self) -> None:
        if (wanted := self._wanted()) != self._made_from:
            self._made_from = wanted
            if not self._may_overlap:
                self.close()
            new = self._connect() if wanted[0] else None
            self.close()
            self.plug = new

    def close(self) -> None:
        old, self.plug = self.plug, None
        if old is not None:
            old.close()


class Connections:
    """For the thread that draws, once the show has its GPU."""

    def __init__(self, show: Show) -> None:
        self.show, self.commands, self.file = show, Commands(show), SettingsFile(show)
        self.is_orphaned = False
        """Whether the kiosk's watcher has gone, and the show should end with it."""
        options, cues, remote = show.patch_options, show.director.cues, Remote(show, self.commands)
        self.osc = _Socket(
            lambda: (options.osc_in,), lambda: OscInput(str(options.osc_in), remote, remote.is_recording)
        )
        self.midi = _Socket(lambda: (options.midi_in,), lambda: MidiInput(str(options.midi_in), options, remote))
        self.sound = _Socket(lambda: (cues.audio, cues.audio_gain), self._open_sound)
        self.picture = _Socket(
            lambda: (options.send, self._send_size, options.send_fps, options.send_mbps),
            lambda: PictureSender(show.compositor.gpu, options, self._send_size),
            may_overlap=False,
        )
        self._sockets = self.osc, self.midi, self.sound, self.picture
        self._heartbeat = kiosk.Heartbeat() if kiosk.is_watched() else None
        if self._heartbeat is not None:
            show.compositor.gpu.gl.on_compile = self._heartbeat.allow_for_compiling
        with ExitStack() as parts:
            for socket in self._sockets:
                parts.callback(socket.close)
                socket.update()
            for plug in () if options.kiosk else (self.midi.plug, self.sound.plug):  # a kiosk waits for its devices
                if isinstance(plug, MidiInput | LiveSound):
                    plug.helper.insist()
            self.close = parts.pop_all().close
        if options.midi and not options.midi_in:
            log.info("The settings give jobs to MIDI controls, but name no input. Add --midi-in all.")

    @property
    def _send_size(self) -> Size:
        return self.show.patch_options.send_size or self.show.settings.size

    def picture_size(self, window: Size | None) -> Size:
        """What is sent keeps its shape, and is drawn larger where a window needs that."""
        if self.picture.plug is None:
            return window or self.show.settings.size
        width, height = self.picture.plug.size
        scale = max(min(window[0] / width, window[1] / height), 1.0) if window else 1.0
        return round(width * scale), round(height * scale)

    def update(self, timeout: float) -> None:
        """Takes in frames, waiting this long for them, and all that has come from outside."""
        show = self.show
        if self.picture.plug is not None:
            self.picture.plug.update()
        self.file.update()
        for socket in self._sockets:
            with reported():
                socket.update()
        show.update(timeout)
        for plug in (self.osc.plug, self.midi.plug):
            if plug is not None:
                plug.update()
        with reported():
            show.director.sound = self.sound.plug.at(show.source.seconds) if self.sound.plug else SILENCE
        show.advance()
        if self._heartbeat is not None:
            self._beat(self._heartbeat)

    def refresh(self, window: Size | None, at_once: bool = False) -> bool:
        """Draws and sends a picture if there is a new one, and says whether."""
        is_new, sender = self.show.refresh(self.picture_size(window), at_once), self.picture.plug
        if sender is not None and self.show.compositor.panes and (is_new or not sender.has_picture):
            sender.send(self.show.compositor.finishing.picture())
        return is_new

    def refresh_unseen(self) -> bool:
        """With no window to show it, a picture is drawn only to be sent."""
        return self.picture.plug is not None and self.picture.plug.is_due and self.refresh(None)

    def statuses(self) -> Iterator[tuple[str, bool]]:
        """What each connection is doing, and whether that is good."""
        if self.picture.plug is not None:
            yield from self.picture.plug.statuses()
        if self.osc.plug is not None:
            yield f"OSC from {self.osc.plug.address}", True
        for plug in (self.midi.plug, self.sound.plug):
            if isinstance(plug, MidiInput | LiveSound):
                yield plug.helper.status, plug.helper.is_ready

    def _open_sound(self) -> LiveSound | SoundFile:
        name, gain = str(self.show.director.cues.audio), self.show.director.cues.audio_gain
        return SoundFile(name, gain, loops=True) if is_sound_file(name) else LiveSound(name, gain)

    def _beat(self, heartbeat: kiosk.Heartbeat) -> None:
        show, limit = self.show, kiosk.HANG_SECONDS
        if show.source.frames is None and show.source_options.is_given("wait"):
            limit = max(limit, show.source_options.wait)
        self.is_orphaned = not heartbeat.beat(has_hung=show.pipeline.feed.stuck_ns > limit * SECOND)
