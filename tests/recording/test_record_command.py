import re
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import KinectVizError
from kinectviz.drivers.device import Device
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.clock import now_ns
from kinectviz.model.frames import BodyFrame, Stream
from kinectviz.recording.jobs import start_recording
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import pipeline_of
from tests.recording.takes import (
    REAL_SKELETONS,
    SIZE,
    cli,
    contents,
    count_sets,
    make_set,
    psnr,
    raw_frames,
    read_all,
    take_of,
    write_take,
)
from tests.sources.fakes import eventually
from tests.support import run_cli

REAL_IMAGES = [
    "azure-mkv/recording.mkv",
    "azure-open3d",
    "kinect2-chessboard",
    "kinect2-registered-qhd",
    "tum-fr1-rpy",
]


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "take.mcap", map(make_set, range(45)))


@pytest.mark.parametrize("name", REAL_IMAGES + REAL_SKELETONS)
def test_real_data_replays_as_it_was(data, tmp_path, name):
    assert cli("record", data / name, "-o", tmp_path / "a.mcap") == 0
    with kinectviz.open(data / name) as source, kinectviz.open(tmp_path / "a.mcap") as replay:
        assert {stream: stamps.tolist() for stream, stamps in take_of(replay).stamps.items()} == {
            stream: stamps.tolist() for stream, stamps in take_of(source).stamps.items()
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
        began, later = (datetime.fromisoformat(take_of(each).details["started_utc"]) for each in (whole, part))
    assert (later - began).total_seconds() == 0.5


def test_a_take_that_was_cut_short_is_mended_by_a_copy(take, tmp_path, caplog):
    take.write_bytes(take.read_bytes()[:-100])
    assert cli("record", take, "-o", tmp_path / "copy.mcap") == 0
    caplog.clear()
    assert len(read_all(tmp_path / "copy.mcap")) == 45
    assert "scanned" not in caplog.text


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
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: count_sets(path) >= 15)
            yield process, path
        finally:
            process.kill()


def test_a_killed_recording_opens_with_all_that_was_flushed(running):
    process, path = running
    seen = count_sets(path)
    eventually(lambda: count_sets(path) > seen)
    process.kill()
    process.wait()
    assert len(read_all(path)) > seen


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these to one process")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_recording_is_closed(running, stop, caplog):
    process, path = running
    process.send_signal(getattr(signal, stop))
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    assert output.startswith(f"Wrote {path}: ")
    caplog.clear()
    assert len(read_all(path)) >= 15
    assert not caplog.text


class Unplugged(Device):
    """Sends some body frames, and then nothing."""

    streams = frozenset({Stream.BODIES})
    calibration = replace(make_set(0).calibration, depth_correction=np.ones((*SIZE, 2), np.float32))

    def __init__(self, stamps_ms):
        super().__init__("test sensor")
        self._stamps_ms = list(stamps_ms)

    def poll(self):
        stamps, self._stamps_ms = self._stamps_ms, []
        return [BodyFrame(stamp * 10**6, now_ns(), ()) for stamp in stamps]


def test_seconds_run_out_while_the_sensor_is_silent_and_gaps_are_kept(tmp_path, capsys):
    with pipeline_of(Unplugged([5000, 5033, 5066, 5100, 5400, 5433])) as pipeline:
        job = start_recording(pipeline, tmp_path / "a.mcap", seconds=0.6)
        assert job.has_finished(60)
    sets = read_all(tmp_path / "a.mcap")
    assert [frames.time for frames in sets] == [5, 5.033, 5.066, 5.1, 5.4, 5.433]
    assert sets[0].calibration.depth_correction is None
    assert job.summary.endswith("8 bodies dropped")
    assert cli("info", tmp_path / "a.mcap") == 0
    assert "8 dropped" in capsys.readouterr().out


