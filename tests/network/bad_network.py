"""A server and a client in two network namespaces, joined by a link that delays, jitters, loses and parts.

It makes the namespaces itself, so it needs Linux and root. It prints what it measured as JSON:
python -m tests.network.bad_network [SECONDS_FOR_EACH_STAGE]
"""

import fcntl
import heapq
import json
import os
import random
import select
import struct
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import kinectviz
from kinectviz.network.keys import write_key
from tests.sources.rigs.ticking import is_sound

CLIENT, SERVER = "192.0.2.1", "192.0.2.2"
DELAY, JITTER, LOSS = 0.015, 0.01, 0.01
_SET_INTERFACE, _PLAIN_PACKETS = 0x400454CA, 0x1001


def run(*words):
    subprocess.run(list(map(str, words)), check=True)


class Link(threading.Thread):
    """Carries packets between two TUN devices. Each way, they keep their order."""

    def __init__(self):
        super().__init__(daemon=True)
        self.is_cut = self.is_over = False
        self._ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
        for end, name in zip(self._ends, (b"near", b"far"), strict=True):
            fcntl.ioctl(end, _SET_INTERFACE, struct.pack("16sH22x", name, _PLAIN_PACKETS))

    def __enter__(self):
        self.start()

    def __exit__(self, *_):
        self.is_over = True
        self.join()

    def run(self):
        chance, flying, last_due = random.Random(0), [], dict.fromkeys(self._ends, 0.0)
        while not self.is_over:
            wait = max(0, flying[0][0] - time.perf_counter()) if flying else 0.1
            for end in select.select(self._ends, [], [], wait)[0]:
                packet = os.read(end, 2**16)
                if not self.is_cut and chance.random() > LOSS:
                    last_due[end] = max(
                        last_due[end] + 1e-6, time.perf_counter() + DELAY + JITTER * chance.random()
                    )
                    heapq.heappush(flying, (last_due[end], sum(self._ends) - end, packet))
            while flying and flying[0][0] <= time.perf_counter():
                os.write(*heapq.heappop(flying)[1:])


@contextmanager
def far_machine():
    """The command that enters it."""
    with subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdin.write(b"\n")
        holder.stdin.flush()
        holder.stdout.readline()
        enter = ["nsenter", "--net", "--target", str(holder.pid)]
        run("ip", "link", "set", "far", "netns", holder.pid)
        for there, name, own, other in (([], "near", CLIENT, SERVER), (enter, "far", SERVER, CLIENT)):
            run(*there, "ip", "address", "add", own, "peer", other, "dev", name)
            run(*there, "ip", "link", "set", name, "up")
            run(*there, "ip", "link", "set", "lo", "up")  # which a server's gate relays over
        yield enter


@contextmanager
def server(enter, key, clock_offset):
    """Its monotonic clock is this many seconds ahead. It ends by being killed."""
    own_clock = ["unshare", "--time", f"--monotonic={clock_offset}", "--kill-child"]
    command = [
        *enter,
        *own_clock,
        sys.executable,
        "-m",
        "tests.sources.rigs.ticking",
        f"{SERVER}:7447",
        key,
        clock_offset,
    ]
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE) as process:
        try:
            yield
        finally:
            process.kill()


def measure(seconds, key):
    link, seen, report = Link(), [], {}

    def watch(sets, stage):
        """From now until frames from after now have come for `seconds`."""
        began = time.perf_counter()
        for frames in sets:
            seen.append(frames)
            if frames.bodies and frames.bodies[0].id / 1e9 > began:
                resumed = report.setdefault(f"seconds_to_frames_{stage}", round(time.perf_counter() - began, 2))
                if time.perf_counter() > began + resumed + seconds:
                    return

    with far_machine() as enter, link, ExitStack() as first_server:
        first_server.enter_context(server(enter, key, 1000))
        with kinectviz.open(f"zenoh://{SERVER}:7447", key=key, wait=60) as source:
            sets = iter(source)
            watch(sets, "at_first")
            link.is_cut = True
            time.sleep(max(seconds, 3.5))
            link.is_cut = False
            watch(sets, "after_partition")
            first_server.close()
            with server(enter, key, 77):
                watch(sets, "after_kill")
    errors = [
        abs(frames.parts["bodies"].arrival_ns - frames.bodies[0].id) / 1e6 for frames in seen if frames.bodies
    ]
    return report | {
        "sets": len(seen),
        "with_body": len(errors),
        "wrong": sum(not is_sound(frames) for frames in seen),
        "time_runs_forward": bool((np.diff([frames.time_ns for frames in seen]) > 0).all()),
        "clock_error_ms": dict(
            zip(("median", "worst"), np.quantile(errors, (0.5, 1)).round(2).tolist(), strict=True)
        ),
    }


if __name__ == "__main__":
    if "inside" not in sys.argv:
        os.execvp(
            "unshare",
            ["unshare", "--net", sys.executable, "-m", __spec__.name, *(sys.argv[1:] or ["20"]), "inside"],
        )
    with tempfile.TemporaryDirectory() as folder:
        write_key(Path(folder, "a.key"))
        print(json.dumps(measure(float(sys.argv[1]), Path(folder, "a.key"))))
