import json
import shutil
import threading
from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, KinectVizError, Tracking
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frames import BodyFrame, BodyIndexFrame, Stream
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import pipeline_of
from kinectviz.sources.skeletons.choice import advice, open_with_skeletons
from kinectviz.viewer.launch import pipeline_for
from tests.sources.fakes import ScriptedDevice, eventually, stamp
from tests.support import ROOT, Listener, run_cli

ESTIMATED = {Stream.BODIES, Stream.BODY_INDEX}


def test_any_order_of_reading_gives_the_same(video, estimated):
    with kinectviz.open(video, **estimated) as one, kinectviz.open(video, **estimated) as other:
        forward, backward = list(one), [other[number] for number in reversed(range(len(other)))]
    for frames, again in zip(forward, reversed(backward), strict=True):
        assert np.array_equal(frames.bodies[0].positions, again.bodies[0].positions)
        assert np.array_equal(frames.body_index, again.body_index)


def test_a_take_keeps_the_bodies_and_says_whose_they_are(video, model, estimated, tmp_path):
    take = tmp_path / "a.mcap"
    assert run_cli("record", video, "--skeletons", "model", "--pose-model", model, "-o", take).returncode == 0
    assert json.loads(run_cli("info", take, "--json").stdout)["bodies_from"] == "model"
    with kinectviz.open(take) as kept, kinectviz.open(video, **estimated) as source:
        assert np.array_equal(kept[3].bodies[0].positions, source[3].bodies[0].positions)
        assert np.array_equal(kept[3].body_index, source[3].body_index)
        assert kept[3].calibration.color == source[3].calibration.color


def test_a_damaged_frame_costs_only_itself(data, estimated, tmp_path, caplog):
    shutil.copy(data / "utd-wave" / "intrinsic.json", tmp_path)
    (tmp_path / "depth").mkdir()
    for path in sorted((data / "utd-wave" / "depth").iterdir())[:5]:
        (tmp_path / "depth" / path.name).write_bytes(path.read_bytes()[: 500 if path.stem == "00002" else None])
    with kinectviz.open(tmp_path, **estimated) as source:
        assert [(frames.index, frames.bodies[0].id) for frames in source] == [(0, 1), (1, 1), (3, 1), (4, 1)]
    assert caplog.text.count("Skipped a frame") == 1


def test_what_each_choice_gives(video, model):
    def streams(source, **options):
        with kinectviz.open(source, **options) as opened:
            return set(opened.streams)

    take = ROOT / "recordings" / "demo.mcap"
    assert streams(take, skeletons="none") == streams(take) - ESTIMATED != streams(take, skeletons="sensor")
    assert streams("demo", skeletons="none") == {Stream.DEPTH, Stream.COLOR}
    assert streams("demo", skeletons="model", pose_model=model, streams="depth") == {Stream.DEPTH, *ESTIMATED}
    assert streams("demo", skeletons="model", pose_model=model, streams="bodies") == {Stream.BODIES}
    with kinectviz.open(video, pose_model=model) as source:
        assert (source.streams, source.notes[-1][:26]) == ({Stream.COLOR}, "--pose-model has no effect")


@pytest.mark.parametrize(("choice", "words"), [("model", "needs depth or color"), ("none", "leaves nothing")])
def test_a_file_of_skeletons_alone_cannot_do_without_them(data, choice, words):
    with pytest.raises(KinectVizError, match=words):
        kinectviz.open(data / "utd-wave" / "joints.csv", skeletons=choice)


def camera(sets, **options):
    """A live source that gives these sets' frames, opened as a user's would be."""

    def open_bare(own):
        wanted = own.sensor_streams().intersection(sets[0].parts)
        device = ScriptedDevice([[each.parts[stream] for stream in wanted] for each in sets], wanted)
        device.name, device.calibration = "webcam", sets[0].calibration
        return device

    return open_with_skeletons(open_bare, SourceOptions(**options))


def test_a_live_camera_gets_bodies_by_itself_only_where_there_is_a_sound_model(
    model, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("KINECTVIZ_CACHE", str(tmp_path))
    sets = [FrameSet.from_arrays(color=np.zeros((4, 4, 3), np.uint8))]
    bare = camera(sets)
    assert "run `kinectviz model fetch`" in advice(bare, bare.streams, SourceOptions())
    assert advice(bare, bare.streams, SourceOptions(skeletons="none")) is None

    shutil.copytree(model, tmp_path / "pose")
    assert camera(sets).streams == {Stream.COLOR, *ESTIMATED}
    assert camera(sets, streams="bodies").streams == {Stream.BODIES}
    assert camera(sets, streams="color").streams == camera(sets, skeletons="sensor").streams == {Stream.COLOR}
    own = camera([FrameSet.from_arrays(np.zeros((4, 4), int), bodies=[])])
    assert (own.streams, own.provenance.bodies_from) == ({Stream.DEPTH, Stream.BODIES}, "sensor")

    (tmp_path / "pose" / "pose_detection.tflite").unlink()
    assert camera(sets).streams == {Stream.COLOR}
    assert "Mend it with `kinectviz model fetch`" in caplog.text


@pytest.mark.parametrize("kind", [Stream.DEPTH, Stream.COLOR])
def test_live_every_picture_gets_through_and_has_bodies(data, photo, model, monkeypatch, kind):
    for name in ("_LONGEST_WAIT_NS", "_LONGEST_HOLD_NS"):  # however busy this machine is
        monkeypatch.setattr(f"kinectviz.sources.skeletons.worker.{name}", 10**12)
    with kinectviz.open(data / "utd-wave", streams="depth") as source:
        sets = list(source[:6])
    if kind is Stream.COLOR:
        sets = [FrameSet.from_arrays(color=photo, time=number / 30) for number in range(6)]
    frames, listener = [], Listener()
    listener.on_frame = lambda frame, _: frames.append(frame)
    with pipeline_of(camera(sets, pose_model=model)) as pipeline:
        pipeline.attach(listener)
        pipeline.start().run(120)
    for stream in (kind, *ESTIMATED):
        assert [each.time_ns for each in frames if each.stream is stream] == [each.time_ns for each in sets]
    assert {len(each.bodies) for each in frames if each.stream is Stream.BODIES} == {1}
    assert {each.provenance.bodies_from for each in listener.sets} == {"model"}
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("kinectviz-pose")]


