"""A show without a window: what a flood of OSC costs, how soon a message is seen, and how a kiosk recovers.

python -m benchmarks.show [flood] [latency] [kiosk]
"""

import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import kinectviz
from kinectviz.viewer.launch import open_viewer
from tests.show.conftest import free_port, packet, send_to
from tests.show.receivers import UdpReceiver
from tests.show.test_kiosk import running_kiosk
from tests.sources.fakes import eventually

SAMPLE = str(Path(__file__).parent.parent / "recordings/demo.mcap")
FLOODS = {
    "valid": lambda n: packet(("dim", "hue", "brightness", "contrast", "smoothing-beta")[n % 5], n % 100 / 1000),
    "out of range": lambda n: packet(("dim", "near", "colormap")[n % 3], 1000.0 + n),
    "unknown": lambda n: packet(f"{('param/', '')[n % 2]}x{n}", 1.0),
    "not OSC": lambda n: n.to_bytes(4) * 8,
}


def send_forever() -> None:
    """10,000 a second, of the kind and to the port that the last line of input names."""
    packets = {name: [make(number) for number in range(10_000)] for name, make in FLOODS.items()}
    os.set_blocking(0, False)
    print(flush=True)
    port, sent, began = None, 0, time.perf_counter()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        while True:
            if line := sys.stdin.readline():
                port, kind = line.strip().split(" ", 1)
            due = int((time.perf_counter() - began) * 10_000)
            for number in range(sent, due) if port else ():
                sender.sendto(packets[kind][number % 10_000], ("127.0.0.1", int(port)))
            sent = due
            time.sleep(0.002)


def flood() -> None:
    """Pictures are drawn flat out. In the quiet turns the same flood goes to a socket that nobody reads."""
    logging.getLogger("kinectviz.show").setLevel(logging.ERROR)
    port, command = free_port(), [sys.executable, "-m", "benchmarks.show", "send_forever"]
    values = {"window": False, "osc_in": port, "size": (640, 360)}
    with (
        socket.socket(type=socket.SOCK_DGRAM) as unread,
        open_viewer(SAMPLE, values) as loop,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as sender,
    ):
        unread.bind(("127.0.0.1", 0))
        sender.stdout.readline()
        counts = loop.connections.osc.current.inbox.counts

        def turn(to: int, kind: str) -> tuple[float, float]:
            print(to, kind, file=sender.stdin, flush=True)
            began, used, pictures = time.perf_counter(), time.process_time(), 0
            while time.perf_counter() - began < 0.4:
                loop.step()
                loop.show.draw((640, 360))
                loop.show.compositor.gpu.gl.finish()
                pictures += 1
            return pictures / (time.perf_counter() - began), (time.process_time() - used) / pictures

        try:
            turn(port, "valid")
            loop.show.source.transport.paused = True  # so that every picture is the same work
            for kind in FLOODS:
                before = counts.total()
                turns = [(*turn(unread.getsockname()[1], kind), *turn(port, kind)) for _ in range(13)][1:]
                quiet, quiet_cpu, flooded, flooded_cpu = (
                    sum(each) / len(turns) for each in zip(*turns, strict=True)
                )
                print(
                    f"{kind}: {quiet:.1f} fps, flooded {flooded:.1f} ({flooded / quiet - 1:+.1%}); "
                    f"CPU for a picture {quiet_cpu * 1000:.0f} ms, {flooded_cpu / quiet_cpu - 1:+.1%}; "
                    f"{counts.total() - before} counted"
                )
        finally:
            sender.kill()


def latency() -> None:
    with closing(UdpReceiver()) as receiver:
        port, delays = free_port(), []
        flags = f"--no-window --send {receiver.url} --osc-in {port} --no-cloud --no-grid --effect none"
        with subprocess.Popen([sys.executable, "-m", "kinectviz", SAMPLE, *flags.split()]) as show:
            try:
                eventually(lambda: receiver.shows((0, 0, 0)))
                for color in [(255, 0, 0), (0, 0, 255)] * 10:
                    time.sleep(0.21)
                    began = time.perf_counter()
                    send_to(port, packet("background", bytes(color).hex()))
                    eventually(lambda color=color: receiver.shows(color))
                    delays.append(1000 * (time.perf_counter() - began))
            finally:
                show.terminate()
    print(
        f"from an OSC message to the decoded 720p picture: median {median(delays):.0f} ms, worst {max(delays):.0f}"
    )


def kiosk() -> None:
    with tempfile.TemporaryDirectory() as name, running_kiosk(Path(name), "--record") as (_, shows):

        def takes(count: int) -> list[Path]:
            found = sorted(Path(name).glob("recordings/*.mcap"))
            return found if len(found) == count else []

        for number, fault in enumerate((signal.SIGKILL, signal.SIGSTOP)):
            path = eventually(lambda number=number: takes(number + 1))[-1]
            time.sleep(4)
            os.kill(shows()[-1], fault)
            stopped = time.perf_counter()
            eventually(lambda number=number: takes(number + 2))
            back = time.perf_counter() - stopped
            with kinectviz.open(path) as take:
                lost = stopped - max(part.arrival_ns for part in take[-1].parts.values()) / 1e9
            print(f"{fault.name}: recording again after {back:.1f} s; the take lost its last {lost:.2f} s")


if __name__ == "__main__":
    for measure in (flood, latency, kiosk, send_forever):
        if measure.__name__ in sys.argv or (len(sys.argv) == 1 and measure is not send_forever):
            measure()
