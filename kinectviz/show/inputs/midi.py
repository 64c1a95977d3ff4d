"""Knobs and notes, each working what the `midi` table says."""

import logging
import re

from kinectviz.settings.show import ShowOptions
from kinectviz.show.inputs import midi_helper
from kinectviz.show.inputs.inbox import Inbox, UnknownError
from kinectviz.show.remote import Remote
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

_NOTE_OFF, _PROGRAM = 0x8, 0xC
_KINDS = {_NOTE_OFF: "note", 0x9: "note", 0xB: "cc", _PROGRAM: "program"}
_MOST = 127
_MARK = re.compile(r"command/(mark|stretch)(/|$)")


class MidiInput:
    def __init__(self, name: str, options: ShowOptions, remote: Remote) -> None:
        self.learning: str | None = None
        """What the next control that is moved will work."""
        self.inbox = Inbox("MIDI", self._handle, lambda key: remote.is_costly(self._target_of(key[0]) or ""))
        self._options, self._remote = options, remote
        self._pressed: set[str] = set()
        self.helper = Subprocess("MIDI input", midi_helper.__name__, name, needs="supriya_midi", on_data=self._hear)
        self.close = self.helper.close

    def update(self) -> None:
        self.helper.report()
        self.inbox.serve()

    def _hear(self, line: str) -> None:
        status, *data = bytes.fromhex(line)
        if (kind := status >> 4) in _KINDS and data:
            value = _MOST if kind == _PROGRAM else 0 if kind == _NOTE_OFF else data[-1]
            is_down = value > (_MOST // 2 if _KINDS[kind] == "cc" else 0)
            control = f"{_KINDS[kind]} {data[0]} channel {status % 16 + 1}"
            if (
                self.learning is None
                and self._remote.is_recording()
                and _MARK.match(self._target_of(control) or "")
            ):
                self.inbox.serve_at_once((control, is_down), value / _MOST)
            else:  # a press and its release are kept apart, so that a quick tap is not lost
                self.inbox.put((control, is_down), [value / _MOST])

    def _target_of(self, control: str) -> str | None:
        table = self._options.midi
        return table.get(control) or table.get(control.partition(" channel")[0])

    def _handle(self, key: tuple[str, bool], share: float) -> None:
        control, is_down = key
        is_knob = control.startswith("cc")
        is_press = is_down and not (is_knob and control in self._pressed)
        (self._pressed.add if is_down else self._pressed.discard)(control)
        if self.learning is not None and (is_knob or is_down):
            job, self.learning = self.learning, None
            self._remote.assign_midi(control, job)
            log.info("MIDI %s now works %s.", control, self._options.midi[control])
        elif (target := self._target_of(control)) is not None:
            self._remote.play(target, share, is_press, is_knob)
        elif is_knob or is_down:
            raise UnknownError(f"{control} works nothing. Give it a job in the panel's MIDI section.")
