"""Each scene of the demo shows what its truth says."""

from itertools import pairwise

import numpy as np
import pytest

import kinectviz
from kinectviz.drivers.builtin import DEMO_SCENES
from kinectviz.drivers.demo import hand_routine
from kinectviz.drivers.demo.beam import DELAY_FRAMES, show_picture
from kinectviz.drivers.demo.mounting import CALIBRATION
from kinectviz.drivers.demo.recording import DemoRecording
from kinectviz.drivers.demo.truth import Truth
from kinectviz.model.bodies import Joint
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Stream
from kinectviz.model.projector import MARKS
from kinectviz.outputs.video.demo import DemoProjector
from kinectviz.settings.show import ShowOptions
from kinectviz.settings.source import SourceOptions

WHITE = np.full((9, 16, 3), 255, np.uint8)


@pytest.fixture(autouse=True)
def projector_off():
    yield
    show_picture(None)


def demo(scene, **options):
    return DemoRecording(SourceOptions(demo_scene=scene, **options), "demo")


def frames_at(recording, time, streams=(Stream.DEPTH,)):
    return FrameSet(0, 0, CALIBRATION, {stream: recording.load(stream, round(time * 30)) for stream in streams})


def measured_at(frames, points):
    """The depth in meters at the pixel of each point."""
    columns, rows = np.rint(CALIBRATION.depth.project(np.array(points))).astype(int).T
    return frames.depth.millimeters[rows, columns] / 1000


def luma(recording, number):
    return recording.load(Stream.COLOR, number).planes[0][:, ::2].astype(float)


@pytest.mark.parametrize("scene", DEMO_SCENES)
def test_a_frame_does_not_depend_on_those_before_it(scene):
    recording = demo(scene)
    late = frames_at(recording, 3609.5).depth.millimeters
    assert not np.array_equal(frames_at(recording, 1).depth.millimeters, late)
    assert np.array_equal(frames_at(recording, 3609.5).depth.millimeters, late)
    assert (late > 0).mean() > 0.5
    assert (Stream.BODIES in recording.stamps) == (scene in ("room", "empty-room", "hands"))


@pytest.mark.parametrize("options", [{}, {"demo_pose": (1, -0.5, 0, 5, 10, 0)}])
@pytest.mark.parametrize("scene", ["crowd", "crowd-slant"])
def test_the_crowds_heads_are_where_depth_shows_them(scene, options):
    options = options | {"demo_people": 20}
    truth = Truth(demo_scene=scene, **options)
    heads = [head for head in truth.heads(5) if head.is_in_view]
    inside_heads = np.array([head.top - 0.05 * truth.floor[:3] for head in heads])
    errors = abs(measured_at(frames_at(demo(scene, **options), 5), inside_heads) - inside_heads[:, 2])
    assert len(heads) >= 10
    assert (errors < 0.1).mean() > 0.85
    assert [head.top @ truth.floor[:3] + truth.floor[3] for head in heads] == pytest.approx(
        [head.height for head in heads], abs=1e-4
    )


@pytest.mark.parametrize("count", [20, 50])
def test_people_stop_pass_close_by_and_change_id_only_out_of_view(count):
    truth = Truth(demo_scene="crowd", demo_people=count)
    moments = [truth.heads(time) for time in np.arange(90, 150, 0.2)]  # across the turn at two minutes
    places = np.array([[head.top[:2] for head in heads] for heads in moments])
    gaps = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1) + 9 * np.eye(count)
    speeds = np.linalg.norm(np.diff(places, axis=0), axis=-1) / 0.2
    assert 0.4 < gaps.min() < 0.6
    assert speeds.max() < 2
    assert (speeds < 0.1).mean() > 0.03
    changed = [
        new
        for earlier, later in pairwise(moments)
        for old, new in zip(earlier, later, strict=True)
        if old.id != new.id
    ]
    assert changed
    assert not any(head.is_in_view for head in changed)


def test_the_size_of_the_crowd_says_where_it_has_no_effect():
    assert "no effect" in " ".join(demo("table", demo_people=5).notes)
    assert not demo("crowd-slant", demo_people=5).notes


def test_fingers_pinch_point_and_close_when_the_routine_says():
    def reaches(times):
        points = Truth(demo_scene="hands").hands(np.mean(times))[-1].points
        palm = np.linalg.norm(points[9] - points[0])
        return np.linalg.norm(points[4] - points[8]) / palm, np.linalg.norm(points[8::4] - points[0], axis=1) / palm

    assert reaches(hand_routine.DRAWING)[0] < 0.15 < 0.8 < reaches(hand_routine.DWELL)[0]
    assert (reaches(hand_routine.DWELL)[1] > 1.5).all()
    assert (reaches(hand_routine.POINTING)[1] > 1.5).tolist() == [True, False, False, False]
    assert (reaches(hand_routine.FIST)[1] < 1.1).all()


@pytest.mark.parametrize(("scene", "expected"), [("room", []), ("hands", ["pinch", "unpinch", "point"])])
def test_closing_a_fist_is_no_pinch(scene, expected):
    with kinectviz.open("demo", demo_scene=scene, streams="bodies", fingers=True) as source:
        kinds = [event.kind for frames in source.clip(0, 16) for event in frames.events]
    assert [kind for kind in kinds if kind in ("pinch", "unpinch", "point")] == expected


@pytest.mark.parametrize("pose", [(0, 0, 0, 0, 0, 0), (0, 0, 4.2, 180, 0, 0)])
def test_hands_sit_on_their_bodys_wrists(pose):
    recording = demo("hands", demo_pose=pose)
    frames = frames_at(recording, 10, [Stream.BODIES])
    hands = recording.own_hands(recording.stamp(Stream.COLOR, 300))
    assert {hand.side for hand in hands} == {"left", "right"}
    for hand in hands:
        wrist = frames.bodies[0].positions[Joint[f"WRIST_{hand.side.upper()}"]]
        assert hand.body == frames.bodies[0].id
        assert np.linalg.norm(hand.points[0] - wrist) < 0.03


