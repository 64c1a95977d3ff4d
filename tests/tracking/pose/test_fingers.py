"""Fingers read from real photographs and video, through the public API."""

import csv
import shutil
import threading
from contextlib import ExitStack
from itertools import islice

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import Body, FrameSet, Joint, KinectVizError
from kinectviz.cli.main import main
from kinectviz.model.calibration import Calibration
from kinectviz.model.hands import HAND_POINT_NAMES, straightness
from kinectviz.model.lens import Lens
from kinectviz.model.usual_calibration import usual_calibration
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline, pipeline_of
from kinectviz.sources.paced_sets import ReplayedSets
from kinectviz.sources.rigs.live import LiveRig
from kinectviz.tracking.fingers.cameras import CameraHands
from kinectviz.tracking.pose import files

LENS = Lens(640, 480, 500.0, 500.0, 319.5, 239.5)


@pytest.fixture(scope="module")
def fingers(model):
    return {"fingers": True, "pose_model": model}


@pytest.fixture(scope="module")
def palm(data):
    """A left hand, open, with its palm to the camera."""
    return Image.open(data / "hand-shapes" / "1111-palm.png").convert("RGB")


def placed(hand, side=120, at=(260, 180)):
    image = Image.new("RGB", (640, 480), hand.getpixel((3, 3)))
    image.paste(hand.resize((side, side), Image.Resampling.LANCZOS), at)
    return np.asarray(image)


def take_of(path, *sets):
    with kinectviz.Recorder(path) as recorder:
        for number, arrays in enumerate(sets):
            arrays = {"calibration": Calibration(LENS, LENS)} | arrays
            recorder.write(FrameSet.from_arrays(**arrays, time=number / 30, index=number))
    return path


def hands_in(path, **options):
    with kinectviz.open(path, **options) as source:
        return [frames.hands for frames in source]


def test_photographs_have_their_fingers_straight_or_bent(data, fingers):
    photos = {path: path.name[:4] for path in (data / "hand-shapes").glob("*.png")}
    assert len(photos) == 10
    for path, shape in (photos | {data / "pose-photos" / "thumb-up.jpg": "0000"}).items():
        [[hand]] = hands_in(path, **fingers)
        assert "".join(str(int(each > 1.05)) for each in straightness(hand.points)) == shape, path.name
        assert (hand.is_pointing, hand.is_pinching, hand.body) == (shape == "1000", False, None), path.name
        assert hand.is_distance_assumed


def test_a_video_has_one_steady_hand_in_every_frame(data, fingers):
    with kinectviz.open(data / "pose-photos" / "open-hand.mp4", **fingers) as source:
        sets = list(source)
        assert "hand size" in sets[-1].provenance.assumed
    assert [[(hand.id, hand.side) for hand in frames.hands] for frames in sets] == [[(1, "right")]] * 202
    assert not any(frames.events for frames in sets)
    assert max(frames.hands[0].pinch for frames in sets) < 0.8  # it begins blurred, hanging and half closed
    still = np.array([frames.hands[0].points for frames in sets[150:]])
    assert np.median(np.linalg.norm(np.diff(still, 2, axis=0), axis=2)) < 0.001


@pytest.mark.parametrize("name", ["tum-fr1-rpy", "kinect2-registered-qhd", "azure-mkv/recording.mkv"])
def test_empty_rooms_have_no_hands(data, fingers, name):
    assert not any(hands_in(data / name, **fingers))


def test_bare_feet_are_not_hands(data, fingers):
    with kinectviz.open(data / "four-views" / "cam01.mp4", **fingers) as source:
        frames = source[0]
    assert [frames.calibration.color.project(hand.points)[0, 1] < 900 for hand in frames.hands] == [True]


def test_a_hand_too_small_has_no_fingers_and_is_found_again_when_larger(palm, fingers, tmp_path):
    sides = [120, 30, 30, 120, 120]
    found = hands_in(take_of(tmp_path / "a.mcap", *({"color": placed(palm, each)} for each in sides)), **fingers)
    assert [len(found[number]) for number in (0, 1, 2, 4)] == [1, 0, 0, 1]


