"""Carries out the actions that leave a show: sounds, OSC messages, photos and clips."""

import json
import logging
import socket
from functools import partial
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.triggers import OscMessage, Trigger
from kinectviz.show.triggers.booth import Booth
from kinectviz.show.triggers.errands import Errands
from kinectviz.util.addresses import udp_socket
from kinectviz.util.os_errors import os_reason
from kinectviz.util.subprocesses import Subprocess

log = logging.getLogger(__name__)

_SPEAKER_MODULE = "kinectviz.show.triggers.speaker_helper"
_MAX_WAITING_MESSAGES = 256
_MAX_WAITING_SOUNDS = 16
_MAX_REMEMBERED_WARNINGS = 64


class Outlets:
    """Holds what plays a show's sounds, sends its messages and saves its photos. No method waits for any of
    them.
    """

    def __init__(self, is_real_time: bool) -> None:
        """Without `is_real_time`, sounds are not played, but listed in `sounds` for a video's soundtrack."""
        self.booth = Booth()
        self.sounds: list[tuple[float, Path]] = []
        """The (seconds into the source, file) of the sounds that a soundtrack has yet to take."""
        self._is_real_time = is_real_time
        self._messages = Errands("messages", _MAX_WAITING_MESSAGES)
        self._requests = Errands("sounds", _MAX_WAITING_SOUNDS)
        self._errands = (self._messages, self._requests, self.booth.photos, self.booth.clips)
        self._speaker: Subprocess | None = None
        self._has_tried_speaker = False
        self._warned: list[str] = []

    def warn(self, message: object) -> None:
        """Logs a warning, unless it is among the latest. A trigger that fails would otherwise flood the log."""
        if (text := str(message)) not in self._warned:
            self._warned = [*self._warned[-_MAX_REMEMBERED_WARNINGS:], text]
            log.warning("%s", text)

    def has_room_for(self, name: str, trigger: Trigger) -> bool:
        """Returns whether the named trigger's photo or clip, if it takes one, could be kept. If not, it warns."""
        try:
            self.booth.check_room(name, trigger)
        except KinectVizError as error:
            self.warn(error)
            return False
        return True

    def prepare_speaker(self) -> None:
        """Starts the process that plays sounds, so that the first is not late. It warns if that cannot be done."""
        if self._is_real_time and not self._has_tried_speaker:
            self._has_tried_speaker = True
            try:
                self._speaker = Subprocess("Sound output", _SPEAKER_MODULE, needs="sounddevice", on_data=self.warn)
            except KinectVizError as error:
                self.warn(error.prefixed("Triggers play no sounds."))

    def play(self, path: str, seconds: float) -> None:
        """Plays a sound file over any that are playing. `seconds` is the time since the source's first set."""
        self.prepare_speaker()
        if not self._is_real_time:
            self.sounds.append((seconds, Path(path)))
        elif self._speaker is not None:
            self._requests.add(partial(self._speaker.tell, json.dumps(path)))

    def send(self, message: OscMessage, address: str) -> None:
        """Sends one OSC message to HOST:PORT."""
        self._messages.add(partial(_send, message, address))

    def update(self, seconds: float) -> None:
        """Reports what has failed in the background, and ends a clip that is over at the show's time `seconds`."""
        self.booth.update(seconds)
        if self._speaker is not None:
            self._speaker.report()
        self._report_failures()

    def close(self) -> None:
        """Stops the sounds, and waits until the photos, clips and messages that are under way are done."""
        self.booth.end_clip()
        if self._speaker is not None:
            self._speaker.close()
        for errands in self._errands:
            errands.close()
        self._report_failures()

    def _report_failures(self) -> None:
        for errands in self._errands:
            for error in errands.failures():
                self.warn(error)


def _send(message: OscMessage, address: str) -> None:
    """Sends one OSC message to HOST:PORT. Looking up the host's name may take long."""
    from kinectviz.outputs.osc.packets import datagrams

    sender, destination = udp_socket(address, "osc-to")
    try:
        with sender:
            if sender.family == socket.AF_INET:
                sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            for datagram in datagrams([message], in_bundles=False):
                sender.sendto(datagram, destination)
    except OSError as error:
        raise KinectVizError(f"Cannot send OSC to {address}: {os_reason(error)}. Check the network.") from error
