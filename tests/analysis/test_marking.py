"""Metadata and markers as a take is made, and copies to share."""

import socket
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from pythonosc.udp_client import SimpleUDPClient

import kinectviz
from kinectviz import FrameSet, Joint, KinectVizError, Tracking
from kinectviz.model.frames import Stream
from kinectviz.model.silhouettes import headless_pixels
from kinectviz.settings.source import SourceOptions
from kinectviz.show.commands import Commands
from kinectviz.show.show import Show
from kinectviz.sources.opening import open_pipeline
from tests.analysis.poses import save
from tests.recording.takes import cli, read_all
from tests.sources.fakes import eventually
from tests.support import ROOT

EPOCH = 1_700_000_000


def test_metadata_is_kept_and_names_the_take(curls, tmp_path, capsys):
    flags = "--meta", "participant=../P 8", "--meta", "note=a=b;c", "--start", 1
    assert cli("record", curls, "-o", tmp_path / "{participant}.mcap", *flags) == 0
    with kinectviz.open(tmp_path / "_._P 8.mcap") as source:
        assert source.metadata == {"participant": "../P 8", "note": "a=b;c"}
        assert [marker.label for marker in source.markers] == ["second curl"]
    for flags, phrase in (
        (["--meta", "trial=1"], "needs metadata for {trail}. Did you mean 'trial'?"),
        (["--meta", "trial"], "must be KEY=VALUE"),
        (["--body", 1], "Add --anonymous"),
    ):
        assert cli("record", curls, "-o", tmp_path / "{trail}.mcap", *flags) == 1
        assert phrase in capsys.readouterr().err


def test_a_settings_file_can_give_the_source_and_the_metadata(curls, tmp_path):
    (tmp_path / "a.toml").write_text(f"source = '{curls}'\n[meta]\ntrial = 3\n", encoding="utf-8")
    assert cli("record", "--config", tmp_path / "a.toml", "-o", tmp_path / "{trial}.mcap") == 0
    with kinectviz.open(tmp_path / "3.mcap") as source:
        assert (len(source), source.metadata) == (116, {"participant": "P07", "trial": "3"})


