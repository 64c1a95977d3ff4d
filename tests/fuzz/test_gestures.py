"""Gesture files that are damaged, or hold odd values."""

import json

import numpy as np
import pytest

from kinectviz import Tracker
from kinectviz.tracking.gestures.features import joints_of
from kinectviz.tracking.gestures.gesture_file import read_gestures, write_gestures
from tests.fuzz.dice import assert_no_wrong_type_is_believed, attempt, fuzzed
from tests.tracking.performer import ARC, T_POSE, held, movement, performed, sets_of

STANDING_SETS = sets_of(performed([(0, {}), (0.7, {})], rate=15))


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("gestures") / "good.gestures"
    keys = {"arc": movement(ARC), "T": held(T_POSE)}
    write_gestures(path, {name: [joints_of([body for _, body in performed(keys[name], 5)])] for name in keys})
    return path.read_text()


def used(path):
    """Tracks someone with the file's gestures, and returns what the file holds."""
    with np.errstate(divide="raise", over="raise", invalid="raise"):
        tracker = Tracker(gestures=path)
        for frames in STANDING_SETS:
            tracker.track(frames)
    return {name: [each.tobytes() for each in own] for name, own in read_gestures(path).items()}


@fuzzed(60)
def test_a_damaged_file(dice, text, tmp_path):
    path = tmp_path / f"{dice.getrandbits(32)}.gestures"
    path.write_bytes(dice.saved(dice.reworded(text)) if dice.maybe() else dice.damaged(text.encode()))
    attempt(lambda: used(path), str(path), is_traced=False)


@fuzzed(60)
def test_an_odd_value(dice, text, tmp_path):
    def read(content):
        (path := tmp_path / f"{dice.getrandbits(32)}.gestures").write_text(json.dumps(content))
        return used(path)

    content = json.loads(text)
    for gesture in content["gestures"]:
        del gesture["examples"][0][2:]
    assert_no_wrong_type_is_believed(dice, content, read, str(tmp_path))


@fuzzed(20)
def test_joints_that_are_no_person(dice, tmp_path):
    random = dice.arrays()
    examples = [random.uniform(-1, 1, (dice.one(1, 2, 7, 40), 14, 3)) * dice.one(0, 0.001, 1, 50) for _ in range(2)]
    for example in examples:
        example[random.random(example.shape) < dice.one(0, 0.2, 1)] = np.nan
    write_gestures(path := tmp_path / f"{dice.getrandbits(32)}.gestures", {"odd": examples})
    assert len(used(path)["odd"]) == 2
