"""Keeps a show connected as its options say: to OSC, MIDI and sound coming in, and to picture and sound out."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from typing import Generic, Protocol, TypeVar

from kinectviz.model.errors import reported
from kinectviz.outputs.video.sender import PictureSender
from kinectviz.render.gl.gpu import Size
from kinectviz.settings.conditions import BEAT
from kinectviz.settings.cues import is_sound_file
from kinectviz.settings.plugins import OutputPlugin, installed, settings_of
from kinectviz.show.commands import Commands
from kinectviz.show.inputs.analysis import SILENCE
from kinectviz.show.inputs.midi import MidiInput
from kinectviz.show.inputs.osc import OscInput
from kinectviz.show.inputs.sound import LiveSound, SoundFile
from kinectviz.show.loop_render import LoopRender
from kinectviz.show.remote import Remote
from kinectviz.show.show import Show
from kinectviz.show.take_speaker import TakeSpeaker

log = logging.getLogger(__name__)


class _Closable(Protocol):
    """A connection, which is any object that has a `close` method."""

    def close(self) -> object: ...


_Connection = TypeVar("_Connection", bound=_Closable)


class Slot(Generic[_Connection]):
    """Holds one connection, and makes it anew whenever the settings that it was made from change."""

    def __init__(
        self, wanted: Callable[[], tuple[object, ...]], connect: Callable[[], _Connection], may_overlap: bool = True
    ) -> None:
        """`connect` opens the connection, and `wanted` returns a tuple of the settings that it depends on.

        There is no connection while the tuple's first item is empty. With `may_overlap`, a new connection is made
        before the old one is closed, so a failure keeps the old one.
        """
        self.current: _Connection | None = None
        self._wanted = wanted
        self._connect = connect
        self._may_overlap = may_overlap
        self._made_from: object = None

    def update(self) -> None:
        """Connects, reconnects or disconnects if the settings have changed."""
        if (wanted := self._wanted()) != self._made_from:
            self._made_from = wanted
            if not self._may_overlap:
                self.close()
            new = self._connect() if wanted[0] else None
            self.close()
            self.current = new

    def close(self) -> None:
        old, self.current = self.current, None
        if old is not None:
            old.close()


class Connections:
    """Holds a show's OSC, MIDI and sound inputs, the sender of its picture, its speaker, and its video render.

    Create it on the thread that draws, once the show has its GPU. A show that does not run in real time gets only
    its sound file, whatever its settings say.
    """

    def __init__(self, show: Show, commands: Commands) -> None:
        self._show = show
        options, cues, remote = show.show_options, show.cues, Remote(show, commands)
        output_settings = settings_of(installed(OutputPlugin).working.values())
        self.osc = Slot(
            lambda: (options.osc_in,), lambda: OscInput(str(options.osc_in), remote, remote.is_recording)
        )
        self.midi = Slot(lambda: (options.midi_in,), lambda: MidiInput(str(options.midi_in), options, remote))
        self.sound = Slot(lambda: (self._sound_name, cues.audio_gain, self._plays_a_take), self._open_sound)
        self.speaker = Slot(
            lambda: (self._plays_a_take and isinstance(self.sound.current, SoundFile) and cues.audio,),
            lambda: TakeSpeaker(str(cues.audio)),
            may_overlap=False,
        )
        self.render = LoopRender(show)
        commands.actions |= {"render-loop": self.render.start, "cancel-render": self.render.cancel}
        self.picture = Slot(
            lambda: (
                options.send,
                self._send_size,
                options.send_fps,
                [getattr(options, name) for name in output_settings],
            ),
            lambda: PictureSender(show.compositor.gpu, options, self._send_size),
            may_overlap=False,
        )
        every_slot = self.osc, self.midi, self.sound, self.speaker, self.picture
        self._slots = every_slot if show.is_real_time else (self.sound,)
        with ExitStack() as parts:
            parts.callback(self.render.close)
            for slot in self._slots:
                parts.callback(slot.close)
                slot.update()
            if not options.kiosk:  # a kiosk waits for its devices, where a missing one is otherwise an error
                for device in self._devices():
                    device.helper.wait_ready()
            self.close = parts.pop_all().close
        if show.is_real_time and options.midi and not options.midi_in:
            log.info("The settings give jobs to MIDI controls, but name no input. Add --midi-in all.")

    def follow_options(self) -> None:
        """Opens, reopens or closes each connection whose options have changed.

        It also lets the picture's sender pass on a rendered picture that is waiting to go out, and keeps the
        speaker in step.
        """
        if self.picture.current is not None:
            self.picture.current.update()
        for slot in self._slots:
            with reported():
                slot.update()
        if self.speaker.current is not None:
            show = self._show
            self.speaker.current.update(show.pipeline, show.cues.audio_offset, show.show_options.mute)

    def receive(self) -> None:
        """Carries out the waiting OSC and MIDI messages, and gives the show the current loudness, beat and
        frequency bands.
        """
        for connection in (self.osc.current, self.midi.current):
            if connection is not None:
                connection.update()
        sound = self.sound.current
        self._show.mixer.sound_file = sound if isinstance(sound, SoundFile) else None
        seconds = self._show.source.seconds - self._show.cues.audio_offset
        with reported() if self._show.is_real_time else nullcontext():
            self._show.mixer.hear(sound.at(seconds) if sound else SILENCE)
        if sound is not None and sound.take_beat():
            self._show.mixer.cue_sheet.signal(BEAT)

    def picture_size(self, window: Size | None) -> Size:
        """Returns the (width, height) to render at, which is normally the window's size, or else the `size`
        setting.

        While the picture is being sent out, it is the sending size, scaled up in proportion to fit a larger window.
        """
        if self.picture.current is None:
            return window or self._show.settings.size
        width, height = self.picture.current.size
        scale = max(min(window[0] / width, window[1] / height), 1.0) if window else 1.0
        return round(width * scale), round(height * scale)

    def statuses(self) -> Iterator[tuple[str, bool]]:
        """Yields a line on what each connection is doing, and whether the connection is well."""
        if self.picture.current is not None:
            yield from self.picture.current.statuses()
        if self.osc.current is not None:
            yield f"OSC from {self.osc.current.address}", True
        if self.render.is_running:
            yield "rendering a video", True
        for device in self._devices():
            yield device.helper.status, device.helper.is_ready

    @property
    def _send_size(self) -> Size:
        return self._show.show_options.send_size or self._show.settings.size

    @property
    def _plays_a_take(self) -> bool:
        return self._show.source.transport.can_seek

    @property
    def _sound_name(self) -> str | None:
        """The sound file or audio input to listen to, or None. Only a real-time show can listen to an input."""
        name = self._show.cues.audio
        return name if name is not None and (self._show.is_real_time or is_sound_file(name)) else None

    def _devices(self) -> list[MidiInput | LiveSound]:
        """Returns the connections that read a device through a subprocess."""
        return [each for each in (self.midi.current, self.sound.current) if isinstance(each, MidiInput | LiveSound)]

    def _open_sound(self) -> LiveSound | SoundFile:
        name, gain = str(self._sound_name), self._show.cues.audio_gain
        if not is_sound_file(name):
            return LiveSound(name, gain)
        # With a take, the sound ends where it does in `render`.
        is_real_time = self._show.is_real_time
        return SoundFile(name, gain, loops=is_real_time and not self._plays_a_take, hurries=is_real_time)
