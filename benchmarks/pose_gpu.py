"""Times the pose model with `--pose-device cpu` and `gpu`, and measures how far apart their joints are.

python benchmarks/pose_gpu.py [FRAMES] [RUNS]

The first table reads the demo through `kinectviz.open`. The second times each network that can run on the GPU,
with the handing over of the image and its outputs. It needs the fetched model, and no other data.
"""

import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np

import kinectviz
from kinectviz.model.arrays import F32Array
from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.tracking.pose.files import read_hand_model, read_model
from kinectviz.tracking.pose.hand_networks import PalmDetector
from kinectviz.tracking.pose.networks import Networks
from kinectviz.tracking.pose.runtime import Network

FRAMES = int(sys.argv[1]) if len(sys.argv) > 1 else 45
RUNS = int(sys.argv[2]) if len(sys.argv) > 2 else 30
DEVICES = ("cpu", "gpu")


def read_demo(name: str, **options: str) -> list[list[F32Array]]:
    """Prints a row of times for reading the demo, and returns each frame's joints for each body."""
    began = time.perf_counter()
    with kinectviz.open("demo", streams="depth,color,bodies", **options) as source:
        opened = time.perf_counter()
        joints, times = [], []
        for frames in islice(source, FRAMES + 1):
            joints.append([body.positions for body in frames.bodies])
            _images = frames.depth, frames.color  # so that the demo draws them, with or without the model
            times.append(time.perf_counter())
    each_ms = 1000 * np.diff(times)
    figures = f"{opened - began:.1f} | {times[0] - opened:.1f} | {np.median(each_ms):.1f}; {each_ms.mean():.1f}"
    print(f"| {name} | {figures} | {sum(map(len, joints))} |", flush=True)
    return joints


def report_demo() -> None:
    """Prints the times from end to end, and the distance between the two devices' joints."""
    print(f"| {FRAMES + 1} frames | Opening, s | First frame, s | ms a later frame: median; mean | Bodies |")
    read_demo("The demo alone")
    on_cpu, on_gpu = (read_demo(device, skeletons="model", pose_device=device) for device in DEVICES)
    apart = [
        min((np.linalg.norm(body - other, axis=1) for other in others), key=np.mean)
        for bodies, others in zip(on_cpu, on_gpu, strict=True)
        if others
        for body in bodies
    ]
    print(f"Between their joints: median {1000 * np.median(apart):.1f} mm, largest {1000 * np.max(apart):.1f} mm")


def networks_on(device: str) -> dict[str, Network]:
    """Returns the networks that can run on the GPU, by name. They load side by side, to save time."""
    with ThreadPoolExecutor() as pool:
        palm = pool.submit(PalmDetector, read_hand_model()[1], device)
        pose = Networks(read_model(), device)
        assert pose.hand is not None
        return {
            "Body": pose._body,
            "Body with its mask": pose._masking,
            "Hand": pose.hand._network,
            "Palm detector": palm.result()._network,
        }


def milliseconds(work: Callable[[], object], count: int) -> float:
    """Returns the median wall time of `count` calls, after one that is not timed."""
    times = []
    for _ in range(count + 1):
        work()
        times.append(time.perf_counter())
    return 1000 * float(np.median(np.diff(times)))


def run_times(network: Network) -> str:
    """Returns a table cell with the time of one run, and that of a run for each person of a full crowd at once."""
    image = np.random.default_rng(0).integers(0, 256, (network.side, network.side, 3), np.uint8)
    alone = milliseconds(partial(network.run, image), RUNS)
    with ThreadPoolExecutor(MAX_PLAYERS) as pool:
        crowd = milliseconds(lambda: list(pool.map(network.run, [image] * MAX_PLAYERS)), 1 + RUNS // MAX_PLAYERS)
    return f"{alone:.1f}; {crowd:.1f}"


def report_networks() -> None:
    """Prints each network's times."""
    print(f"\n| ms: one run; {MAX_PLAYERS} at once | {' | '.join(DEVICES)} |", flush=True)
    on_cpu, on_gpu = map(networks_on, DEVICES)
    for name in on_cpu:
        print(f"| {name} | {run_times(on_cpu[name])} | {run_times(on_gpu[name])} |", flush=True)


def main() -> int:
    """Prints both tables, even if one fails, and returns the exit status."""
    status = 0
    for report in (report_demo, report_networks):
        try:
            report()
        except Exception:  # noqa: BLE001 - it is printed
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
    return status


if __name__ == "__main__":
    sys.exit(main())
