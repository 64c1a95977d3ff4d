"""Installs kinectviz in fresh environments, and measures the install or runs the main jobs with it.

    python -m benchmarks.install size [OTHER ...]
    python -m benchmarks.install jobs [--installer NAME] [--origin wheel|git] [--all] [--python PATH]

`size` gives the size of a bare install, and how long `kinectviz --help` takes there. Each OTHER is another version
to compare with, as pip takes it: a folder, a wheel or a git URL.

`jobs` installs the last commit, and runs the main jobs outside the checkout. It needs Linux, git and Xvfb. The
installer is pip, or with uv on the PATH one of uv, uv-tool and uv-oldest, which takes the oldest versions of the
libraries that pyproject.toml allows.
"""

import os
import shlex
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from sysconfig import get_path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.soak import virtual_screen
from tests.support import ROOT

RUNS = 21
JOB_SECONDS = 600
EVERY_LOOK_AND_EFFECT = """
import kinectviz
from kinectviz.render.effects.effect_file import built_in_effects
from kinectviz.settings.looks import LOOKS

choices = [{"look": name} for name in LOOKS] + [{"effect": name} for name in built_in_effects()]
with kinectviz.open("recordings/duet.mcap") as take:
    for choice in choices:
        with kinectviz.Renderer(size=(64, 36), particles=1000, **choice) as renderer:
            renderer.draw(take[0])
            assert renderer.read().any(), choice
print(len(choices), "drawn")
"""
VERSIONS = """
import av, kinectviz, numpy, platform
print(f"Python {platform.python_version()}, av {av.__version__}, NumPy {numpy.__version__}, {kinectviz.__file__}")
"""


@dataclass(frozen=True)
class Job:
    """A command that a user would run, and what shows that it has worked."""

    command: str
    says: str = ""
    """Text that the command must print."""
    writes: str | None = None
    """A file that the command must leave."""
    extra: str | None = None
    """The extra without which the command must fail, with an error that names it."""


DUET = "recordings/duet.mcap"
SMALL = "--size 320x180"
JOBS = (
    Job("kinectviz --help", says="record"),
    Job("kinectviz devices"),
    Job("kinectviz doctor --seconds 2", says="GPU path"),
    Job(f"kinectviz {DUET} --size 640x360 --seconds 2"),
    Job(f"kinectviz demo --script examples/catch.py {SMALL} --seconds 1"),
    Job("kinectviz record demo -o take.mcap --seconds 0.5", writes="take.mcap"),
    Job(f"kinectviz record {DUET} -o compact.mcap --compact --seconds 0.5", writes="compact.mcap"),
    Job("kinectviz info compact.mcap", says="color"),
    Job(f"kinectviz render {DUET} -o look.png --look spotlight {SMALL} --frame 20", writes="look.png"),
    Job(f"kinectviz render {DUET} -o a.mp4 --audio examples/pulse.ogg {SMALL} --seconds 0.2", writes="a.mp4"),
    Job(f"kinectviz render {DUET} -o a.mov {SMALL} --seconds 0.1", writes="a.mov"),
    *(
        Job(f"kinectviz render examples/{name}.toml -o {name}.png {SMALL} --frame 2", writes=f"{name}.png")
        for name in ("mirror", "floor", "sandbox", "gallery", "rig")
    ),
    Job(f"kinectviz export {DUET} -o images --seconds 0.2", writes="images/intrinsic.json"),
    Job(f"kinectviz export {DUET} -o joints.csv --angles", writes="joints.csv"),
    Job(f"kinectviz export {DUET} -o report.html", writes="report.html"),
    Job(f"kinectviz export {DUET} -o cloud.ply", writes="cloud.ply"),
    Job(f"kinectviz export {DUET} -o walk.glb --character examples/astronaut.glb --seconds 1", writes="walk.glb"),
    Job(f"kinectviz export {DUET} -o mesh.usdc --mesh --seconds 0.1", writes="mesh.usdc", extra="usd"),
    Job(f"kinectviz export {DUET} -o smooth.trc --lowpass 6", writes="smooth.trc", extra="study"),
    Job(f"kinectviz export {DUET} -o bag.mcap --ros --seconds 0.2", writes="bag.mcap", extra="ros"),
    Job("kinectviz key stage.key", writes="stage.key", extra="network"),
    Job("kinectviz model fetch", says="The pose model is now in"),
    Job(
        "kinectviz export take.mcap -o bodies.csv --skeletons model --seconds 0.2",
        writes="bodies.csv",
        extra="pose",
    ),
    Job(
        "kinectviz record take.mcap -o hands.mcap --streams depth,color --fingers --seconds 0.1",
        writes="hands.mcap",
        extra="pose",
    ),
    Job("python examples/01_frames_as_arrays.py", says="right hand"),
    Job("python examples/03_own_window.py 0.1", says="was lit"),
    Job(f"python -c {shlex.quote(EVERY_LOOK_AND_EFFECT)}", says="drawn"),
    Job("kinectviz record example -o plugin.mcap --seconds 0.3", writes="plugin.mcap"),
)


def run(*command: str | Path, **options: object) -> None:
    subprocess.run(command, check=True, **options)