def test_a_touching_palm_lies_on_the_table_and_a_hovering_one_does_not():
    truth, table, idle = Truth(demo_scene="table"), demo("table"), demo("table-idle")
    for time, count in ((4.5, 0), (5.5, 1), (7, 2), (12.5, 1), (23.5, 0)):
        assert len(truth.touches(time)) == count
        for palm in truth.palms(time):
            if palm.gap < 0.08:
                middle = palm.point + (palm.gap + 0.02) * truth.surface.plane[:3]
                assert measured_at(frames_at(idle, time), [palm.point]) == pytest.approx(palm.point[2], abs=0.006)
                assert measured_at(frames_at(table, time), [middle]) == pytest.approx(middle[2], abs=0.015)


def test_the_table_is_tilted_uneven_and_noisy():
    truth, idle = Truth(demo_scene="table-idle"), demo("table-idle")
    one, other = (truth.surface.height_of(frames_at(idle, time).points()[130:290, 130:380]) for time in (0, 1))
    assert 8 < np.degrees(np.arccos(truth.surface.plane[:3] @ truth.floor[:3])) < 13
    assert 0.015 < np.ptp(one) < 0.045
    assert 0.001 < (one - other).std() / np.sqrt(2) < 0.002


def test_sand_is_reshaped_and_hands_pass_above_it():
    truth, sand = Truth(demo_scene="sand"), demo("sand")
    for time in (1, 13):
        points = truth.sand(time)
        assert np.median(abs(measured_at(frames_at(sand, time), points) - points[:, 2])) < 0.002
    assert np.array_equal(truth.sand(0), truth.sand(7))
    assert abs(truth.sand(13) - truth.sand(1)).max() > 0.15
    (palm,) = truth.palms(4)
    assert palm.gap > 0.15


@pytest.mark.parametrize("scene", ["wall", "room", "sand"])
def test_light_lands_where_the_true_projector_says(scene):
    truth, recording = Truth(demo_scene=scene), demo(scene)
    rows, columns = np.indices((720, 1280)) // 40
    squares = (rows + columns) % 2
    images = []
    for picture in (squares, 1 - squares):
        show_picture(np.dstack([255 * picture] * 3).astype(np.uint8))
        recording.load(Stream.DEPTH, 0)
        images.append(luma(recording, 30))
        recording.load(Stream.DEPTH, 0)
    frames = frames_at(recording, 1, [Stream.DEPTH, Stream.COLOR])
    in_color = frames.color_pixels()
    is_seen = ~np.isnan(in_color[..., 0])
    contrast = (images[0] - images[1])[tuple(np.rint(in_color[is_seen]).astype(int).T[::-1])]
    pixels = truth.projector.project(frames.points()[is_seen])[abs(contrast) > 15]
    is_white = ((pixels + 0.5) // 40).sum(axis=1) % 2 == 1
    assert len(pixels) > 20_000
    assert (is_white == (contrast[abs(contrast) > 15] > 0)).mean() > 0.985


def test_light_that_lands_on_a_body_reaches_nothing_behind_it():
    recording = demo("hands")
    show_picture(0 * WHITE)
    dark = luma(recording, 60)
    recording.load(Stream.DEPTH, 0)
    show_picture(np.dstack([255 * Truth(demo_scene="hands").lights_a_body(2)] * 3).astype(np.uint8))
    is_lit = luma(recording, 60) - dark > 25
    distances = frames_at(recording, 2).depth_in_color()[is_lit]
    assert len(distances) > 20_000
    assert (distances < 2600).mean() > 0.98


def test_a_sent_picture_is_seen_a_few_frames_later_until_the_output_closes():
    recording = demo("wall")
    output = DemoProjector("demo:projector", (16, 9), ShowOptions())
    output.send(0 * WHITE)
    recording.load(Stream.DEPTH, 10)
    output.send(WHITE)
    levels = [luma(recording, number)[540, 960] for number in range(11, 16)]
    assert [level > 150 for level in levels] == [number >= DELAY_FRAMES for number in range(1, 6)]
    output.close()
    assert np.array_equal(luma(recording, 20), luma(demo("wall"), 21))


@pytest.mark.parametrize(("ambient", "least", "most"), [(0.15, 80, 150), (20, 1, 6)])
def test_a_bright_room_washes_the_picture_out(ambient, least, most):
    levels = []
    for picture in (WHITE, 0 * WHITE):
        show_picture(picture)
        levels.append(luma(demo("wall", demo_ambient=ambient), 0)[500:580, 900:1000].mean())
    assert least < levels[0] - levels[1] < most


def test_the_projector_refuses_what_is_no_picture():
    with pytest.raises(KinectVizError, match="uint8 array of RGB"):
        show_picture(np.zeros((4, 4)))


@pytest.mark.parametrize("number", range(6))
def test_each_mark_is_stood_on_and_touched(number):
    mark = np.multiply(MARKS[number % len(MARKS)], (1280, 720))
    table, floor = Truth(demo_scene="table-marks"), Truth(demo_scene="floor-marks")
    (palm,), (head,) = table.touches(6 + 6 * number), floor.heads(7 + 6 * number)
    assert table.projector.project(palm.point) == pytest.approx(mark, abs=1)
    assert floor.projector.project(head.top - head.height * floor.floor[:3]) == pytest.approx(mark, abs=1)
    assert head.is_in_view
