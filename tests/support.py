"""Helpers for tests of every part."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from kinectviz.sources.sink import Sink
from kinectviz.tracking.pose.files import cache_folder

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
POSE_MODEL = Path(os.environ.setdefault("KINECTVIZ_TEST_MODEL", str(cache_folder())))  # workers inherit it
# With the model at hand, every live source would get bodies. Tests of it give this folder as `pose_model`.
os.environ["KINECTVIZ_CACHE"] = str(ROOT / "tests" / "no-cache")


def require(available, reason):
    """Skip for a user who lacks something. CI must lack nothing."""
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_module(name):
    require(find_spec(name), f"{name} is not installed")


def run_cli(*arguments, cwd=None, env=None, timeout=180):
    """Run the command in a process of its own, with no display unless `env` gives one."""
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    command = [sys.executable, "-m", "kinectviz", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment | (env or {}), capture_output=True, text=True, timeout=timeout
    )


def assert_one_error(result, *phrases):
    """The command failed with a single message, which holds these phrases, and no traceback."""
    errors = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    assert result.returncode == 1, result.stderr
    assert len(errors) == 1, result.stderr
    assert "Traceback" not in result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


class Listener(Sink):
    """Keeps all that a pipeline gives its sinks."""

    def __init__(self):
        self.frames, self.sets, self.silences = [], [], 0

    def on_frame(self, frame, calibration):
        self.frames.append(frame)

    def on_set(self, frames):
        self.sets.append(frames)

    def on_silence(self):
        self.silences += 1
