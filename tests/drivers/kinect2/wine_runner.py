"""Runs Windows Python under Wine, with the stand-in for the Kinect runtime."""

import json
import os
import pickle
import subprocess
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import ROOT

WINE_PYTHON = ROOT / "tests" / "standin" / "wine-python"
NO_RUNTIME = {"WINEDLLOVERRIDES": "kinect20=d"}
FAULTS = ("alive", "over_released", "used_after_release", "rejected", "unimplemented")
_WRITE_ENTRY_POINTS = """
import pathlib, sys, sysconfig
folder = pathlib.Path(sysconfig.get_path('purelib'), 'kinectviz-0.dist-info')
folder.mkdir(exist_ok=True)
metadata = 'Metadata-Version: 2.1\\nName: kinectviz\\nVersion: 0\\n'
files = {'METADATA': metadata, 'entry_points.txt': sys.stdin.read()}
for name, text in files.items():
    if not (folder / name).exists() or (folder / name).read_text() != text:  # other runs may be reading it
        (folder / name).write_text(text)
"""


def windows_path(path):
    return f"Z:{path}"


def install_dependencies():
    """Installs the project's dependencies and entry points, but not its code.

    All runs on a machine share the packages, so each puts its own checkout on PYTHONPATH.
    """
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    flags = [word for dependency in project["dependencies"] for word in ("--install", dependency)]
    entry_points = "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in project["entry-points"].items()
    )
    command = [WINE_PYTHON, *flags, "--", "-c", _WRITE_ENTRY_POINTS]
    done = subprocess.run(command, input=entry_points, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@dataclass
class Run:
    returncode: int
    stdout: str
    stderr: str
    report: dict | None

    def assert_clean(self):
        """Everything opened was closed, and the runtime was never misused."""
        assert "Traceback" not in self.stderr, self.stderr
        assert {fault: self.report[fault] for fault in FAULTS if self.report[fault]} == {}
        assert self.report["opens"] == self.report["closes"] > 0

    def missed(self, stream):
        counts = self.report["streams"][stream]
        return counts["produced"] - counts["acquired"]


class Windows:
    """Starts programs in a folder of their own."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._report = folder / "report.json"

    @contextmanager
    def start(self, *arguments, scenario="", env=None):
        self._report.unlink(missing_ok=True)
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | {
            "PYTHONPATH": windows_path(ROOT),
            "PYTHONUTF8": "1",
            "KINECT_STANDIN": scenario,
            "KINECT_STANDIN_REPORT": windows_path(self._report),
        }
        with subprocess.Popen(
            [WINE_PYTHON, *map(str, arguments)],
            cwd=self.folder,
            env=environment | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=240)
        report = json.loads(self._report.read_text("utf-8")) if self._report.exists() else None
        return Run(process.returncode, stdout, stderr, report)

    def python(self, *arguments, **how):
        with self.start(*arguments, **how) as process:
            return self.finish(process)

    def kinectviz(self, *arguments, **how):
        return self.python("-m", "kinectviz", *arguments, **how)

    def watch(self, scenario, until_frame, **options):
        """Read the Kinect up to a frame of the scene; returns the run and what `watcher.py` saw."""
        run = self.python(
            "-m", "tests.drivers.kinect2.watcher", until_frame, json.dumps(options), scenario=scenario
        )
        assert run.returncode == 0, run.stderr
        run.assert_clean()
        return run, pickle.loads((self.folder / "seen.pickle").read_bytes())
