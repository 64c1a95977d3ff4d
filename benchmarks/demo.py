"""How long the demo takes to give its first frame, and each frame after that."""

import subprocess
import sys
import time
from collections import defaultdict
from statistics import median

import kinectviz

FIRST_FRAME = """
import time
start = time.perf_counter()
import kinectviz
next(iter(kinectviz.open("demo")))
print(time.perf_counter() - start)
"""


def main() -> None:
    starts = [float(subprocess.check_output([sys.executable, "-c", FIRST_FRAME])) for _ in range(3)]
    print(f"from import to the first frame: {median(starts):.2f} s")
    costs = defaultdict(list)
    with kinectviz.open("demo") as source:
        before = time.process_time()
        for frames in source.clip(0, 28):
            now = time.process_time()
            costs[len(frames.bodies)].append(now - before)
            before = now
    for people, seconds in sorted(costs.items()):
        print(f"a frame with {people} in view: {median(seconds) * 1000:.1f} ms of one core")


if __name__ == "__main__":
    main()