def test_a_recording_without_gaps_says_so(tmp_path):
    with pipeline_of(Unplugged([5000, 5033, 5066, 5100])) as pipeline:
        job = start_recording(pipeline, tmp_path / "a.mcap", seconds=0.3)
        assert job.has_finished(60)
    assert job.summary.endswith("nothing dropped")


def test_a_sensor_that_never_starts_costs_no_earlier_take(take):
    with pipeline_of(Unplugged([]), SourceOptions(wait=0.1)) as pipeline:
        start_recording(pipeline, take, overwrite=True)
        with pytest.raises(KinectVizError, match="No frame"):
            pipeline.wait_for_first_set()
    assert len(read_all(take)) == 45


@pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody delete an open file")
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_take_whose_file_is_taken_away_is_rescued_and_not_called_written(running, is_replaced):
    process, path = running
    path.unlink()
    if is_replaced:
        write_take(path, [make_set(0)])
    process.terminate()
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (1, "")
    assert "a-rescued.mcap" in errors
    assert len(read_all(path.with_name("a-rescued.mcap"))) >= 15
    assert count_sets(path) == is_replaced


def test_an_interrupted_conversion_says_so_now_and_whenever_it_is_opened(
    take, tmp_path, monkeypatch, capsys, caplog
):
    add, copy = TakeWriter.add_waiting, tmp_path / "copy.mcap"

    def add_and_interrupt(writer, frame, calibration):
        add(writer, frame, calibration)
        if frame.stream is Stream.DEPTH and frame.time == 0.5:
            eventually(lambda: signal.getsignal(signal.SIGTERM) is not before_job[0])
            signal.raise_signal(signal.SIGTERM)
            eventually(lambda: jobs[0].is_stopping)

    def remember(*arguments, **options):
        before_job.append(signal.getsignal(signal.SIGTERM))
        jobs.append(record(*arguments, **options))
        return jobs[0]

    jobs, before_job, record = [], [], start_recording
    monkeypatch.setattr("kinectviz.recording.jobs.start_recording", remember)
    monkeypatch.setattr(TakeWriter, "add_waiting", add_and_interrupt)
    assert cli("record", take, "-o", copy) == 128 + signal.SIGTERM
    output, errors = capsys.readouterr()
    assert "Wrote" not in output
    assert "holds only 0.5 s of 1.5 s" in errors
    with kinectviz.open(copy) as source:
        assert len(source) == 16
    assert "a copy that was interrupted" in caplog.text


def test_options_that_do_nothing_to_a_take_say_so(take, tmp_path, capsys):
    assert cli("record", take, "-o", tmp_path / "a.mcap", "--max-players", 1, "--zone=-1,0,0,1,2,3") == 0
    assert re.search("--(zone|max-players) and --(zone|max-players) have no effect", capsys.readouterr().err)


def test_a_recorder_keeps_a_takes_date_and_the_demos_mark(take, tmp_path):
    with kinectviz.open(take) as source, kinectviz.open("demo", streams="bodies") as demo:
        began = take_of(source).provenance.started
        part = write_take(tmp_path / "part.mcap", source[30:])
        simulated = write_take(tmp_path / "demo.mcap", demo[:3])
    with kinectviz.open(part) as source, kinectviz.open(simulated) as demo:
        assert (take_of(source).provenance.started - began).total_seconds() == 1
        assert (source.simulated, demo.simulated) == (False, True)


def test_a_copy_that_skips_a_damaged_frame_does_not_say_that_nothing_was_dropped(tmp_path):
    (tmp_path / "seq").mkdir()
    for number in range(4):
        Image.fromarray(np.full((48, 64), 1500, np.uint16)).save(tmp_path / "seq" / f"{number}.png")
    (damaged := tmp_path / "seq" / "2.png").write_bytes(damaged.read_bytes()[:60])
    result = run_cli("record", tmp_path / "seq", "-o", tmp_path / "a.mcap")
    assert result.stdout.endswith("the damaged frames dropped\n"), result.stderr
