"""A source that was opened by a relative path is still read after the program changes its working folder."""

import multiprocessing
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.tracking.gestures.features import joints_of
from kinectviz.tracking.gestures.gesture_file import write_gestures
from tests.formats.sample_files import write_video
from tests.formats.test_bags import both, write_bag
from tests.recording.takes import make_set
from tests.support import ROOT, require_module

DEPTHS = np.stack([make_set(number).depth.millimeters for number in range(4)])
PAGES = [Image.fromarray(each) for each in DEPTHS]
WRITERS = {
    "images": lambda path: kinectviz.export([make_set(number) for number in range(4)], path),
    "clip.mp4": lambda path: write_video(path, range(4)),
    "stack.npy": lambda path: np.save(path, DEPTHS),
    "stack.tif": lambda path: PAGES[0].save(path, save_all=True, append_images=PAGES[1:]),
}


def pixels(source):
    sets = (source[number] for number in (3, 0))
    return [(each.color.rgb() if each.depth is None else each.depth.millimeters).tobytes() for each in sets]


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    return tmp_path / "elsewhere"


@pytest.mark.parametrize("name", WRITERS)
def test_frames_are_still_found(elsewhere, monkeypatch, name):
    WRITERS[name](Path(name).absolute())
    with kinectviz.open(name) as source:
        expected = pixels(source)
        monkeypatch.chdir(elsewhere)
        assert pixels(source) == expected
        assert source.name == name


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_opens_a_bag_again(elsewhere, monkeypatch, request):
    require_module("rosbags")
    write_bag(Path("ros.bag").absolute(), both, count=4)
    with kinectviz.open("ros.bag") as source:
        monkeypatch.chdir(elsewhere)
        worker = multiprocessing.get_context("fork").Process(target=pixels, args=[source], daemon=True)
        worker.start()
        request.addfinalizer(worker.kill)
        worker.join(120)
    assert worker.exitcode == 0


def test_gestures_are_still_found(elsewhere, monkeypatch, caplog):
    with kinectviz.open(ROOT / "recordings/demo.mcap", streams="bodies") as plain:
        write_gestures(Path("own.gestures"), {"stand": [joints_of([plain[0].bodies[0]] * 30)]})
    with kinectviz.open(plain.name, streams="bodies", gestures="own.gestures") as source:
        monkeypatch.chdir(elsewhere)
        assert source[3].players
    assert "own.gestures" not in caplog.text
