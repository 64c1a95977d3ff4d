"""Capture apps' folders, EXR images and interrupted bags, each with one file damaged."""

import json
import shutil

import pytest

from tests.formats.sample_files import write_color
from tests.formats.test_captures import CASES, METERS, write_exr, write_stray
from tests.formats.test_interrupted_bags import noisy_bag
from tests.fuzz.dice import attempt, fuzzed
from tests.fuzz.test_images import sets_in
from tests.support import require_module


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    record3d = tmp_path_factory.mktemp("record3d")
    for number in range(2):
        write_exr(record3d / f"depth/{number}.exr", {"R": METERS})
        write_color(record3d / f"rgb/{number}.jpg", size=(64, 48))
    stated = {"K": [60, 0, 0, 0, 60, 0, 31, 23, 1], "w": 64, "h": 48, "fps": 60, "frameTimestamps": [0, 0.1]}
    (record3d / "metadata.json").write_text(
        json.dumps(stated | {"perFrameIntrinsicCoeffs": [[60, 60, 31, 23]] * 2})
    )
    names = "iphone-folders/arkitscenes", "iphone-folders/scanner-app", "realsense-viewer-snapshot/snap"
    return [record3d, write_stray(tmp_path_factory.mktemp("stray"), [100, 104]), *(CASES / name for name in names)]


@fuzzed(60)
def test_a_capture_with_a_damaged_file(dice, folders, tmp_path):
    folder = shutil.copytree(dice.choice(folders), tmp_path / "capture", dirs_exist_ok=True)
    try:
        path = dice.choice(sorted(each for each in folder.rglob("*.*") if each.suffix not in (".png", ".jpg")))
        if path.suffix in (".json", ".csv", ".pincam") and dice.maybe(0.8):
            path.write_bytes(dice.saved(dice.reworded(path.read_text())))
        else:
            path.write_bytes(dice.damaged(path.read_bytes()))
        attempt(lambda: sets_in(folder), is_traced=False)
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cut_bags(tmp_path_factory):
    require_module("rosbags")
    home = tmp_path_factory.mktemp("bags")
    for name in ("a.bag", "mcap", "sqlite"):
        noisy_bag(home / name)
    return {
        path.suffix: path.read_bytes()[:140_000] for path in sorted(home.rglob("*.*")) if path.suffix != ".yaml"
    }


@fuzzed(30)
def test_an_interrupted_bag_that_is_also_damaged(dice, cut_bags, tmp_path):
    suffix = dice.choice(sorted(cut_bags))
    (path := tmp_path / f"a{suffix}").write_bytes(dice.damaged(cut_bags[suffix], dice.one(200, 9000, None)))
    attempt(lambda: sets_in(path), str(path), is_traced=False)
