import signal
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest

import kinectviz
from kinectviz.model.frames import Stream
from tests.recording.takes import cli, contents, make_set, psnr, raw_frames, read_all, write_take
from tests.recording.test_live import count_sets, wait_until

REAL_SOURCES = [
    "azure-mkv/recording.mkv",
    "azure-open3d",
    "kinect2-chessboard",
    "kinect2-registered-qhd",
    "skeleton-csv-labanotation/Ges01_wavehand.csv",
    "skeleton-csv-labanotation/Ges06_chickenwing.csv",
    "skeleton-csv-semicolon/2019_04_09_15_27_42.csv",
    "skeleton-csv-semicolon/2019_04_16_16_43_29.csv",
    "skeleton-json-kinectron/recorded_skeleton.json",
    "skeleton-ntu-layout/arms.skeleton",
    "tum-fr1-rpy",
    "utd-clap",
    "utd-wave",
]


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "take.mcap", map(make_set, range(45)))


@pytest.mark.parametrize("name", REAL_SOURCES)
def test_real_data_replays_as_it_was(data, tmp_path, name):
    assert cli("record", data / name, "-o", tmp_path / "a.mcap") == 0
    with kinectviz.open(data / name) as source, kinectviz.open(tmp_path / "a.mcap") as replay:
        assert {stream: stamps.tolist() for stream, stamps in replay.index.stamps.items()} == {
            stream: stamps.tolist() for stream, stamps in source.index.stamps.items()
        }
        for was, now in zip(source, replay, strict=True):
            assert {s: (each.time_ns, each.arrival_ns) for s, each in now.parts.items()} == {
                s: (each.time_ns, each.arrival_ns) for s, each in was.parts.items()
            }
            for stream, frame in was.parts.items():
                if stream is Stream.COLOR and frame.jpeg is None:
                    assert psnr(now.color.rgb(), frame.rgb()) >= 35
                else:
                    assert contents(now.parts[stream]) == contents(frame)
        if was.depth:
            assert np.array_equal(now.points(), was.points(), equal_nan=True)
            assert np.array_equal(now.color_pixels(), was.color_pixels(), equal_nan=True)


def test_a_trimmed_copy_is_exact_and_keeps_its_date(take, tmp_path):
    copy = tmp_path / "copy.mcap"
    assert cli("record", take, "-o", copy, "--start", 0.5, "--seconds", 0.5) == 0
    assert list(map(contents, raw_frames(copy))) == list(map(contents, raw_frames(take)[15 * 5 : 30 * 5]))
    with kinectviz.open(take) as whole, kinectviz.open(copy) as part:
        began, later = (datetime.fromisoformat(each.origin.details["started_utc"]) for each in (whole, part))
    assert (later - began).total_seconds() == 0.5


def test_a_take_that_was_cut_short_is_mended_by_a_copy(take, tmp_path, caplog):
    take.write_bytes(take.read_bytes()[:-100])
    assert cli("record", take, "-o", tmp_path / "copy.mcap") == 0
    caplog.clear()
    assert len(read_all(tmp_path / "copy.mcap")) == 45
    assert not caplog.text


def test_the_demos_bodies_make_a_tiny_simulated_take(tmp_path):
    path = tmp_path / "a.mcap"
    assert cli("record", "demo", "-o", path, "--streams", "bodies", "--start", 0.2, "--seconds", 1) == 0
    with kinectviz.open(path) as replay, kinectviz.open("demo", streams=["bodies"]) as demo:
        assert replay.simulated
        assert replay.streams == {Stream.BODIES}
        assert 0 < len(replay) <= 30
        assert replay[-1].time - replay[0].time < 1
        number = round((replay[0].time - demo[0].time) * 30)
        assert number >= 6
        assert contents(replay[0].parts[Stream.BODIES]) == contents(demo[number].parts[Stream.BODIES])
    assert path.stat().st_size < 150_000


def test_nothing_is_overwritten_unasked_and_the_input_never(take, tmp_path, capsys):
    other = tmp_path / "other.mcap"
    other.write_text("precious")
    before = take.read_bytes()
    for arguments, phrase in [
        ((take, "-o", other), "--force"),
        ((take, "-o", take, "--force"), "the input"),
        ((take, "-o", other, "--force", "--start", 99), "past the end"),
        ((tmp_path / "missing.mcap", "-o", other, "--force"), "does not exist"),
        ((take, "-o", tmp_path / "a.mp4"), ".mcap"),
        (("demo", "-o", other / "a.mcap", "--seconds", 1), "Cannot write"),
    ]:
        assert cli("record", *arguments) == 1
        assert phrase in capsys.readouterr().err
    assert (other.read_text(), take.read_bytes()) == ("precious", before)
    assert cli("record", take, "-o", other, "--force") == 0
    assert len(read_all(other)) == 45
    assert sorted(tmp_path.iterdir()) == [other, take]


@pytest.fixture
def running(tmp_path):
    path = tmp_path / "a.mcap"
    command = [sys.executable, "-m", "kinectviz", "record", "demo", "--streams", "bodies", "-o", path]
    # A test run in the background inherits an ignored SIGINT, which its children would keep.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        signal.signal(signal.SIGINT, inherited)
        try:
            wait_until(lambda: count_sets(path) >= 15)
            yield process, path
        finally:
            process.kill()


def test_a_killed_recording_opens_with_all_that_was_flushed(running):
    process, path = running
    seen = count_sets(path)
    wait_until(lambda: count_sets(path) > seen)
    process.kill()
    process.wait()
    assert len(read_all(path)) > seen


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_recording_is_closed(running, stop, caplog):
    process, path = running
    process.send_signal(stop)
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    assert "nothing dropped" in output
    caplog.clear()
    assert len(read_all(path)) >= 15
    assert not caplog.text
