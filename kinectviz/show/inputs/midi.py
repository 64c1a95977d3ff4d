"""Receives MIDI knobs and notes, and gives each the job that the `midi` table names."""

import logging
import re

from kinectviz.settings.show import ShowOptions
from kinectviz.show.inputs import midi_helper
from kinectviz.show.inputs.inbox import Inbox, UnknownError
from kinectviz.show.remote import Remote
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

_NOTE_OFF = 0x8
_PROGRAM = 0xC
_KINDS = {_NOTE_OFF: "note", 0x9: "note", 0xB: "cc", _PROGRAM: "program"}
_MAX_VALUE = 127
_MARK = re.compile(r"command/(mark|stretch)(/|$)")


class MidiInput:
    """A show's MIDI input. A subprocess reads the devices whose names contain `name`."""

    def __init__(self, name: str, options: ShowOptions, remote: Remote) -> None:
        self.learning: str | None = None
        """The job that the next control to be moved will be given."""
        self.inbox = Inbox("MIDI", self._handle, lambda key: remote.is_costly(self._target_of(key[0]) or ""))
        self._options = options
        self._remote = remote
        self._pressed: set[str] = set()
        self.helper = Subprocess("MIDI input", midi_helper.__name__, name, needs="supriya_midi", on_data=self._hear)
        self.close = self.helper.close

    def update(self) -> None:
        """Reports the devices' troubles, and carries out waiting messages on the thread that draws."""
        self.helper.report()
        self.inbox.serve()

    def _hear(self, line: str) -> None:
        """Queues one message, given in hexadecimal. It runs on the thread that reads the subprocess."""
        status, *data = bytes.fromhex(line)
        if (kind := status >> 4) in _KINDS and data:
            value = _MAX_VALUE if kind == _PROGRAM else 0 if kind == _NOTE_OFF else data[-1]
            is_down = value > (_MAX_VALUE // 2 if _KINDS[kind] == "cc" else 0)
            control = f"{_KINDS[kind]} {data[0]} channel {status % 16 + 1}"
            if (
                self.learning is None
                and self._remote.is_recording()
                and _MARK.match(self._target_of(control) or "")
            ):
                self.inbox.serve_at_once((control, is_down), value / _MAX_VALUE)
            else:  # a press and its release are kept apart, so that a quick tap is not lost
                self.inbox.put((control, is_down), [value / _MAX_VALUE])

    def _target_of(self, control: str) -> str | None:
        """Returns the setting or command that the `midi` table assigns to a MIDI control, or None if there is none.

        An entry for the control's own channel wins over one for all channels.
        """
        table = self._options.midi
        return table.get(control) or table.get(control.partition(" channel")[0])

    def _handle(self, key: tuple[str, bool], share: float) -> None:
        control, is_down = key
        is_knob = control.startswith("cc")
        is_press = is_down and not (is_knob and control in self._pressed)
        if is_down:
            self._pressed.add(control)
        else:
            self._pressed.discard(control)
        if self.learning is not None and (is_knob or is_down):
            job, self.learning = self.learning, None
            self._remote.assign_midi(control, job)
            log.info("MIDI %s now works %s.", control, self._options.midi[control])
        elif (target := self._target_of(control)) is not None:
            self._remote.handle_control(target, share, is_press, is_knob)
        elif is_knob or is_down:
            raise UnknownError(f"{control} works nothing. Give it a job in the panel's MIDI section.")
