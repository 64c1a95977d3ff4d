"""Measures how far a take's sound is from its playhead, through JACK's dummy driver. It needs jackd.

The sound's level says its time. A second JACK client records it, and notes when each block reached the output port.
"""

import atexit
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from kinectviz.model.clock import SECOND, now_ns
from kinectviz.viewer.launch import open_viewer
from tests.show.takes import write_take
from tests.show.test_take_speaker import RAMP_SECONDS, RATE, write_ramp

SECONDS_EACH = 3
SETTLED_SECONDS = 0.04
CASES = {
    "play": [],
    "seek": [("scrub", 10)],
    "resume after a pause": [("pause",), ("scrub", 30), None, ("pause",)],
    "loop of 1 s": [("loop", 30, 59)],
    "speed 2": [("loop-all",), ("set", "speed", 2)],
    "speed 0.5": [("set", "speed", 0.5)],
}
"""The commands that each measurement begins with. None waits for a moment."""


def main():
    os.environ.update(JACK_DEFAULT_SERVER=f"kinectviz-{os.getpid()}", JACK_NO_START_SERVER="1")
    with ExitStack() as parts:
        folder = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        command = ["jackd", "--no-realtime", "-n", os.environ["JACK_DEFAULT_SERVER"], "-d", "dummy"]
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(server.terminate)  # after sounddevice's own, which aborts without its server
        subprocess.run(["jack_wait", "-w", "-t", "30"], check=True, capture_output=True)
        take = write_take(folder / "take.mcap", numbers=range(RAMP_SECONDS * 30))
        values = {"window": False, "audio": str(write_ramp(folder / "ramp.wav"))}
        measure(parts.enter_context(open_viewer(take, values)))


def measure(loop):
    while not (loop.connections.speaker.current and loop.connections.speaker.current.helper):
        loop.step()
    loop.connections.speaker.current.helper.wait_ready()
    import sounddevice  # only now does it find the speaker's ports

    transport, heard = loop.show.source.transport, []

    def hear(block, count, times, status):
        at_ns = now_ns()
        heard.append((at_ns / SECOND, block[0, 0] * RAMP_SECONDS, *transport.playhead(at_ns)))

    def play(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            loop.step()

    with sounddevice.InputStream(RATE, device="PortAudio", channels=1, callback=hear, latency="low"):
        for name, commands in CASES.items():
            for command in commands:
                loop.commands.run(*command) if command else play(0.5)
            heard.clear()
            began = now_ns() / SECOND
            play(SECONDS_EACH)
            at, sound, playhead_ns, speed = np.array([each for each in heard if each[3]]).T
            lead = (sound - playhead_ns / SECOND) / speed
            settled = at[np.argmax(np.abs(lead - np.median(lead)) < SETTLED_SECONDS)] - began
            low, middle, high = np.quantile(lead[at >= began + settled], (0.05, 0.5, 0.95)) * 1000
            print(
                f"{name}: the sound leads by {middle:+.0f} ms (5 to 95 %: {low:+.0f} to {high:+.0f}), "
                f"and is in step after {settled * 1000:.0f} ms"
            )


if __name__ == "__main__":
    main()