class SlowModel:
    """Answers only when let, with a body as many meters along X as the set's number."""

    def __init__(self):
        self.asked, self.turns = [], threading.Semaphore(0)

    def estimate(self, frames, mapper):
        from kinectviz.tracking.pose.estimator import Estimate

        self.asked.append(frames.index)
        assert self.turns.acquire(timeout=60)
        times, body = (frames.time_ns,) * 2, Body(1, np.tile([frames.index, 0, 2], (25, 1)))
        return Estimate(BodyFrame(*times, (body,)), BodyIndexFrame(*times, np.zeros((1, 1), np.uint8)))


@pytest.fixture
def slow(model):
    """A worker that has answered for set 0, been offered sets 1 to 5 while it did so, and is at work again."""
    from kinectviz.sources.skeletons.worker import Worker

    worker = Worker(estimator := SlowModel())
    picture = FrameSet.from_arrays(color=np.zeros((4, 4, 3), np.uint8))
    for number in range(6):
        worker.offer(replace(picture, index=number, time_ns=stamp(number)), stamp(number))
        eventually(lambda: estimator.asked)
    estimator.turns.release()
    eventually(lambda: worker.results(200 * MILLISECOND) or None)
    eventually(lambda: estimator.asked[1:])
    yield worker, estimator
    estimator.turns.release()
    worker.close()


def test_a_slow_model_sees_the_newest_and_people_move_evenly_in_between(slow):
    worker, estimator = slow
    estimator.turns.release()
    results = eventually(lambda: worker.results(300 * MILLISECOND))
    results += [each for now in range(301, 500) for each in worker.results(now * MILLISECOND)]
    bodies = [made[0] for _, made in results]
    assert estimator.asked == [0, 5]
    assert [each.bodies[0].positions[0, 0] for each in bodies] == pytest.approx([1, 2, 3, 4, 5])
    assert set(np.diff([each.arrival_ns for each in bodies])) == {27 * MILLISECOND}


def test_results_catch_up_though_each_poll_takes_a_frame(slow):
    worker, estimator = slow
    estimator.turns.release()
    eventually(lambda: worker.results(300 * MILLISECOND))
    assert [len(worker.results(now * MILLISECOND)) for now in (340, 380, 420)] == [1, 1, 2]


def test_a_stalled_model_does_not_keep_a_webcams_picture(slow):
    worker, _ = slow
    assert worker.results(600 * MILLISECOND) == []
    results = worker.results(800 * MILLISECOND)
    assert [frames.index for frames, _ in results if frames.color] == [1, 2, 3, 4, 5]
    assert {made[0].bodies[0].tracking.max() for _, made in results} == {Tracking.INFERRED}


def test_a_fault_in_the_model_reaches_the_reader(model, monkeypatch):
    monkeypatch.setattr("kinectviz.tracking.pose.estimator.Estimator.estimate", lambda *_: 1 / 0)
    monkeypatch.setattr("kinectviz.sources.skeletons.worker._LONGEST_HOLD_NS", 10**12)
    device = camera([FrameSet.from_arrays(color=np.zeros((4, 4, 3), np.uint8))], pose_model=model)
    with pytest.raises(ZeroDivisionError), pipeline_of(device) as pipeline:
        pipeline.start().run(120)


def test_the_viewer_estimates_bodies_for_a_users_own_sets(photo, estimated, caplog):
    sets = (FrameSet.from_arrays(color=photo, time=number / 10) for number in count())
    with pipeline_for(sets, estimated | {"fps": 5}).prepare() as pipeline:
        assert (
            next(frames for frames in islice(pipeline.sets(), 600) if frames.players).provenance.bodies_from
            == "model"
        )
    assert "fps can apply only" in caplog.text


def test_a_render_says_how_to_get_skeletons_for_its_effect(video, tmp_path):
    result = run_cli("render", video, "--effect", "sparks", "--size", "64x48", "-o", tmp_path / "a.png")
    assert (result.returncode, "--skeletons model" in result.stderr) == (0, True)
