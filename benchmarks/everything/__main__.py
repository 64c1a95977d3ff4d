"""Times the chosen rows, and prints them with the worst ratio first."""

import logging
import resource
import sys
import time
import traceback
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import everything
from benchmarks.everything.inputs import LARGE, SMALL, Inputs
from benchmarks.everything.races import Call, Race, UnavailableError

TURNS = 5
RACE_SECONDS = 0.6
"""The CPU time after which a race gets no further turn."""
SAMPLE_SECONDS = 0.001
"""The least CPU time of one sample. A quicker call is repeated until it takes that long."""
SLIGHT_SECONDS = 0.001
"""A row that takes less than this on the large input is listed apart, since nobody waits for it."""


class Result(NamedTuple):
    """The seconds of CPU time that our call and its peer took on one input."""

    ours: float
    peer: float
    peer_name: str

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    def __str__(self) -> str:
        return f"{1000 * self.ours:11.3f}{1000 * self.peer:10.3f}{self.ratio:9.1f}"


def cpu_seconds() -> float:
    """Returns the CPU time of this process and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds_of(call: Call) -> float:
    """Returns the CPU time of one call."""
    repeats = 1
    while True:
        began = cpu_seconds()
        for _ in range(repeats):
            call()
        if (seconds := cpu_seconds() - began) >= SAMPLE_SECONDS:
            return seconds / repeats
        repeats *= 4


def result_of(race: Race) -> Result:
    """Calls the two sides in turn, and returns their median times. The first turn counts only if it is the last."""
    began, turns = cpu_seconds(), []
    while len(turns) <= TURNS and cpu_seconds() - began < RACE_SECONDS:
        turns.append((seconds_of(race.ours), seconds_of(race.peer)))
    return Result(*map(median, zip(*(turns[1:] or turns), strict=True)), race.peer_name)


def print_table(title: str, names: list[str], small: dict[str, Result], large: dict[str, Result]) -> None:
    """Prints the rows of these names, with the worst ratio on the large input first."""
    if names:
        print(f"\n{title:48}  Small, ms      Peer    Ratio  Large, ms      Peer    Ratio  The peer or floor")
    for name in sorted(names, key=lambda name: -large[name].ratio):
        print(f"{name:48}{small[name]}{large[name]}  {large[name].peer_name}")


def main() -> int:
    parser = ArgumentParser(description=everything.__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("filters", nargs="*", default=[""], metavar="FILTER")
    filters = parser.parse_args().filters
    if not (names := [name for name in everything.ROWS if any(text in name for text in filters)]):
        parser.error("no row has that in its name")
    logging.getLogger("kinectviz").setLevel(logging.ERROR)
    results, untimed, status = {SMALL: {}, LARGE: {}}, {}, 0
    for size, own in results.items():
        with TemporaryDirectory() as folder, ExitStack() as opened:
            inputs = Inputs(size, Path(folder), opened)
            for name in (name for name in names if name not in untimed):
                try:
                    own[name] = result_of(everything.ROWS[name](inputs))
                    print(f"{size.name} {name:48}{own[name]}", file=sys.stderr, flush=True)
                except UnavailableError as error:
                    untimed[name] = str(error)
                except Exception:  # noqa: BLE001 (one broken row must not cost the whole run)
                    untimed[name], status = f"It failed.\n{traceback.format_exc()}", 1
    small, large = results.values()
    print_table(
        "A millisecond or more", [name for name in large if large[name].ours >= SLIGHT_SECONDS], small, large
    )
    print_table("Under a millisecond", [name for name in large if large[name].ours < SLIGHT_SECONDS], small, large)
    for name, reason in untimed.items():
        print(f"\nNot timed: {name}. {reason}")
    return status


if __name__ == "__main__":
    sys.exit(main())
