"""A source that is dropped frees its frames, decoders and networks at once, without the garbage collector."""

import gc

import pytest

import kinectviz
from kinectviz.formats.mcap import reader
from kinectviz.formats.mcap.messages import decode_frame
from kinectviz.sources.opening import pipeline_of
from tests.formats.sample_files import write_video
from tests.recording.takes import make_set
from tests.sources.fakes import ScriptedDevice
from tests.sources.garbage import cyclic_garbage
from tests.sources.rigs.rigs import write_rig

LENGTH = 6


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    for name in ("plain", "compact"):
        with kinectviz.Recorder(folder / f"{name}.mcap", compact=name == "compact") as recorder:
            for number in range(LENGTH):
                recorder.write(make_set(number, floor=None))
    kinectviz.export(folder / "plain.mcap", folder / "images")
    write_video(folder / "clip.mp4", range(LENGTH))
    write_rig(folder / "rig.toml", a="plain.mcap", b={"source": "compact.mcap", "pose": [1, 0, 0, 0, 0, 0]})
    return folder


@pytest.mark.parametrize("name", ["plain.mcap", "compact.mcap", "images", "clip.mp4", "rig.toml"])
def test_reading_leaves_no_cycles(folder, name):
    def read():
        with kinectviz.open(folder / name, blobs=True, touches=True) as source:
            assert len(list(source)) == LENGTH
            assert [source[number].color is None for number in (4, 1, 2)] == [False] * 3

    assert cyclic_garbage(read) == []


@pytest.mark.parametrize("name", ["a_%d.ply", "a.csv", "images"])
def test_exporting_leaves_no_cycles(folder, name, tmp_path):
    assert cyclic_garbage(lambda: kinectviz.export(folder / "compact.mcap", tmp_path / name)) == []


def test_a_damaged_frame_leaves_no_cycles(folder, monkeypatch, caplog):
    def decode(stream, time_ns, *others):
        if stream == "depth" and time_ns == 100_000_000:
            raise ValueError("it is cut short")
        return decode_frame(stream, time_ns, *others)

    def read():
        with kinectviz.open(folder / "plain.mcap") as source:
            monkeypatch.setattr(reader, "decode_frame", decode)
            assert len(list(source)) == LENGTH - 1

    caplog.set_level("ERROR")  # a captured warning would keep its error in reach
    assert cyclic_garbage(read) == []


def test_a_live_pipeline_leaves_no_cycles():
    assert cyclic_garbage(lambda: pipeline_of(ScriptedDevice([])).start().close()) == []


def test_a_cycle_is_noticed():
    def tie():
        tracker = kinectviz.Tracker()
        tracker.itself = tracker

    assert "Tracker" in cyclic_garbage(tie)
    assert gc.isenabled()
