"""The size of a bare install, and how long `kinectviz --help` takes there.

    python benchmarks/install.py [OTHER ...]

Each OTHER is another version to compare with, as pip takes it: a folder, a wheel or a git URL.
"""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
RUNS = 21


def install(project: str, environment: Path) -> Path:
    """Returns its `kinectviz` command. The environment has no pip, so that all it holds is counted."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    subprocess.run([sys.executable, "-m", "pip", "--python", environment, "install", "-q", project], check=True)
    return Path(sysconfig.get_path("scripts", "venv", {"base": str(environment)})) / "kinectviz"


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def help_seconds(command: Path) -> tuple[float, float]:
    """By the clock, and of CPU (which Windows gives as 0)."""
    start, before = time.perf_counter(), os.times()
    subprocess.run([command, "--help"], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def main() -> None:
    os.environ.pop("PYTHONPATH", None)
    projects = [str(ROOT), *sys.argv[1:]]
    with TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(number)) for number in range(len(projects))]
        commands = [install(project, folder) for project, folder in zip(projects, folders, strict=True)]
        # In turn, so that all meet the same load.
        rounds = [[help_seconds(command) for command in commands] for _ in range(RUNS)]
        for project, folder, runs in zip(projects, folders, zip(*rounds, strict=True), strict=True):
            clock, cpu = map(median, zip(*runs, strict=True))
            print(f"{project}: {megabytes(folder):.1f} MB; --help takes {clock:.3f} s, and {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
