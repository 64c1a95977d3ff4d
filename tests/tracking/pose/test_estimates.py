import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, HandState, Joint, Tracking
from kinectviz.drivers.demo.moves import AT_REST, Arm
from kinectviz.model.frames import Stream
from kinectviz.model.pixel_formats import PIXEL_FORMATS
from kinectviz.sources.skeletons.inputs import seen_in_color
from kinectviz.tracking.pose.pictures import ColorPicture, Crop
from tests.tracking.pose.staging import CROSSING, SIX, TURNING, hand_states, lifting, scored, staged, standing


def estimates(networks, sets):
    """The same sets with the model's bodies, whatever their times."""
    from kinectviz.tracking.pose.estimator import Estimator

    estimator = Estimator(networks)
    for frames in sets:
        if frames.depth is None:
            frames = replace(frames, calibration=seen_in_color(frames.calibration, frames.provenance.simulated))
        yield replace(frames, parts=dict(frames.parts) | {part.stream: part for part in estimator.estimate(frames)})


def followed(networks, cast, streams, numbers):
    with staged(cast), kinectviz.open("demo", streams=f"{streams},bodies,body_index") as source:
        truth = [source[number] for number in numbers]
    hidden = (
        replace(each, parts={Stream(name): each.parts[name] for name in streams.split(",")}) for each in truth
    )
    sets = list(estimates(networks, hidden))
    return scored(zip(sets, truth, strict=True)), sets


@pytest.mark.parametrize(("name", "claps"), [("utd-wave", 0), ("utd-clap", 3)])
def test_real_depth_agrees_with_the_kinect(data, estimated, name, claps):
    with kinectviz.open(data / name) as kinect, kinectviz.open(data / name, **estimated) as source:
        sets = list(source)
        score = scored(zip(sets, kinect, strict=True))
    assert (score.missed, score.invented, score.swapped, score.switches) == ([], [], [], 0)
    assert score.median <= 0.05
    assert sum(event.kind == "clap" for frames in sets for event in frames.events) == claps
    body = sets[0].bodies[0]
    assert np.isfinite(body.positions).all()
    assert (body.left_hand, body.right_hand) == (HandState.UNKNOWN, HandState.UNKNOWN)
    assert (sets[0].body_index[sets[0].depth.millimeters > 0] == body.index).mean() > 0.97


@pytest.mark.parametrize(
    ("name", "streams"), [("tum-fr1-rpy", "depth,color"), ("tum-fr1-rpy", "color"), ("azure-open3d", "depth,color")]
)
def test_a_desk_is_nobody(data, estimated, name, streams):
    with kinectviz.open(data / name, streams=streams, **estimated) as source:
        assert {(frames.bodies, frames.body_index.min()) for frames in source} == {((), 255)}


@pytest.mark.parametrize("streams", ["depth", "color"])
def test_the_calibration_of_a_past_connection_is_let_go(networks, streams):
    with kinectviz.open("demo", streams=streams) as source:
        frames = source[0]
    frames = replace(frames, calibration=replace(frames.calibration))
    calibration = weakref.ref(frames.calibration)
    assert len(list(estimates(networks, [frames]))) == 1
    del frames
    gc.collect()
    assert calibration() is None


@pytest.mark.parametrize(("streams", "error"), [("depth", 0.04), ("depth,color", 0.04), ("color", 0.2)])
def test_people_who_cross_keep_their_ids_and_whoever_is_behind_is_inferred(networks, streams, error):
    score, sets = followed(networks, CROSSING, streams, range(10, 66, 2))
    assert (score.missed, score.invented, score.switches, len(score.ids)) == ([], [], 0, 2)
    assert score.median < error
    hidden = [max((body.tracking == Tracking.INFERRED).mean() for body in frames.bodies) for frames in sets]
    assert hidden[0] < 0.2 < 0.5 < max(hidden)
    if "depth" in streams:
        assert np.median(score.overlaps) > 0.95


def test_left_stays_left_through_a_whole_turn_in_depth(networks):
    score, _ = followed(networks, TURNING, "depth", range(6, 130, 2))
    assert (score.missed, score.swapped, score.switches) == ([], [], 0)


def test_six_are_followed_and_a_seventh_is_not(networks):
    score, sets = followed(networks, [*SIX, standing(0.05, 4.0)], "depth", range(2))
    assert (len(score.ids), score.switches, score.invented) == (6, 0, [])
    assert score.median < 0.04
    assert set(np.unique(sets[-1].body_index)) == {*range(6), 255} == {255, *(b.index for b in sets[-1].bodies)}


def test_a_hand_held_toward_the_sensor_belongs_to_its_owner(networks):
    pushing = standing(0, 2.5, lambda time: (Arm(0, -0.12, 0.52, 0.7), AT_REST))
    score, _ = followed(networks, [pushing], "depth", range(3))
    assert np.max(score.errors[-1]) < 0.15
    assert score.overlaps[-1] > 0.97