def test_a_mirrored_source_gives_the_same_hand_in_the_same_place(palm, fingers, tmp_path):
    image = placed(palm, at=(100, 180))
    Image.fromarray(image).save(tmp_path / "plain.png")
    Image.fromarray(image[:, ::-1]).save(tmp_path / "selfie.png")
    [[plain]] = hands_in(tmp_path / "plain.png", **fingers)
    [[mirrored]] = hands_in(tmp_path / "selfie.png", mirrored=True, **fingers)
    assert plain.side == mirrored.side == "left"
    assert np.abs(plain.points - mirrored.points).max() < 0.03
    # A left palm that faces the sensor has its thumb toward the person's right, which is the sensor's left: +X.
    assert plain.points[4, 0] > plain.points[20, 0]


def test_an_old_take_of_plain_video_keeps_its_sides(palm, fingers, tmp_path):
    old = {
        "color": np.asarray(palm.resize((270, 270)).crop((-105, 0, 375, 270))),
        "calibration": usual_calibration(),
    }
    [[hand]] = hands_in(take_of(tmp_path / "a.mcap", old), **fingers)
    assert hand.side == "left"


@pytest.mark.parametrize(("hand_mm", "is_assumed"), [(750, False), (1100, False), (0, True)])
def test_depth_on_the_hand_places_it_and_the_wall_does_not(palm, fingers, tmp_path, hand_mm, is_assumed):
    image = placed(palm)
    is_skin = image[..., 0].astype(int) - image[..., 2] > 15
    depth = np.where(is_skin, hand_mm, 1300 if hand_mm else 3000).astype(np.uint16)
    [[hand]] = hands_in(take_of(tmp_path / "a.mcap", {"color": image, "depth": depth}), **fingers)
    assert hand.is_distance_assumed == is_assumed
    assert hand.points[:, 2].mean() == pytest.approx(hand_mm / 1000 or 0.95, abs=0.15 if is_assumed else 0.025)
    columns, rows = LENS.project(hand.points).round().astype(int).T
    assert is_skin[rows, columns].sum() >= 19


def test_a_sensors_own_body_gets_its_hand(palm, fingers, tmp_path):
    joints = np.full((25, 3), np.nan)
    joints[Joint.SPINE_BASE], joints[Joint.SPINE_MID] = (0.3, -0.5, 1.8), (0.3, -0.2, 1.8)
    joints[[Joint.ELBOW_LEFT, Joint.WRIST_LEFT, Joint.HAND_LEFT]] = [(0, y, 1.7) for y in (-0.35, -0.1, -0.02)]
    arrays = {"color": placed(palm, 68, (286, 206)), "bodies": [Body(77, joints)]}
    [[hand]] = hands_in(take_of(tmp_path / "a.mcap", arrays), **fingers)
    assert (hand.body, hand.side) == (77, "left")
    assert np.linalg.norm(hand.points[0] - joints[Joint.WRIST_LEFT]) < 0.05


def test_the_pose_models_body_gets_both_hands(data, fingers):
    with kinectviz.open(data / "pose-photos" / "person.jpg", skeletons="model", **fingers) as source:
        frames = source[0]
    (body,) = frames.bodies
    assert sorted((hand.side, hand.body) for hand in frames.hands) == [("left", body.id), ("right", body.id)]
    for hand in frames.hands:
        assert np.linalg.norm(hand.points[0] - body.positions[Joint[f"WRIST_{hand.side.upper()}"]]) < 0.08


def test_a_rig_has_each_hand_once_in_its_first_sensors_space_and_records_it(palm, model, fingers, tmp_path):
    take_of(tmp_path / "a.mcap", *[{"color": placed(palm)}] * 3)
    take_of(tmp_path / "blind.mcap", *[{"color": placed(palm, 1)}] * 3)
    alone = hands_in(tmp_path / "a.mcap", **fingers)[-1][0]
    for first, shift in (("a", 0.02), ("blind", 1.0)):
        (rig := tmp_path / "rig.toml").write_text(
            f'[sensors.one]\nsource = "{first}.mcap"\n'
            f'[sensors.two]\nsource = "a.mcap"\npose = [{shift}, 0, 0, 0, 0, 0]'
        )
        assert main(["record", str(rig), "-o", str(tmp_path / "rig.mcap"), "--force", *flags(model)]) == 0
        for found in (hands_in(rig, **fingers), hands_in(tmp_path / "rig.mcap")):
            (hand,) = found[-1]
            assert np.allclose(hand.points - alone.points, (shift if first == "blind" else 0, 0, 0), atol=0.005)


