"""Teaching gestures and firing them, through the command and the public API."""

import json
import logging
import os

import pytest

import kinectviz
from kinectviz import Joint, KinectVizError, Tracker
from kinectviz.cli.main import main
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.tracking.gestures import spotting
from kinectviz.tracking.gestures.gesture_file import read_gestures
from kinectviz.tracking.gestures.library import gesture_names
from tests.tracking.performer import (
    ARC,
    BOW_AND_ARROW,
    KICK,
    SEATED,
    STANDING,
    T_POSE,
    Y_POSE,
    held,
    movement,
    performed,
    sets_of,
    write_take,
)

LEGS = [Joint.KNEE_LEFT, Joint.KNEE_RIGHT, Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT]


def takes(folder, name, keys, count=3):
    return [write_take(folder / f"{name}{seed}.mcap", performed(keys, seed=seed)) for seed in range(count)]


def teach(name, sources, path, *flags):
    return main(["teach", name, *map(str, sources), "-o", str(path), *flags])


def fired(path, *people):
    tracker = Tracker(gestures=path)
    return [event for frames in sets_of(*people) for event in tracker.track(frames).events if event.name]


def names(path, keys, **options):
    return [event.name for event in fired(path, performed(keys, seed=9, **options))]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gestures")
    for name, keys in {"arc": movement(ARC), "kick": movement(KICK), "T": held(T_POSE)}.items():
        assert teach(name, takes(folder, name, keys), folder / "my.gestures") == 0
    return folder / "my.gestures"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": 0.6},
        {"at": (1.5, -0.5, 4)},
        {"turn": 60},
        {"turn": 180},
        {"tilt": 35},
        {"rate": 8},
        {"rate": 90},
    ],
    ids=str,
)
def test_each_gesture_fires_once_for_anyone_anywhere(taught, options):
    keys = movement(ARC) + movement(KICK, begin=3.1) + held(T_POSE, 5, begin=6)
    assert names(taught, keys, **options) == ["arc", "kick", "T"]


@pytest.mark.parametrize("speed", [0.5, 1, 2])
def test_each_of_several_performances_fires_at_any_speed(taught, speed):
    keys = movement(ARC * 3, step=0.5 / speed)
    assert names(taught, keys) == ["arc"] * 3


def test_a_pose_fires_while_it_is_held_and_again_once_it_is_retaken(taught):
    times = [event.time for event in fired(taught, performed(held(T_POSE, 3) + held(T_POSE, 3, begin=5.1)))]
    assert times == pytest.approx([1.3, 6.4], abs=0.3)


@pytest.mark.parametrize(
    "keys",
    [
        held(STANDING),
        held(SEATED),
        held(BOW_AND_ARROW),
        movement(ARC[::-1]),
        movement([STANDING, T_POSE, Y_POSE, {}]),
    ],
    ids=["standing", "sitting", "another pose", "backward", "through the pose"],
)
def test_other_things_fire_nothing(taught, keys):
    assert names(taught, keys) == []


def test_arms_at_another_angle_are_another_pose(taught):
    assert names(taught, held(Y_POSE)) == ["hands up"]


def test_a_gesture_of_the_arms_needs_no_legs(taught):
    keys = movement(ARC) + held(T_POSE, begin=3.1)
    assert names(taught, [(time, SEATED | posture) for time, posture in keys]) == ["arc", "T"]
    assert names(taught, keys, missing=LEGS) == ["arc", "T"]
    assert names(taught, keys, missing=[*LEGS, Joint.HIP_LEFT, Joint.HIP_RIGHT]) == ["arc", "T"]


def test_each_player_fires_their_own(taught):
    events = fired(
        taught,
        performed(movement(ARC), at=(-1, 0, 3), id=7),
        performed(held(STANDING), id=8),
        performed(movement(KICK, rest=1), at=(1, 0, 3), id=9),
    )
    assert sorted((event.id, event.slot, event.name) for event in events) == [(7, 0, "arc"), (9, 2, "kick")]