def test_people_who_touch_are_told_apart(networks):
    score, _ = followed(networks, [standing(0, 2.5), standing(0.46, 2.5)], "depth", range(2))
    assert (score.missed, score.invented) == ([], [])


def test_hands_are_read_in_the_light_and_depth_takes_over_in_the_dark(networks):
    with staged([standing(0, 2.5, lifting)]), kinectviz.open("demo", streams="depth,color,bodies") as source:
        truth = [source[number] for number in (12, 13, 40, 41)]
    black = np.zeros((1080, 1920), np.uint8)
    dark = [
        replace(
            each,
            parts=dict(each.parts)
            | {Stream.COLOR: replace(each.color, pixel_format=PIXEL_FORMATS["gray"], planes=(black,))},
        )
        for each in truth[2:]
    ]
    sets = list(estimates(networks, truth[:2] + dark))
    score = scored(zip(sets, truth, strict=True))
    assert (score.missed, score.switches) == ([], 0)
    assert np.median(score.errors[2:]) < 0.04
    assert [frames.bodies[0].right_hand for frames in sets] == [HandState.OPEN] * 2 + [HandState.UNKNOWN] * 2


def test_a_hand_too_small_to_read_is_unknown(networks, photo):
    (frames,) = estimates(networks, [FrameSet.from_arrays(color=photo[::5, ::5])])
    assert [(body.left_hand, body.right_hand) for body in frames.bodies] == [(HandState.UNKNOWN,) * 2]


def test_hand_shapes(data, networks):
    readings = list(hand_states(data / "hand-shapes", networks))
    assert sum(true == read for _, true, read in readings) >= 9, readings


def test_a_video_gives_one_body_in_register_with_its_picture(video, estimated):
    with kinectviz.open(video, **estimated) as source:
        sets = list(source)
        assert "distance is a guess" in source.notes[-1]
    assert {tuple(body.id for body in frames.bodies) for frames in sets} == {(1,)}
    frames, body = sets[-1], sets[-1].bodies[0]
    # Model-labelled, from the photograph. She faces the camera, so her left is on its right.
    places = {Joint.HEAD: (350, 100), Joint.WRIST_LEFT: (580, 320), Joint.WRIST_RIGHT: (245, 345)}
    pixels = frames.calibration.project_to_color(body.positions)
    assert np.abs(pixels[list(places)] - list(places.values())).max() < 30
    assert 1 < body.positions[Joint.SPINE_BASE, 2] < 3
    columns, rows = np.rint(frames.calibration.project_to_depth(body.positions)).astype(int).T
    assert (frames.body_index[rows, columns] == body.index).mean() > 0.85
    assert 0.1 < (frames.body_index == body.index).mean() < 0.25


def test_someone_at_a_laptop_has_inferred_legs(networks, photo):
    (frames,) = estimates(networks, [FrameSet.from_arrays(color=photo[:270, 120:620])])
    (body,) = frames.bodies
    assert np.isfinite(body.positions).all()
    assert body.tracking[[Joint.SHOULDER_LEFT, Joint.KNEE_LEFT]].tolist() == [Tracking.TRACKED, Tracking.INFERRED]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (300, 3), (48, 64)])
def test_noise_of_any_shape_is_nobody(networks, shape):
    chance = np.random.default_rng(0)
    depth, color = chance.integers(0, 65536, shape), chance.integers(0, 256, (*shape, 3))
    for arrays in ({"depth": depth, "color": color}, {"depth": depth * 0}, {"color": color}):
        (frames,) = estimates(networks, [FrameSet.from_arrays(**arrays)])
        assert frames.bodies == ()


@pytest.mark.parametrize("layout", PIXEL_FORMATS.values(), ids=PIXEL_FORMATS)
def test_a_cut_has_the_colors_of_the_whole_frame_in_every_layout(layout):
    data = np.random.default_rng(0).integers(0, 256, layout.frame_bytes(41, 31), np.uint8)
    frame = kinectviz.model.frames.ColorFrame(0, 0, 41, 31, layout, layout.split(data, 41, 31))
    upside_down = Crop(np.array([19.5, 11.5]), np.array([0.0, 8]), mirrored=True)
    assert np.array_equal(ColorPicture(frame).cut(upside_down, 16), frame.rgb()[4:20, 12:28][::-1])


def test_eight_bit_weights_move_a_landmark_by_less_than_a_hundredth_of_the_crop(
    model, networks, photo, monkeypatch
):
    from kinectviz.tracking.pose.files import read_model
    from kinectviz.tracking.pose.networks import Networks

    monkeypatch.setattr("kinectviz.tracking.pose.runtime._quantize", lambda *_: None)
    picture = ColorPicture(FrameSet.from_arrays(color=photo).color)
    crop = networks.detect(picture, Crop(np.array([480.0, 320]), np.array([0, -480.0]), False))[0].crop
    quick, exact = (each.landmarks(picture, crop).pixels for each in (networks, Networks(read_model(str(model)))))
    assert 0 < np.linalg.norm(quick - exact, axis=1).mean() < crop.side / 100