def test_a_live_rig_reads_hands_with_its_second_sensor(palm, model, tmp_path):
    with ExitStack() as takes:
        inputs = {}
        for name, side in (("blind", 1), ("seeing", 120)):
            take = take_of(tmp_path / f"{name}.mcap", *[{"color": placed(palm, side)}] * 10)
            inputs[name] = ReplayedSets(takes.enter_context(open_pipeline(take)).stored(), loop=True)
        rig = LiveRig("rig", inputs, {"blind": (0,) * 6, "seeing": (1, 0, 0, 0, 0, 0)}, "paired")
        with pipeline_of(rig, SourceOptions(pose_model=str(model))) as pipeline:
            (hand,) = next(frames.hands for frames in pipeline.sets(seconds=60) if frames.hands)
    assert hand.points[:, 0].mean() == pytest.approx(1, abs=0.05)


def flags(model):
    return "--fingers", "--pose-model", str(model)


def test_a_recorded_video_replays_and_exports_its_fingers_without_the_model(data, model, fingers, tmp_path, caplog):
    video, take, table = data / "pose-photos" / "open-hand.mp4", tmp_path / "a.mcap", tmp_path / "a.csv"
    assert main(["record", str(video), "-o", str(take), "--seconds", "0.4", *flags(model)]) == 0
    with kinectviz.open(video, **fingers) as source:
        read = [frames.hands[0].points for frames in islice(source, 10)]
    assert not files.is_fetched()
    assert np.array_equal([hands[0].points for hands in hands_in(take)], read)
    assert main(["export", str(take), "-o", str(table), "--fingers"]) == 0
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [(row["frame"], row["side"], row["body_id"]) for row in rows] == [
        (str(n), "right", "") for n in range(10)
    ]
    last = [[float(rows[-1][f"{name}_{axis}"]) for axis in "xyz"] for name in HAND_POINT_NAMES]
    assert np.allclose(last, read[-1], atol=1e-5)
    assert "--fingers has no effect" not in caplog.text


def test_live_fingers_start_when_read_and_never_hold_up_the_reader(palm, model, tmp_path, monkeypatch):
    take = take_of(tmp_path / "a.mcap", *[{"color": placed(palm)}] * 30)
    may_read, threads, read = threading.Event(), [], CameraHands.read

    def held_up(self, frames):
        threads.append(threading.current_thread().name)
        assert may_read.wait(60)
        return read(self, frames)

    monkeypatch.setattr(CameraHands, "read", held_up)
    with open_pipeline(take, SourceOptions(pose_model=str(model))) as pipeline:
        sets = pipeline.as_live(loop=True).sets(seconds=60)
        assert not any(frames.found_hands for frames in islice(sets, 3))
        assert not threads
        next(frames for frames in sets if frames.hands or threads)
        assert not any(frames.hands for frames in islice(sets, 5))  # sets go on while the network is stuck
        may_read.set()
        assert next(frames.hands for frames in sets if frames.hands)[0].side == "left"
    assert all(name.startswith("kinectviz-fingers") for name in threads)


def test_a_cache_from_the_last_release_gives_bodies_and_says_how_to_get_fingers(
    model, video, tmp_path, monkeypatch
):
    monkeypatch.setenv("KINECTVIZ_CACHE", str(tmp_path))
    shutil.copytree(model, files.cache_folder(), ignore=shutil.ignore_patterns("palm*"))
    assert files.read_model().hand is not None
    with pytest.raises(KinectVizError, match=r"Fingers need a network.*`kinectviz model fetch` again"):
        kinectviz.open(video, fingers=True)
