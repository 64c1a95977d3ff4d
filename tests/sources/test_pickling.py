"""Sources and their sets in other processes, as data loaders use them."""

import copy
import gc
import multiprocessing
import os
import pickle
import shutil
import sys
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from itertools import islice

import numpy as np
import pytest

import kinectviz
from kinectviz import Blob, Hand, KinectVizError, Motion, Surface, Touch
from kinectviz.model.frames import ColorFrame
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.source import Source
from kinectviz.tracking.gestures.features import joints_of
from kinectviz.tracking.gestures.gesture_file import write_gestures
from tests.formats.sample_files import write_video
from tests.recording.takes import cli, make_set, write_take
from tests.support import ROOT

DEMO_TAKE = ROOT / "recordings/demo.mcap"
LARGEST_PICKLE = 1500
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="Windows has no fork, and on macOS it is unsafe")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, ColorFrame):
        yield from value.planes
    elif is_dataclass(value):
        yield from arrays_in([getattr(value, each.name) for each in fields(value)])
    elif isinstance(value, tuple | list | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from arrays_in(each)


def digest(frames):
    checksums = [zlib.crc32(array.tobytes()) for array in arrays_in(frames)]
    return frames.index, frames.time_ns, frames.events, len(frames.found_blobs), checksums


def digests(sets):
    return [digest(frames) for frames in islice(sets, 12)]


def copied(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with multiprocessing.get_context("spawn").Pool(1, os.chdir, [tmp_path_factory.mktemp("elsewhere")]) as workers:
        yield workers


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    write_take(folder / "take.mcap", map(make_set, range(12)))
    write_video(folder / "clip.mp4", range(12))
    assert cli("export", folder / "take.mcap", "-o", f"{folder}/images/") == 0
    assert cli("export", DEMO_TAKE, "-o", folder / "joints.csv") == 0
    shutil.copy(folder / "take.mcap", folder / "demo")
    (folder / "rig.toml").write_text(
        "[sensors.a]\nsource = 'take.mcap'\n[sensors.b]\nsource = 'images'\npose = [1, 0, 0, 10, 0, 0]\n"
    )
    with kinectviz.open(folder / "joints.csv") as table:
        write_gestures(folder / "own.gestures", {"stand": [joints_of([table[0].bodies[0]] * 30)]})
    (folder / "options.toml").write_text("smoothing = false\ngestures = 'own.gestures'\n")
    return folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("take.mcap", {"floor": (1.2, -10), "streams": "depth"}),
        ("images", {"mirrored": True}),
        ("joints.csv", {"gestures": "own.gestures", "predict": 0.1, "max_players": 1}),
        ("joints.csv", {"config": "options.toml"}),
        ("clip.mp4", {"fps": 15}),
        ("rig.toml", {}),
        ("demo", {"seed": 3, "streams": "bodies", "fingers": True}),
        (DEMO_TAKE, {"blobs": True, "streams": "depth,bodies"}),
    ],
)
def test_a_spawned_worker_in_another_folder_gets_the_same_sets(pool, folder, monkeypatch, name, options):
    monkeypatch.chdir(folder)
    with kinectviz.open(name, **options) as source:
        monkeypatch.chdir(folder.parent)
        sent = [source[:5], source[8:1:-3], source.clip(0.1, 0.1), source[2:9].clip(0.1), source]
        assert max(len(pickle.dumps(each)) for each in sent) < LARGEST_PICKLE
        theirs = pool.map(digests, sent, chunksize=len(sent))
        monkeypatch.chdir(folder)
        assert all(theirs)
        assert theirs == [digests(each) for each in sent]


def test_a_clip_goes_on_where_it_was(folder):
    with kinectviz.open(folder / "joints.csv") as source:
        clip = source.clip(0.5)
        next(islice(clip, 5, None))
        assert digests(copied(clip)) == digests(clip) != []


