import copy
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from weakref import WeakSet

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet
from kinectviz.formats.mcap.reader import RecordedTake
from kinectviz.model.frames import Stream
from tests.recording.takes import make_set, read_all
from tests.sources.rigs.rigs import rig_of_takes

LENGTH = 40


@pytest.fixture(scope="module", params=[False, True], ids=["plain", "compact"])
def take(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("takes") / "a.mcap"
    standing = np.random.default_rng(0).normal((0, 0, 2), 0.2, (25, 3))
    with kinectviz.Recorder(path, compact=request.param) as recorder:
        for number in range(LENGTH):
            recorder.write(make_set(number, bodies=[standing + number**2 / 4000]))
    return path


@pytest.fixture
def loads(monkeypatch):
    """The (stream, position) of each frame that is loaded from a take."""
    made, load = [], RecordedTake.load
    monkeypatch.setattr(RecordedTake, "load", lambda take, *which: made.append(which) or load(take, *which))
    return made


def assert_same(frames, expected):
    assert list(frames.parts) == list(expected.parts)
    assert (frames.index, frames.time) == (expected.index, expected.time)
    assert np.array_equal(frames.color.rgb(), expected.color.rgb())
    assert np.array_equal(frames.infrared, expected.infrared)
    assert np.array_equal(frames.players[0].positions, expected.players[0].positions)


def test_depth_and_points_load_neither_other_images_nor_earlier_bodies(take, loads):
    with kinectviz.open(take) as source:
        loads.clear()
        assert np.array_equal(source[35].depth.millimeters, make_set(35).depth.millimeters)
        assert source[7].points().shape == (24, 32, 3)
    assert loads == [(Stream.DEPTH, 35), (Stream.BODIES, 35), (Stream.DEPTH, 7), (Stream.BODIES, 7)]


def test_bodies_and_a_mesh_need_no_tracking(take, loads):
    with kinectviz.open(take, floor=(3, 0)) as source:
        loads.clear()
        frames = source[35]
        assert (len(frames.bodies), frames.floor.tolist()) == (1, [0, 1, 0, 3])
        frames.mesh()
        assert loads == [(Stream.DEPTH, 35), (Stream.BODIES, 35), (Stream.COLOR, 35)]
        assert frames.players[0].body is frames.bodies[0]


def test_sets_stay_whole_after_the_source_has_moved_on_and_closed(take, tmp_path):
    path = shutil.copy(take, tmp_path / "b.mcap")
    with kinectviz.open(path) as source:
        held = [source[number] for number in (20, 3, 4, 29, 0)]
    path.unlink()
    in_order = read_all(take)
    for frames in held:
        assert_same(frames, in_order[frames.index])


def test_consecutive_sets_are_tracked_as_in_a_loop_whenever_they_are_read(take):
    with kinectviz.open(take) as source:
        held = [source[number] for number in range(LENGTH)]
        for frames, expected in reversed(list(zip(held, source, strict=True))):
            assert_same(frames, expected)


@pytest.mark.parametrize("duplicate", [replace, copy.copy, lambda frames: pickle.loads(pickle.dumps(frames))])
def test_a_duplicate_is_a_plain_and_whole_set(take, duplicate):
    with kinectviz.open(take) as source:
        frames = duplicate(source[20])
    assert type(frames) is FrameSet
    assert_same(frames, read_all(take)[20])


def test_threads_share_one_decoding_of_an_immutable_set(take, loads):
    with kinectviz.open(take) as source, ThreadPoolExecutor(4) as pool:
        frames = source[33]
        loads.clear()
        assert len(set(pool.map(lambda _: (frames.color, frames.players[0]), range(8)))) == 1
        with pytest.raises(AttributeError):
            frames.players = ()
    assert loads.count((Stream.COLOR, 33)) == 1


def test_damaged_color_is_reported_when_it_is_read(take, tmp_path, caplog):
    data = bytearray(take.read_bytes())
    data[data.rindex(b"color\0\0\0\5") + 40] ^= 255
    (tmp_path / "b.mcap").write_bytes(data)
    with kinectviz.open(tmp_path / "b.mcap") as source:
        frames = source[-1]
        assert frames.depth is not None
        assert "color frame" not in caplog.text
        assert frames.color is None
        assert Stream.COLOR not in list(frames.parts)
    assert "The color frame 1.300 s into" in caplog.text


@pytest.mark.parametrize("read", [lambda source: source[20].players, lambda source: (source[20], source[21])])
def test_a_held_set_does_not_keep_the_stage_that_tracked_it(take, read, monkeypatch, no_collection):
    trackers, reset = WeakSet(), kinectviz.Tracker.reset
    monkeypatch.setattr(kinectviz.Tracker, "reset", lambda tracker: trackers.add(tracker) or reset(tracker))
    with kinectviz.open(take) as source:
        held = [source[5], read(source), source[30]]
        assert held[0].players
        assert not trackers


def test_a_rigs_people_are_the_same_whatever_is_read_in_between(tmp_path):
    """Only the second sensor sees the person at first, so their id depends on where fusion begins."""
    standing = np.random.default_rng(0).normal((0, 0, 2), 0.2, (25, 3))
    first, second = (
        [FrameSet.from_arrays(bodies=[standing] if n >= since else [], time=n / 30) for n in range(400)]
        for since in (130, 0)
    )
    with kinectviz.open(rig_of_takes(tmp_path, first, second, pose=[0] * 6)) as rig:
        held = [rig[number] for number in (200, 399)]
        assert [(len(frames.players), frames.events) for frames in held] == [(1, ()), (1, ())]