def test_record_takes_markers_from_osc_and_from_typed_lines(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    path, log = tmp_path / "a.mcap", tmp_path / "log"
    flags = ["--streams", "bodies", "--osc-in", str(port), "--typed-markers", "--seconds", "600"]
    command = [sys.executable, "-m", "kinectviz", "record", "demo", "-o", path, *flags]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            eventually(lambda: path.exists() and path.stat().st_size > 5000)
            sender = SimpleUDPClient("127.0.0.1", port)
            sender.send_message("/kinectviz/command", ["stretch", "walk", 1])
            sender.send_message("/kinectviz/command", ["quit"])
            eventually(lambda: "'walk 1' begins" in log.read_text() and "not 'quit'" in log.read_text())
            size = path.stat().st_size
            eventually(lambda: path.stat().st_size > size)
            print("heel strike\n+", file=process.stdin, flush=True)
            eventually(lambda: "'walk 1' ends" in log.read_text())
            eventually(lambda: b'"heel strike"' in path.read_bytes())
            size = path.stat().st_size
            eventually(lambda: path.stat().st_size > size + 20_000)  # Windows' terminate is a kill: let it flush
        finally:
            process.terminate()
            process.wait(60)
    assert sys.platform == "win32" or process.returncode == 0
    with kinectviz.open(path) as source:
        stretch, marker = source.markers
        assert (stretch.label, marker.label) == ("walk 1", "heel strike")
        assert source[0].time < stretch.time < marker.time <= stretch.end <= source[-1].time


def test_a_show_names_and_marks_its_take_and_a_message_never_changes_a_finished_one(curls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = {"meta": ["participant=P07", "trial=2"], "take_name": "{participant}_{trial}"}
    show = Show(open_pipeline("demo", SourceOptions(streams="bodies")), values)
    try:
        Commands(show).run("record")
        eventually(lambda: show.recording.newest_ns)
        Commands(show).run_remote("mark", "go")
    finally:
        show.close()
    with kinectviz.open("recordings/P07_2.mcap") as source:
        assert (source.metadata["trial"], source.markers[0].label) == ("2", "go")
    show = Show(open_pipeline("recordings/P07_2.mcap"), {})
    try:
        with pytest.raises(KinectVizError, match="Nothing is being recorded"):
            Commands(show).run_remote("mark", "late")
    finally:
        show.close()


@pytest.fixture(scope="module")
def couple():
    """Two people, with their body index as the truth about whose each pixel is."""
    with kinectviz.open(ROOT / "recordings/demo.mcap") as source:
        sets = [frames for frames in source[::10] if len(frames.bodies) == 2][:4]
    assert len(sets) == 4
    return sets


@pytest.mark.parametrize("has_index", [True, False])
def test_an_anonymous_copy_has_one_headless_person_and_nothing_else(couple, tmp_path, has_index):
    def secret(number, frames):
        bodies = [replace(body, id=72057594037928000 + body.id) for body in frames.bodies]
        index = frames.body_index if has_index else None
        depth, time = frames.depth.millimeters, EPOCH + number / 30
        color, calibration = np.full((270, 480, 3), 99, np.uint8), frames.calibration
        return FrameSet.from_arrays(
            depth, color, bodies=bodies, body_index=index, infrared=depth, time=time, calibration=calibration
        )

    sets = [secret(*each) for each in enumerate(couple)]
    take = save(tmp_path / "Jane.mcap", sets, {"name": "Jane"}, [("Jane falls", EPOCH + 2 / 30)])
    copy = tmp_path / "shared.mcap"
    flags = "--anonymous", "--body", 2, "--start", 0.03, "--meta", "code=17"
    assert cli("record", take, "-o", copy, *flags) == 0
    assert b"Jane" not in copy.read_bytes()
    assert datetime.now().strftime("%Y-%m").encode() not in copy.read_bytes()
    with kinectviz.open(copy) as source:
        assert source.streams == {Stream.DEPTH, Stream.BODIES, *[Stream.BODY_INDEX] * has_index}
        assert source.metadata == {"code": "17"}
        assert [(round(each.time, 3), each.label) for each in source.markers] == [(0.033, "label 1")]
    for number, (shared, frames) in enumerate(zip(read_all(copy), couple[1:], strict=True)):
        (bystander, person), (body,) = frames.bodies, shared.bodies
        assert (shared.time, shared.depth.arrived) == pytest.approx((number / 30, number / 30), abs=1e-5)
        assert (body.id, shared.provenance.started) == (1, None)
        assert np.array_equal(body.positions, person.positions)
        kept, own = shared.depth.millimeters > 0, frames.body_index == person.index
        is_head = np.linalg.norm(frames.points() - person.positions[Joint.HEAD], axis=-1) < 0.17
        assert is_head.sum() > 50
        assert not (kept & (is_head | (frames.body_index == bystander.index))).any()
        assert (kept & own).sum() > 0.75 * own.sum() > 7 * (kept & ~own).sum()
        assert np.array_equal(shared.depth.millimeters[kept], frames.depth.millimeters[kept])
        assert not has_index or np.array_equal(shared.body_index != 255, kept)


def test_a_person_whose_head_was_not_found_is_left_out(couple):
    frames, person = couple[0], couple[0].bodies[0]
    tracking = np.where(np.arange(25) == Joint.HEAD, Tracking.NOT_TRACKED, person.tracking)
    lost = replace(frames.parts[Stream.BODIES], bodies=(replace(person, tracking=tracking),))
    assert headless_pixels(frames, [person.id]).any()
    assert headless_pixels(replace(frames, parts={**frames.parts, Stream.BODIES: lost}), [person.id]) is None


def test_without_bodies_nothing_can_be_made_anonymous(tmp_path, capsys):
    take = ROOT / "recordings/demo.mcap"
    assert cli("record", take, "-o", tmp_path / "a.mcap", "--anonymous", "--streams", "depth") == 1
    assert "has no bodies" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
