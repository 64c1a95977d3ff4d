"""How many of the frames that a Kinect produces the reader gets, against the stand-in runtime under Wine.

The counts are the stand-in's own, from `Open` to `Close`. The target is 97% of depth and of bodies.
Also the share of sets that have their own body when bodies are late, for which the target is 95%, and
how long Ctrl-C takes to end the program, for which the target is a second.
"""

import signal
import sys
import tempfile
import time
from argparse import ArgumentParser
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.drivers.kinect2.wine_runner import Windows, install_dependencies

TARGET = 0.97
START_UP_SECONDS = 2
LOOP = """
import time, kinectviz
with kinectviz.open("kinect") as source:
    for frames in source.clip(seconds={seconds}):
        busy_until = time.perf_counter() + {busy}
        while time.perf_counter() < busy_until:
            pass
"""
SCENARIOS = {
    "one person": "",
    "color at 15 fps": "color_fps=15",
    "bodies 20 ms late": "body_lag=20",
    "six people": "people=6",
}
LATE_BODIES = ("body_lag=40", "body_lag=120", "body_lag=250", "body_fps=10")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--only", default="", metavar="WORD", help="run the cases whose name holds this")
    arguments = parser.parse_args()
    programs = {
        "for loop": ("-c", LOOP.format(seconds=arguments.seconds, busy=0)),
        "for loop, never idle": ("-c", LOOP.format(seconds=arguments.seconds, busy=0.1)),
        "viewer": ("-m", "kinectviz", "kinect", "--seconds", arguments.seconds + START_UP_SECONDS),
    }
    install_dependencies()
    with tempfile.TemporaryDirectory() as folder:
        for program_name, program in programs.items():
            for scenario_name, scenario in SCENARIOS.items():
                if arguments.only in (name := f"{program_name}: {scenario_name}"):
                    print(
                        f"{name:42}{shares(Windows(Path(folder)).python(*program, scenario=scenario))}", flush=True
                    )
        for scenario in LATE_BODIES:
            if arguments.only in (name := f"pairing: {scenario}"):
                _, seen = Windows(Path(folder)).watch(scenario, round(30 * arguments.seconds))
                print(f"{name:42}{pairing_of(seen.sets)}", flush=True)
        for name, command in (("Ctrl-C: viewer", ("kinect",)), ("Ctrl-C: record", ("record", "-o", "take.mcap"))):
            if arguments.only in name:
                print(f"{name:42}{seconds_to_end(Windows(Path(folder)), command, arguments.seconds):.2f} s")


def seconds_to_end(windows, command, after_seconds):
    with windows.start("-m", "kinectviz", *command) as process:
        time.sleep(START_UP_SECONDS + after_seconds)
        interrupted = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait(60)
        seconds = time.perf_counter() - interrupted
        windows.finish(process).assert_clean()
    return seconds


def pairing_of(sets):
    own = sum(each.bodies.time == each.time for each in sets if each.bodies)
    others = sum(each.bodies is not None for each in sets) - own
    vanished = sum(before.players > after.players for before, after in pairwise(sets))
    return f"own body {own / len(sets):6.1%} of {len(sets)}  another's {others}  players vanished {vanished} times"


def shares(run):
    assert run.returncode == 0, run.stderr
    run.assert_clean()
    counts = {name: run.report["streams"][name] for name in ("depth", "body", "color")}
    share = {name: each["acquired"] / each["produced"] for name, each in counts.items()}
    figures = "  ".join(f"{name} {share[name]:6.1%} of {each['produced']}" for name, each in counts.items())
    return figures + ("" if min(share["depth"], share["body"]) >= TARGET else "  BELOW TARGET")


if __name__ == "__main__":
    main()
