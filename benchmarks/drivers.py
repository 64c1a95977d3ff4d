"""Each driver against its stand-in: the share of frames that it delivers while the viewer draws (the target is
99%), and how soon it heals after being plugged in again (5 s). Also what the search for a camera adds to the start.

It needs what the tests need, and a DISPLAY: without one, run it under xvfb-run.
"""

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent))

from kinectviz.model.clock import NOMINAL_PERIOD_NS
from tests.drivers.bench import MAKES, Bench

SEARCH = """
import time
from kinectviz.cli.main import main
from kinectviz.drivers.registry import first_attached
import kinectviz.viewer.launch
before = time.process_time(); assert first_attached() is None; search = time.process_time() - before
main(["demo", "--seconds", "0.001"])
print(search, time.process_time())
"""


def share_of(stamps):
    return len(stamps) / (round((stamps[-1] - stamps[0]) / NOMINAL_PERIOD_NS) + 1)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--size", default="640x360")
    parser.add_argument("--only", default="", metavar="WORD", help="run the stand-ins whose name holds this")
    arguments = parser.parse_args()
    for standin in [name for name in MAKES if arguments.only in name]:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(standin, Path(folder))
            settings = {"size": arguments.size, "skeletons": "sensor"}
            (stamps, pictures), _ = bench.probe(
                "while_drawing", bench.source, arguments.seconds, settings, env={"DISPLAY": os.environ["DISPLAY"]}
            )
            waits, _ = bench.probe("healing", bench.source, 3)
        shares = ", ".join(f"{stream} {share_of(own):.1%}" for stream, own in stamps.items())
        print(f"{standin:16} heals in {max(waits):.1f} s; {pictures} pictures; {shares}", flush=True)
    if arguments.only in "start":
        runs = [subprocess.check_output([sys.executable, "-c", SEARCH], text=True).split() for _ in range(5)]
        search, start = (median(map(float, each)) for each in zip(*runs, strict=True))
        print(f"start: the search takes {1000 * search:.0f} ms, {search / start:.1%} of the CPU time")


if __name__ == "__main__":
    main()