def test_a_movement_that_ends_at_the_last_frame_fires(tmp_path):
    keys = movement(ARC[:-1])[:-1]
    teach("sweep", takes(tmp_path, "sweep", keys), tmp_path / "g")
    assert names(tmp_path / "g", keys) == ["sweep"]


def test_one_frame_teaches_a_pose(tmp_path):
    teach("archer", takes(tmp_path, "still", [(0, BOW_AND_ARROW)], 1), tmp_path / "g")
    assert names(tmp_path / "g", held(BOW_AND_ARROW) + held(T_POSE, begin=4.1)) == ["archer"]


def test_a_file_fires_what_the_tracker_does_whatever_its_clock(taught, tmp_path):
    person = performed(movement(ARC) + held(T_POSE, begin=3.1))
    take = write_take(tmp_path / "take.mcap", [(time + 1000.01, body) for time, body in person])
    with kinectviz.open(take, gestures=taught, smoothing=False) as source:
        replayed = [event.time - 1000.01 for frames in source for event in frames.events if event.name]
    assert len(replayed) == 2
    assert replayed == pytest.approx([event.time for event in fired(taught, person)], abs=0.04)


def test_each_stretch_of_the_name_is_an_example(tmp_path):
    with kinectviz.Recorder(tmp_path / "take.mcap") as recorder:
        for frames in sets_of(performed(movement(ARC) + movement(KICK, begin=3.1) + movement(ARC, begin=6))):
            recorder.write(frames)
        for label, time, end in (("arc", 0, 3), ("kick", 3.1, 5.5), ("Arc", 6, 9)):
            recorder.mark(label, time, end)
    assert teach("arc", [tmp_path / "take.mcap"], tmp_path / "g") == 0
    assert len(read_gestures(tmp_path / "g")["arc"]) == 2
    assert names(tmp_path / "g", movement(KICK) + movement(ARC, begin=3)) == ["arc"]


def test_the_most_active_person_is_the_example(tmp_path):
    take = write_take(
        tmp_path / "two.mcap", performed(held(STANDING)), performed(movement(ARC), at=(1, 0, 3), id=2)
    )
    assert teach("arc", [take], tmp_path / "g") == 0
    assert names(tmp_path / "g", movement(ARC)) == ["arc"]


def test_teaching_adds_and_loses_nothing(taught, tmp_path):
    (path := tmp_path / "g").write_bytes(taught.read_bytes())
    more = takes(tmp_path, "arc", movement(ARC), 1)
    assert teach("ARC", more, path) == 0
    before, after = (json.loads(each.read_text())["gestures"] for each in (taught, path))
    assert after[1:] == before[1:]
    assert after[0]["examples"][:-1] == before[0]["examples"]
    assert teach("arc", more, path, "--replace") == 0
    assert {name: len(own) for name, own in read_gestures(path).items()} == {"arc": 1, "kick": 3, "T": 3}


@pytest.mark.parametrize("keys", [movement(KICK), held(T_POSE), held(STANDING)], ids=["kick", "pose", "standing"])
def test_an_odd_example_is_refused_by_name(taught, tmp_path, capsys, keys):
    odd, good = takes(tmp_path, "odd", keys, 1), takes(tmp_path, "good", movement(ARC), 2)
    assert teach("arc", odd + good, tmp_path / "g") == 1
    error = capsys.readouterr().err.partition("error:")[2]
    assert "odd0.mcap" in error
    assert "good" not in error
    assert not (tmp_path / "g").exists()
    before = taught.read_bytes()
    assert teach("arc", odd, taught) == 1
    assert taught.read_bytes() == before


def test_a_file_of_another_kind_is_left_alone(tmp_path, capsys):
    (path := tmp_path / "notes.json").write_text('{"mine": 1}')
    assert teach("arc", takes(tmp_path, "arc", movement(ARC), 1), path) == 1
    assert "is no gesture file" in capsys.readouterr().err
    assert path.read_text() == '{"mine": 1}'


