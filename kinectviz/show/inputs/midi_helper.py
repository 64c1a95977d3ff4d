"""Runs as a subprocess that prints the messages of MIDI inputs, also of those that are plugged in later."""

import ctypes
import time
from contextlib import suppress
from typing import Any

from kinectviz.util.extras import import_extra
from kinectviz.util.subprocesses import DATA, READY, TROUBLE, say, serve

_CLIENT = "kinectviz"
_LOOK_AGAIN_SECONDS = 1.0


def input_names() -> list[str]:
    """Returns the names of this machine's MIDI inputs. Call it only in a child process."""
    return [name for _, name in _ports(_library(), {})]


def _library() -> Any:
    """Returns the MIDI library's module. Raises KinectVizError if it is not installed."""
    # The wheel's own copy of JACK's library is too old for today's servers. The system's, loaded first, wins.
    with suppress(OSError):
        ctypes.CDLL("libjack.so.0", ctypes.RTLD_GLOBAL)
    return import_extra("supriya_midi", "show")


def _main(wanted: str) -> None:
    midi = _library()
    opened: dict[tuple[Any, str], Any] = {}
    searchers: dict[Any, Any] = {}
    while True:
        found = _ports(midi, searchers)
        for gone in opened.keys() - found.keys():
            opened.pop(gone).close_port()
        for (system, name), number in found.items():
            if (system, name) not in opened and (wanted == "all" or wanted.lower() in name.lower()):
                with suppress(midi.RtMidiError):  # another program has it, which is said below
                    port = midi.MidiIn(system, _CLIENT)
                    port.set_callback(lambda message, *_: say(DATA, bytes(message).hex()))
                    opened[system, name] = port.open_port(number, "in")
        if opened:
            say(READY, f"MIDI from {', '.join(name for _, name in opened)}")
        else:
            names = ", ".join(name for _, name in found) or "none; plug one in"
            say(TROUBLE, f"--midi-in finds no free input '{wanted}'. This machine has: {names}.")
        time.sleep(_LOOK_AGAIN_SECONDS)


def _ports(midi: Any, searchers: dict[Any, Any]) -> dict[tuple[Any, str], int]:
    """Returns {(MIDI API, port name): port number} for every MIDI input port. An API is a system such as ALSA or
    JACK.

    `searchers` keeps the client that lists each API's ports, for reuse in the next call.
    """
    ports: dict[tuple[Any, str], int] = {}
    for system in midi.get_compiled_apis():
        with suppress(midi.RtMidiError, RuntimeError):  # Linux has ALSA and JACK, and may run neither
            searcher = searchers.pop(system, None) or midi.MidiIn(system, f"{_CLIENT}-search")
            if names := searcher.get_ports():  # without any, its server may have gone, so the next is a new one
                searchers[system] = searcher
            ports |= {(system, name): number for number, name in enumerate(names)}
    return ports


if __name__ == "__main__":
    serve(_main)
