"""What `kinectviz export` keeps of a take, and what it says."""

import csv
import signal
import subprocess
import sys

import pytest

import kinectviz
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.frames import Stream
from tests.recording.takes import cli, make_set
from tests.sources.fakes import eventually


@pytest.fixture(scope="module")
def gapped(tmp_path_factory):
    """Three seconds of one person. Depth starts late, fails for a second, and ends early."""
    writer = TakeWriter(tmp_path_factory.mktemp("gapped") / "take.mcap")
    with kinectviz.open("demo", streams="bodies") as demo:
        for number in range(90):
            frames = make_set(number, bodies=demo[number].bodies[:1])
            writer.add_waiting(frames.parts[Stream.BODIES], frames.calibration)
            if 5 <= number < 30 or 60 <= number < 85:
                writer.add_waiting(frames.depth, frames.calibration)
    writer.close()
    return writer.path


def times_in(table):
    with table.open(encoding="utf-8", newline="") as file:
        return [round(float(row["time_s"]) * 30) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("name", "table", "flags"),
    [("a.csv", "a.csv", []), ("a.csv", "a.csv", ["--smooth"]), ("a", "a/joints.csv", [])],
)
def test_bodies_are_exported_where_depth_is_missing(gapped, tmp_path, name, table, flags):
    assert cli("export", gapped, "-o", tmp_path / name, *flags) == 0
    assert times_in(tmp_path / table) == list(range(90))


def test_a_trim_and_a_motion_file_keep_those_bodies_too(gapped, tmp_path, capsys):
    assert cli("export", gapped, "-o", tmp_path / "a.csv", "--start", 1, "--seconds", 1) == 0
    assert times_in(tmp_path / "a.csv") == list(range(35, 65))
    assert cli("export", gapped, "-o", tmp_path / "a.bvh") == 0
    output, errors = capsys.readouterr()
    assert "Wrote 90 frames" in output
    assert "filled" not in errors


@pytest.mark.parametrize(
    ("name", "flags", "phrase"),
    [
        ("a.csv", ["--max-players", 1], "--max-players has no effect"),
        ("a.csv", ["--smoothing-cutoff", 2], "unless you add --smooth"),
        ("a.csv", ["--sync", "newest"], "--sync is for live sources"),
        ("a.parquet", [], "will be a folder of images"),
    ],
)
def test_what_would_surprise_is_said(gapped, tmp_path, capsys, name, flags, phrase):
    assert cli("export", gapped, "-o", tmp_path / name, "--seconds", 0.2, *flags) == 0
    assert phrase in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
@pytest.mark.parametrize(("name", "stop"), [("a.csv", "SIGTERM"), ("images", "SIGHUP")])
def test_a_terminated_export_leaves_nothing_behind(tmp_path, name, stop):
    command = [sys.executable, "-m", "kinectviz", "export", "demo", "--seconds", "9000", "-o", tmp_path / name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: any(path.is_file() and path.stat().st_size for path in tmp_path.rglob("*")))
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + getattr(signal, stop)
    assert list(tmp_path.iterdir()) == []