def scripts_of(environment: Path) -> Path:
    """Returns the folder that holds a virtual environment's commands."""
    return Path(get_path("scripts", "venv", {"base": str(environment)}))


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def help_seconds(command: Path) -> tuple[float, float]:
    """Returns (the seconds by the clock, the seconds of CPU) that --help takes. Windows gives the CPU's as 0."""
    start, before = time.perf_counter(), os.times()
    run(command, "--help", stdout=subprocess.DEVNULL)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used


def measure_size(arguments: Namespace) -> None:
    projects = [str(ROOT), *arguments.others]
    with TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(number)) for number in range(len(projects))]
        for project, folder in zip(projects, folders, strict=True):
            # The environment has no pip, so that all it holds is counted.
            run(sys.executable, "-m", "venv", "--without-pip", folder)
            run(sys.executable, "-m", "pip", "--python", folder, "install", "-q", project)
        # In turn, so that all meet the same load.
        rounds = [[help_seconds(scripts_of(folder) / "kinectviz") for folder in folders] for _ in range(RUNS)]
        for project, folder, runs in zip(projects, folders, zip(*rounds, strict=True), strict=True):
            clock, cpu = map(median, zip(*runs, strict=True))
            print(f"{project}: {megabytes(folder):.1f} MB; --help takes {clock:.3f} s, and {cpu:.2f} s of CPU")


def install(arguments: Namespace, clone: Path, folder: Path) -> Path:
    """Installs a clone and its example plug-in under `folder`, and returns the virtual environment."""
    url = f"git+file://localhost{clone}"  # pip 23 takes a URL after a name only if it has a host
    if arguments.origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--wheel-dir", folder, clone)
        url = next(folder.glob("*.whl")).as_uri()
    extras = ["all"] if arguments.all else []
    requirement = f"kinectviz[{','.join(extras)}] @ {url}"
    environment, plugin, python = folder / "kinectviz", clone / "examples" / "plugin", arguments.python
    if arguments.installer == "pip":
        run(python, "-m", "venv", environment)
        run(scripts_of(environment) / "pip", "install", "-q", requirement, plugin)
    elif arguments.installer != "uv-tool":
        run("uv", "venv", "-q", "--python", python, environment)
        if arguments.installer == "uv-oldest":
            oldest = "--resolution=lowest-direct", "--only-binary=:all:", "-r", clone / "pyproject.toml"
            run(
                "uv",
                "pip",
                "install",
                "-q",
                "--python",
                environment,
                *oldest,
                *(f"--extra={name}" for name in extras),
            )
        run("uv", "pip", "install", "-q", "--python", environment, requirement, plugin)
    else:
        places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        run(
            "uv",
            "tool",
            "install",
            "-q",
            "--python",
            python,
            requirement,
            "--with",
            plugin,
            env=os.environ | places,
        )
    return environment


def fault_of(job: Job, has_extras: bool, folder: Path, env: dict[str, str]) -> str | None:
    """Runs a job in a folder, and returns what went wrong with it, or None."""
    words = shlex.split(job.command)
    done = subprocess.run(words, cwd=folder, env=env, capture_output=True, text=True, timeout=JOB_SECONDS)
    said = done.stdout + done.stderr
    if job.extra and not has_extras:
        is_right = done.returncode == 1 and said.count("error: ") == 1 and f"kinectviz[{job.extra}]" in said
    else:
        has_written = job.writes is None or (folder / job.writes).exists()
        is_right = done.returncode == 0 and job.says in said and has_written
    return None if is_right and "Traceback" not in said else f"status {done.returncode}\n{said}"


def run_jobs(arguments: Namespace) -> None:
    folder = Path(mkdtemp(prefix="kinectviz-install-"))
    clone, desk = folder / "clone", folder / "desk"
    run("git", "clone", "-q", ROOT, clone)
    environment = install(arguments, clone, folder)
    print(f"The install takes {megabytes(environment):.0f} MB.", flush=True)
    for name in ("recordings", "examples"):
        shutil.copytree(clone / name, desk / name)
    shutil.rmtree(clone)
    failures = 0
    with virtual_screen() as display:
        env = os.environ | {
            "DISPLAY": display,
            "PATH": f"{scripts_of(environment)}{os.pathsep}{os.environ['PATH']}",
            "KINECTVIZ_CACHE": str(folder / "cache"),
            "KINECTVIZ_TRUST": str(folder / "trusted"),
            "KINECTVIZ_RECENT": str(folder / "recent.json"),
        }
        run("python", "-c", VERSIONS, cwd=desk, env=env)
        for job in JOBS:
            if fault := fault_of(job, arguments.all, desk, env):
                failures += 1
                print(f"FAILED: {job.command}: {fault}", flush=True)
    print(f"{len(JOBS) - failures} of {len(JOBS)} jobs passed. The install and its files are in {folder}.")
    sys.exit(bool(failures))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(required=True)
    size = tasks.add_parser("size")
    size.add_argument("others", nargs="*")
    size.set_defaults(task=measure_size)
    jobs = tasks.add_parser("jobs")
    jobs.add_argument("--installer", choices=("pip", "uv", "uv-tool", "uv-oldest"), default="pip")
    jobs.add_argument("--origin", choices=("wheel", "git"), default="wheel")
    jobs.add_argument("--all", action="store_true", help="install every extra")
    jobs.add_argument("--python", default=sys.executable)
    jobs.set_defaults(task=run_jobs)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    arguments.task(arguments)


if __name__ == "__main__":
    main()
