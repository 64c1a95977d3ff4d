"""Rigs and serving.

python benchmarks/rig.py draw     the time to fuse and draw a set at 1920x1080, for one to eight v2 sensors
python benchmarks/rig.py serve    a full v2 stream of real frames over loopback: delay and bandwidth
python benchmarks/rig.py keyed    the same with a key, so through TLS and the server's gate
"""

import multiprocessing
import os
import signal
import sys
import time
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))

from frame import ours, samples, theirs
from recording import Replayer, real_shot
from rig_places import rig_sets

import kinectviz
from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.model.clock import now_ns
from kinectviz.model.frames import Stream
from kinectviz.network import protocol
from kinectviz.network.keys import write_key
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.sink import Sink
from kinectviz.tracking.fusion import Fusion
from tests.sources.rigs.ticking import free_port, serving

SECONDS = 10


def draw():
    for count in (1, 2, 4, 8):
        sets, fusion = rig_sets(count), Fusion()

        def fuse(frames, fusion=fusion):
            fusion.fuse(
                now_ns(), [(view.parts[Stream.BODIES], view.first_from_camera) for view in frames.views.values()]
            )

        with kinectviz.Renderer(size=(1920, 1080)) as renderer:
            jobs = ours(renderer), theirs(fuse)
            drawing, fusing = (1000 * np.median(samples(job, cycle(sets), 3, 5), axis=0)[0] for job in jobs)
        print(
            f"{count} sensors: draw {drawing:.2f} ms, fuse {fusing:.2f} ms; {(drawing + fusing) / count:.2f} each"
        )


def real_shots():
    bodies = np.random.default_rng(0).normal((0, 0, 3), 0.3, (2, 25, 3))
    return [real_shot(name, bodies, "bt601", "limited", False) for name in ("0025", "0050")]


def run_server(port, key):
    with serving(port, key, device=Replayer(real_shots(), 10**6)):
        time.sleep(10**4)


class Delays(Sink):
    def __init__(self):
        self.of = defaultdict(list)

    def on_frame(self, frame, _):
        self.of[frame.stream].append((now_ns() - frame.arrival_ns) / 1e6)

    def on_set(self, frames):
        self.of["whole set"].append((now_ns() - max(part.arrival_ns for part in frames.parts.values())) / 1e6)


def run_client(port, key, has_frames):
    with kinectviz.open(f"zenoh://127.0.0.1:{port}", key=key) as source:
        for _ in source:
            has_frames.set()


def watch(client, title, seconds):
    client.attach(delays := Delays())
    client.run(seconds)
    client.detach(delays)
    print(title)
    for name, own in sorted(delays.of.items()):
        median, most, worst = np.quantile(own, (0.5, 0.95, 1))
        print(f"  {name}: {len(own) / seconds:.1f} a second; {median:.1f} ms, 95 % {most:.1f}, worst {worst:.1f}")


def serve(key=None):
    megabits = Counter()
    for frame in (frame for shot in real_shots() for frame in shot.parts.values()):
        megabits[frame.stream] += len(protocol.Packet.of_frame(frame, JpegEncoder()).data) * 8 * 30 / 2e6
    print(f"A full v2 stream: {megabits.total():.0f} Mbit/s, of which color is {megabits[Stream.COLOR]:.0f}")
    processes, port = multiprocessing.get_context("spawn"), free_port()
    processes.Process(target=run_server, args=(port, key), daemon=True).start()
    with open_pipeline(
        f"zenoh://127.0.0.1:{port}", SourceOptions(streams="depth,bodies,body_index", key=key)
    ).prepare() as client:
        watch(client, "From reaching the server to being decoded at the client, without color:", SECONDS)
    with open_pipeline(f"zenoh://127.0.0.1:{port}", SourceOptions(key=key)).prepare() as client:
        watch(client, "With color:", SECONDS)
        other = processes.Process(target=run_client, args=(port, key, has_frames := processes.Event()), daemon=True)
        other.start()
        has_frames.wait()
        os.kill(other.pid, signal.SIGSTOP)
        watch(client, "While another client is frozen:", SECONDS)
        other.kill()


def keyed():
    with TemporaryDirectory() as folder:
        write_key(key := Path(folder, "a.key"))
        serve(key)


if __name__ == "__main__":
    {"draw": draw, "serve": serve, "keyed": keyed}[sys.argv[1]]()