def test_a_copy_opens_late_and_notices_a_changed_file(tmp_path):
    write_take(path := tmp_path / "a.mcap", map(make_set, range(3)))
    with kinectviz.open(path) as source:
        stored = pickle.dumps(source)
    path.unlink()
    late = pickle.loads(stored)
    assert len(pickle.dumps(late)) < LARGEST_PICKLE
    with pytest.raises(KinectVizError, match=r"a\.mcap"):
        late[0]
    write_take(path, map(make_set, range(4)))
    with pytest.raises(KinectVizError, match="has changed"):
        late[0]


def test_a_copy_has_its_own_files_and_releases_them(folder):
    with kinectviz.open(folder / "take.mcap") as source:
        with copy.deepcopy(source) as unused:
            pass
        with pytest.raises(KinectVizError, match="closed"):
            unused[0]
        part = copied(source[2:5])
        index, sets = part._pipeline.stored(), iter(part)
        del part
        gc.collect()
        assert [frames.index for frames in sets] == [2, 3, 4]
        del sets
        assert index.is_closed
        assert source[0].index == 0


def test_what_only_a_camera_reads_stays_out_of_the_pickle(folder):
    with kinectviz.open(folder / "take.mcap", key="secret.pem", depth_decoder="cpu") as source:
        stored = pickle.dumps(source)
    assert b"secret" not in stored
    assert b"depth_decoder" not in stored


@pytest.fixture
def live():
    with open_pipeline(DEMO_TAKE) as pipeline, Source(pipeline.as_live(loop=True)) as source:
        yield source


def test_a_live_source_says_why_it_cannot_be_pickled(live):
    for each in (live, live.clip(0, 1)):
        with pytest.raises(KinectVizError, match=r"is live.*kinectviz record"):
            pickle.dumps(each)


def in_a_fork(check):
    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@needs_fork
def test_a_forked_child_is_refused_a_live_source(live):
    sets = iter(live)
    next(sets)

    def check():
        with pytest.raises(KinectVizError, match="is live"):
            next(sets)

    in_a_fork(check)
    assert next(sets).depth is not None


@needs_fork
@pytest.mark.parametrize("name", ["take.mcap", "clip.mp4", "images", "rig.toml", "joints.csv"])
def test_a_loop_begun_before_a_fork_goes_on_in_both(folder, name):
    with kinectviz.open(folder / name) as source:
        expected = digests(source[:8])
        sets = iter(source[:8])
        next(sets)

        def check():
            assert digests(sets) == expected[1:]

        in_a_fork(check)
        check()


def test_sets_and_their_parts_come_back_the_same_and_read_only(folder):
    with kinectviz.open(DEMO_TAKE) as take, kinectviz.open(folder / "rig.toml") as rig:
        frames, of_rig, motion = take[-1], rig[3], Motion.read(take).lowpass(6)
    point = np.zeros(3)
    found = Hand(1, np.ones((21, 3)), "left", 0.5), Blob(1, point, point, 2, 1, point), Touch(1, point, point, 1)
    surface = Surface([(1, 1, 3), (-1, 1, 3), (-1, 0, 3), (1, 0, 3)])
    for each in (frames, of_rig, frames.bodies[0], frames.players[0], motion, surface, *found):
        arrays = list(arrays_in(copied(each)))
        assert [array.tobytes() for array in arrays] == [array.tobytes() for array in arrays_in(each)] != []
        assert not any(array.flags.writeable for array in arrays), each
    assert copied(motion).range_of_motion("knee_flexion_left") == motion.range_of_motion("knee_flexion_left")
    size = len(pickle.dumps(frames.calibration))
    frames.points()
    assert len(pickle.dumps(frames.calibration)) == size


def test_a_slow_color_frame_is_recorded_once_from_sets_that_were_pickled(tmp_path):
    with kinectviz.open(DEMO_TAKE) as take:
        sets = list(take[:10])
    write_take(tmp_path / "a.mcap", map(copied, sets))
    with kinectviz.open(tmp_path / "a.mcap", streams="color") as colors:
        assert len(colors) == len({frames.color.time_ns for frames in sets}) < len(sets)


def test_a_set_outlives_the_copy_of_the_source_that_gave_it(folder):
    with kinectviz.open(folder / "take.mcap") as source:
        frames = copied(source)[4]
        gc.collect()
        assert digest(frames) == digest(source[4])