def test_what_cannot_be_an_example_is_refused(tmp_path, capsys):
    long = write_take(tmp_path / "long.mcap", performed(movement(ARC, rest=15), rate=2))
    assert teach("arc", ["demo"], tmp_path / "g") == teach("arc", [long], tmp_path / "g") == 1
    assert teach(" ", [long], tmp_path / "g") == 1
    error = capsys.readouterr().err
    assert all(cause in error for cause in ("has no end", "over 30 s", "printable characters"))


def test_a_gesture_like_another_is_warned_of(taught, tmp_path, capsys):
    (path := tmp_path / "g").write_bytes(taught.read_bytes())
    assert teach("bow", takes(tmp_path, "bow", movement(ARC), 1), path) == 0
    assert capsys.readouterr().err.count("also fires for") == 1


def test_a_taught_gesture_replaces_the_built_in_one_of_its_name(tmp_path):
    teach("Hands up", takes(tmp_path, "up", held(Y_POSE)), tmp_path / "g")
    assert names(tmp_path / "g", held(Y_POSE)) == ["Hands up"]
    assert gesture_names(TrackingOptions(gestures=tmp_path / "g")) == ("wave", "Hands up")


def test_a_missing_or_newer_file_is_refused_on_opening(tmp_path):
    with pytest.raises(KinectVizError, match="absent"):
        kinectviz.open("demo", gestures=tmp_path / "absent")
    (tmp_path / "g").write_text('{"format": "kinectviz gestures", "version": 2}')
    with pytest.raises(KinectVizError, match="newer kinectviz"):
        Tracker(gestures=tmp_path / "g")


def test_a_running_tracker_follows_its_file_and_outlives_damage(taught, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(spotting, "_REREAD_SECONDS", -1)
    (path := tmp_path / "g").write_text('{"format": "kinectviz gestures", "version": 1, "gestures": []}')
    tracker = Tracker(gestures=path)

    def count():
        return sum(
            e.name == "arc" for frames in sets_of(performed(movement(ARC))) for e in tracker.track(frames).events
        )

    assert count() == 0
    path.write_bytes(taught.read_bytes())
    assert count() == 1
    os.truncate(path, 100)
    with caplog.at_level(logging.WARNING):
        assert count() == 1
    assert caplog.text.count("damaged") == 1


def test_a_file_of_version_1_keeps_its_meaning(tmp_path):
    shoulders, hips = [-180, 480, 2500, 180, 480, 2500], [-90, 0, 2500, 90, 0, 2500]
    elbows, wrists = [-460, 480, 2500, 460, 480, 2500], [-720, 480, 2500, 460, 740, 2500]
    frame = [*shoulders, *elbows, *wrists, *[None] * 6, *hips, *[None] * 12]
    content = {
        "format": "kinectviz gestures",
        "version": 1,
        "gestures": [{"name": "弓\u200d", "examples": [[frame]]}],
    }
    (tmp_path / "g").write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-16")
    assert names(tmp_path / "g", held(BOW_AND_ARROW)) == ["弓\u200d"]


@pytest.mark.parametrize("action", [1, 9, 14, 24, 27])
def test_a_real_gesture_fires_for_a_person_left_out(data, tmp_path, action):
    clips = data / "utd-actions" / "skeletons"
    assert teach("it", sorted(clips.glob(f"a{action}_s[13]_*")), tmp_path / "g") == 0
    counts = {}
    for other in (action, 4, 13, 22, 26):
        with kinectviz.open(clips / f"a{other}_s5_t1_skeleton.mat", gestures=tmp_path / "g") as source:
            counts[other] = sum(event.name == "it" for frames in source for event in frames.events)
    assert counts == {action: 1, 4: 0, 13: 0, 22: 0, 26: 0}


def test_a_real_example_of_a_similar_gesture_is_warned_of(data, tmp_path, capsys):
    clips = data / "utd-actions" / "skeletons"
    assert teach("wave", [*clips.glob("a3_s1_*"), clips / "a9_s1_t1_skeleton.mat"], tmp_path / "g") == 0
    (warning,) = (line for line in capsys.readouterr().err.splitlines() if "differs" in line)
    assert "a9_s1_t1" in warning
