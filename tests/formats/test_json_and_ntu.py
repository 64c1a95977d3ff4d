import json

import numpy as np
import pytest

from kinectviz import HandState, Joint
from tests.formats.sample_files import CAMEL, SDK_ID, assert_refused, cells, positions_of, read_all, times_of, walk

WALK, OTHER = walk(8), walk(8, x=1.1)
NOBODY = {
    "TrackingId": 0,
    "IsTracked": False,
    "Joints": {name: {"Position": dict.fromkeys("XYZ", 0)} for name in CAMEL},
}


def sdk_body(pose, id=SDK_ID, **more):
    joints = {
        name: {"JointType": number, "Position": dict(zip("XYZ", xyz, strict=True)), "TrackingState": 1 + number % 2}
        for number, (name, xyz) in enumerate(zip(CAMEL, pose.tolist(), strict=True))
    }
    return {"TrackingId": id, "IsTracked": True, "Joints": dict(sorted(joints.items()))} | more


def ntu_text(frames):
    lines = [len(frames)]
    for bodies in frames:
        lines.append(len(bodies))
        for id, pose in bodies:
            lines += [f"{id} 0 1 2 0 3 0 0.1 -0.2 2", 25]
            lines += [f"{' '.join(cells(xyz))} 250.5 200.5 960 540 0.8 0 0.6 0 1" for xyz in pose]
    return "\r\n".join(map(str, lines))


def written(tmp_path, text, name="take.json"):
    (tmp_path / name).write_text(text, newline="")
    return tmp_path / name


PAIRS = [[sdk_body(one), sdk_body(other, 7)] for one, other in zip(WALK, OTHER, strict=True)]
SPANS = [f"00:01:00.{number * 4:02}00000" for number in range(8)]


@pytest.mark.parametrize(
    ("values", "period"),
    [
        ([[body for pair in PAIRS for body in pair]], 1 / 30),
        ([body for pair in PAIRS for body in pair], 1 / 30),
        ([PAIRS], 1 / 30),
        ([[NOBODY, one, NOBODY, None, other, {"tracked": False}] for one, other in PAIRS], 1 / 30),
        ([{"RelativeTime": span, "Bodies": pair} for span, pair in zip(SPANS, PAIRS, strict=True)], 0.04),
        (
            [
                {
                    "Take": "a",
                    "Tags": [],
                    "Frames": [{"t": 40 * at, "People": pair} for at, pair in enumerate(PAIRS)],
                }
            ],
            0.04,
        ),
        ([{"time": 0.04 * at, "body": body} for at, pair in enumerate(PAIRS) for body in pair], 0.04),
        ([[[pair[who] | {"Timestamp": 400_000 * at} for at, pair in enumerate(PAIRS)] for who in (0, 1)]], 0.04),
    ],
    ids=["array", "lines", "frames", "slots", "wrapped", "nested", "one by one", "by person"],
)
def test_the_sdks_bodies_however_they_are_wrapped(tmp_path, values, period):
    sets = read_all(written(tmp_path, "\n".join(map(json.dumps, values))))
    assert [[body.id for body in frames.bodies] for frames in sets] == [[SDK_ID, 7]] * 8
    np.testing.assert_allclose(positions_of(sets), WALK, atol=1e-6)
    np.testing.assert_allclose(positions_of(sets, 1), OTHER, atol=1e-6)
    np.testing.assert_allclose(times_of(sets), np.arange(8) * period, atol=1e-8)
    assert sets[0].bodies[0].tracking[:3].tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    "frames", [[[], PAIRS[0], []], [{"Bodies": bodies} for bodies in ([], PAIRS[0], [NOBODY])]]
)
def test_frames_with_nobody_are_kept(tmp_path, frames):
    assert [len(each.bodies) for each in read_all(written(tmp_path, json.dumps(frames)))] == [0, 2, 0]


def test_hands_orientations_and_floor(tmp_path):
    turned = {"Head": {"JointType": "Head", "Orientation": {"W": 0.8, "X": 0, "Y": 0.6, "Z": 0}}}
    body = sdk_body(
        WALK[0], HandLeftState="Lasso", HandRightState=2, HandLeftConfidence="Low", JointOrientations=turned
    )
    frame = {"FloorClipPlane": {"X": 0, "Y": 1, "Z": 0, "W": 0.9}, "Bodies": [body]}
    (frames,) = read_all(written(tmp_path, json.dumps(frame)))
    (read,) = frames.bodies
    assert (read.left_hand, read.right_hand) == (HandState.LASSO, HandState.OPEN)
    assert (read.left_hand_confident, read.right_hand_confident) == (False, True)
    assert read.orientations[Joint.HEAD] == pytest.approx((0, 0.6, 0, 0.8))
    assert frames.floor == pytest.approx((0, 1, 0, 0.9))


def test_a_killed_recorders_last_line_is_left_out(tmp_path, caplog):
    assert len(read_all(written(tmp_path, "\n".join(map(json.dumps, PAIRS))[:-50], "take.jsonl"))) == 7
    assert "cut short" in caplog.text


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "empty"),
        ("0.5," * 2000, "name it .csv"),
        ('```json\n{"width": 3}\n```', "no bodies"),
        (json.dumps(PAIRS)[:-50], "cut short"),
        ("[" * 100_000, "too deeply"),
        ('{"Joints": {"Head": {"Position": {"X": "left", "Y": 0, "Z": 1}}}}', "'left' in head is not a number"),
        ('{"Joints": {"Head": {"depthX": 0.5}}}', "head has no position"),
        (json.dumps({"joints": [[0, 0, 1]] * 32}), "32 joints"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_explained(tmp_path, text, phrase):
    assert_refused(written(tmp_path, text), "take.json", phrase)


NTU = ntu_text([[], [(SDK_ID, WALK[1]), (5, OTHER[1])], [(5, OTHER[2])]])


def test_ntu(tmp_path):
    sets = read_all(written(tmp_path, NTU, "a.skeleton"), fps=10)
    assert [[body.id for body in frames.bodies] for frames in sets] == [[], [SDK_ID, 5], [5]]
    body = sets[2].bodies[0]
    np.testing.assert_allclose(body.positions, OTHER[2], atol=1e-6)
    assert body.orientations[0] == pytest.approx((0, 0.6, 0, 0.8))
    assert (body.left_hand, body.left_hand_confident, body.right_hand, body.right_hand_confident) == (
        2,
        True,
        3,
        False,
    )
    assert (sets[2].time, body.tracking[0]) == (0.2, 1)


def test_ntu_cut_short_keeps_its_whole_frames(tmp_path, caplog):
    assert len(read_all(written(tmp_path, NTU[:-200], "a.skeleton"))) == 2
    assert "after 2 of its 3 frames" in caplog.text


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "no whole frame"),
        ("hello", "'hello'"),
        (NTU.replace("\n25\r", "\n24\r", 1), "line 5"),
        ("2" + NTU[1:], "goes on"),
    ],
    ids=lambda value: value[:10],
)
def test_bad_ntu_is_explained(tmp_path, text, phrase):
    assert_refused(written(tmp_path, text, "a.skeleton"), "a.skeleton", phrase)
