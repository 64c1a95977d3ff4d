"""What format 2 adds: metadata, markers, where bodies came from, rigs, and being a ROS 2 bag."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kinectviz
from kinectviz import Body, KinectVizError
from kinectviz.formats.jpeg import JpegEncoder
from kinectviz.formats.mcap.manifest import Manifest, encode_manifest, read_manifest
from kinectviz.formats.mcap.messages import decode_body_table, decode_calibration, decode_frame, encode_frame
from kinectviz.formats.mcap.reader import open_take
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.body_table import ROW, BodyTable
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from kinectviz.model.markers import MAX_LABEL_LENGTH, MAX_MARKERS, MAX_VALUE_LENGTH
from kinectviz.model.poses import NO_POSE, matrix_of
from kinectviz.model.provenance import Marker, Provenance
from kinectviz.recording.jobs import start_recording
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline
from tests.recording.takes import cli, contents, make_set, raw_frames, read_all, take_of, write_take
from tests.sources.fakes import eventually
from tests.support import ROOT, require_module

METADATA = {"participant": "Zoë 参加者", "note": '=1+1 "\n\x1b[2J'}
MARKERS = (Marker(10.1, "early"), Marker(10.2, "walk", 11.8), Marker(11.0, "clap"), Marker(11.9, "late"))
NOTED = Provenance(bodies_from="model", metadata=METADATA, markers=MARKERS)
SENSORS = {"front": NO_POSE, "side-1": (2.0, 0.0, 2.5, -90.0, 0.0, 0.0), "back": (0.0, 1.0, 5.0, 180.0, -10.0, 0.0)}
FIXTURE = ROOT / "tests" / "recording" / "version_2.mcap"


def opened(path):
    take = open_take(path, SourceOptions())
    take.close()
    return take


@pytest.fixture(scope="module")
def noted(tmp_path_factory):
    sets = (replace(make_set(number, 10 + number / 30), provenance=NOTED) for number in range(60))
    return write_take(tmp_path_factory.mktemp("noted") / "noted.mcap", sets)


@pytest.fixture
def own_copy(noted, tmp_path):
    return shutil.copyfile(noted, tmp_path / "take.mcap")


def write_rig(path, senders, sensors=SENSORS, compact=False):
    """Each sensor has images of another size, and a clock that is a little off."""
    writer, sent = TakeWriter(path, provenance=replace(NOTED, sensors=sensors), compact=compact), {}
    for number in range(6):
        for name in senders:
            place = list(SENSORS).index(name)
            frames = make_set(number + 10 * place, 10 + number / 30 + place / 500, size=(12 + 2 * place, 16))
            sent.setdefault(name, []).append(frames)
            for frame in frames.parts.values():
                writer.add_waiting(replace(frame, sensor=name if place else ""), frames.calibration)
    writer.close()
    assert writer.failure is None
    return sent


def exact_frames(path):
    exact = (frame for frame in raw_frames(path) if frame.stream is not Stream.COLOR)
    return {(frame.sensor, frame.stream, frame.time_ns): contents(frame) for frame in exact}


def test_notes_survive_a_copy_and_the_recorder(noted, tmp_path):
    assert cli("record", noted, "-o", tmp_path / "copy.mcap") == 0
    for path in (noted, tmp_path / "copy.mcap", write_take(tmp_path / "again.mcap", read_all(noted))):
        with kinectviz.open(path) as source:
            assert (source.metadata, source.markers) == (METADATA, MARKERS)
            assert source[0].provenance.bodies_from == "model"


def test_markers_follow_a_trim(noted, tmp_path):
    assert cli("record", noted, "-o", tmp_path / "copy.mcap", "--start", 0.5, "--seconds", 1) == 0
    for path in (tmp_path / "copy.mcap", write_take(tmp_path / "again.mcap", read_all(noted)[15:45])):
        walk, clap = opened(path).provenance.markers
        assert (walk.label, walk.time, walk.end, clap) == ("walk", 10.5, pytest.approx(11.5), MARKERS[2])


def test_a_gap_in_a_take_keeps_its_markers_and_a_cut_does_not(tmp_path):
    sets = [replace(make_set(0, time), provenance=NOTED) for time in (10, 12)]
    for name, last, kept in (("gap", 1, MARKERS), ("cut", 60, ())):
        path = write_take(tmp_path / f"{name}.mcap", [sets[0], replace(sets[1], index=last)])
        assert opened(path).provenance.markers == kept


def test_markers_move_with_sets_that_are_joined(noted, tmp_path):
    sets = read_all(noted)[27:33]
    markers = opened(write_take(tmp_path / "twice.mcap", sets + sets)).provenance.markers
    assert [each.time for each in markers if each.label == "clap"] == pytest.approx([11.0, 11.2])


def test_the_recorder_takes_metadata_and_markers(noted, tmp_path):
    with kinectviz.Recorder(tmp_path / "a.mcap", metadata={"note": "mine"}) as recorder:
        with pytest.raises(KinectVizError, match="has no time"):
            recorder.mark("too early")
        recorder.write(read_all(noted)[0])
        recorder.mark("now")
        recorder.mark("rest", 10.01, 10.02)
        for wrong in ([7], ["x", float("nan")], ["x", 2, 1], ["x", "1"], ["x" * (MAX_LABEL_LENGTH + 1)]):
            with pytest.raises(KinectVizError, match="marker"):
                recorder.mark(*wrong)
    with pytest.raises(KinectVizError, match="closed"):
        recorder.mark("too late")
    provenance = opened(tmp_path / "a.mcap").provenance
    assert provenance.metadata == METADATA | {"note": "mine"}
    assert provenance.markers == (Marker(10.0, "now"), Marker(10.01, "rest", 10.02))


@pytest.mark.parametrize("metadata", [{"trial": 3}, {1: "a"}, {"a": "x" * (MAX_VALUE_LENGTH + 1)}, "trial=3"])
def test_metadata_that_a_take_cannot_hold_is_refused_before_any_file_is_made(tmp_path, metadata):
    with pytest.raises(KinectVizError, match=r"(?i)metadata"):
        kinectviz.Recorder(tmp_path / "a.mcap", metadata=metadata)
    assert not list(tmp_path.iterdir())


def test_what_changes_while_recording_is_on_disk_without_closing(tmp_path):
    """A copy of the open file is what `kill -9` would leave."""
    writer, frames = TakeWriter(tmp_path / "a.mcap"), make_set(0)

    def on_disk():
        try:
            return opened(shutil.copyfile(writer.path, tmp_path / "cut.mcap")).provenance
        except KinectVizError:
            return Provenance()

    for frame in (frames.depth, replace(frames.depth, sensor="back")):
        writer.add(frame, frames.calibration)
    for markers in (MARKERS[:2], MARKERS, (MARKERS[0], MARKERS[3])):
        writer.provenance = replace(NOTED, markers=markers, sensors=SENSORS)
        eventually(lambda: on_disk().markers == markers)  # noqa: B023
    with pytest.raises(KinectVizError, match=f"at most {MAX_MARKERS} markers"):
        writer.provenance = replace(NOTED, markers=MARKERS[:1] * (MAX_MARKERS + 1))
    kept = on_disk()
    writer.close()
    assert (kept.metadata, kept.bodies_from, kept.sensors) == (METADATA, "model", SENSORS)
    assert list(opened(tmp_path / "cut.mcap").others) == ["back"]
    assert opened(writer.path).provenance.markers == markers


@given(st.lists(st.lists(st.sampled_from(MARKERS), max_size=5).map(tuple), min_size=1, max_size=6))
def test_manifests_that_build_on_each_other_give_the_last_markers(history):
    manifests = [Manifest(Provenance(markers=markers), "id") for markers in history]
    messages = list(map(encode_manifest, manifests, [None, *manifests]))
    assert read_manifest(reversed(messages), "a").provenance.markers == history[-1]


def test_a_further_marker_costs_only_itself():
    many = Manifest(Provenance(markers=MARKERS * 1000), "id")
    assert len(encode_manifest(Manifest(Provenance(markers=MARKERS * 1001), "id"), many)) < 500


def test_a_live_job_keeps_the_users_notes_when_its_source_changes(tmp_path):
    with open_pipeline("demo", SourceOptions(streams=("bodies",))) as pipeline:
        job = start_recording(pipeline, tmp_path / "a.mcap", metadata={"trial": "3"})
        eventually(lambda: job.newest_ns is not None)
        job.amend(markers=(marker := Marker(job.newest_ns / 1e9, "go"),))
        pipeline.origin.provenance = replace(pipeline.origin.provenance, bodies_from="model")
        eventually(lambda: job.provenance.bodies_from == "model")
    kept = opened(job.path).provenance
    assert (kept.metadata, kept.markers, kept.bodies_from) == ({"trial": "3"}, (marker,), "model")


def test_an_undated_take_and_its_copies_tell_no_date(tmp_path):
    path = write_take(tmp_path / "a.mcap", [replace(make_set(0), provenance=Provenance(undated=True))])
    assert cli("record", path, "-o", tmp_path / "b.mcap") == 0
    assert b"started_utc" not in path.read_bytes() + (tmp_path / "b.mcap").read_bytes()


def test_info_shows_them_without_steering_the_terminal(noted, capsys):
    assert cli("info", noted) == 0
    text = capsys.readouterr().out
    for phrase in ("estimated by a pose model", "participant = Zoë", "0.20 to 1.80 s: walk", r"\n\x1b[2J"):
        assert phrase in text
    assert cli("info", noted, "--json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["metadata"], facts["bodies_from"]) == (METADATA, "model")
    assert facts["markers"][2] == {"label": "clap", "at_s": 1.0}


@pytest.mark.parametrize("original", ["noted", "version 1"])
def test_edited_notes_apply_from_beside_the_take_and_go_into_copies(noted, tmp_path, original):
    path = shutil.copyfile(noted if original == "noted" else ROOT / "recordings/demo.mcap", tmp_path / "a.mcap")
    before = path.read_bytes()
    with kinectviz.open(path) as source:
        edited = (Marker(source[1].time, "mine \ud800"),)
        take_of(source).save_notes({"trial": "é"}, edited)
        assert source.markers == edited
    assert cli("record", path, "-o", tmp_path / "copy.mcap", "--seconds", 0.2) == 0
    for each in (path, tmp_path / "copy.mcap"):
        assert (opened(each).provenance.metadata, opened(each).provenance.markers) == ({"trial": "é"}, edited)
    assert path.read_bytes() == before


@pytest.mark.parametrize("text", ["{", "[]", '{"take": "another", "markers": []}', '{"take": "ID"}', "\xff"])
def test_notes_that_do_not_fit_are_reported_and_never_overwritten(own_copy, caplog, text):
    notes = own_copy.with_name("take.mcap.notes")
    opened(own_copy).save_notes({}, ())
    notes.write_text(text := text.replace("ID", json.loads(notes.read_bytes())["take"]), "latin-1")
    take = opened(own_copy)
    assert take.provenance.markers == MARKERS
    assert "take.mcap.notes" in caplog.text
    take.save_notes({}, MARKERS[:1])
    assert own_copy.with_name("take.mcap-old.notes").read_text("latin-1") == text
    assert opened(own_copy).provenance.markers == MARKERS[:1]


def test_a_rigs_take_holds_each_sensors_own_frames_and_calibration(tmp_path):
    sent = write_rig(tmp_path / "a.mcap", ["back", "front", "side-1"])
    take = open_take(tmp_path / "a.mcap", SourceOptions())
    assert list(take.provenance.sensors.items()) == list(SENSORS.items())
    for name, own in {"front": take, **take.others}.items():
        for position, frames in enumerate(sent.pop(name)):
            assert own.calibration.depth == frames.calibration.depth
            for stream in set(SENSOR_STREAMS) - {Stream.COLOR}:
                assert contents(own.load(stream, position)) == contents(frames.parts[stream])
    take.close()
    assert not sent


def test_a_rig_goes_whole_through_a_copy_and_the_recorder(tmp_path):
    write_rig(path := tmp_path / "a.mcap", SENSORS)
    assert cli("record", path, "-o", tmp_path / "copy.mcap") == 0
    for each in (tmp_path / "copy.mcap", write_take(tmp_path / "again.mcap", read_all(path))):
        assert exact_frames(each) == exact_frames(path)
        assert opened(each).provenance.sensors == SENSORS
    lone = opened(write_take(tmp_path / "lone.mcap", (frames.views["back"] for frames in read_all(path))))
    assert (lone.provenance.sensors, lone.others, lone.calibration.depth.height) == ({}, {}, 16)


@pytest.mark.parametrize("senders", [["front"], ["front", "back"], ["back", "side-1"]])
def test_sensors_that_never_sent_a_frame_cost_the_others_nothing(tmp_path, senders):
    write_rig(path := tmp_path / "a.mcap", senders)
    take, first = opened(path), min(senders, key=list(SENSORS).index)
    assert {first, *take.others} == set(senders)
    assert next(iter(take.provenance.sensors)) == first
    for name, pose in take.provenance.sensors.items():
        assert matrix_of(SENSORS[first]) @ matrix_of(pose) == pytest.approx(matrix_of(SENSORS[name]), abs=1e-3)
    assert len(read_all(path)) == 6


@pytest.mark.parametrize("listed", [{}, {"back": NO_POSE}])
def test_a_sensor_that_the_provenance_does_not_list_is_kept(tmp_path, listed):
    write_rig(tmp_path / "a.mcap", ["front", "side-1"], listed)
    assert list(opened(tmp_path / "a.mcap").others) == ["side-1"]


def test_a_seventeenth_sensor_ends_the_recording_and_keeps_the_rest(tmp_path):
    writer, frames = TakeWriter(tmp_path / "a.mcap"), make_set(0)
    for name in ("", *(f"s{number}" for number in range(15))):
        writer.add_waiting(replace(frames.depth, sensor=name), frames.calibration)
    with pytest.raises(KinectVizError, match="at most 16 sensors"):
        writer.add_waiting(replace(frames.depth, sensor="more"), frames.calibration)
    writer.close()
    assert len(opened(writer.path).others) == 15


def test_the_version_2_fixture_opens_for_ever(tmp_path):
    sent = write_rig(tmp_path / "a.mcap", ["front", "side-1"])
    kept, sets = opened(FIXTURE).provenance, read_all(FIXTURE)
    assert (kept.metadata, kept.markers, kept.bodies_from, kept.sensors) == (METADATA, MARKERS, "model", SENSORS)
    assert (len(sets), list(sets[0].views)) == (6, list(sent))
    for frames, front, side in zip(sets, *sent.values(), strict=True):
        for view, original in zip(frames.views.values(), (front, side), strict=True):
            assert view.time_ns == original.time_ns
            assert np.abs(view.color.rgb().astype(int) - original.color.rgb()).mean() < 6
            for stream in set(SENSOR_STREAMS) - {Stream.COLOR}:
                assert contents(view.parts[stream]) == contents(original.parts[stream])


def test_rosbags_reads_every_message_and_its_rewrite_is_still_a_take(tmp_path):
    require_module("rosbags")
    from rosbags.highlevel import AnyReader
    from rosbags.rosbag2 import StoragePlugin, Writer

    sent = write_rig(path := tmp_path / "a.mcap", SENSORS, compact=True)
    last = {}
    with AnyReader([path]) as bag, Writer(tmp_path / "b", version=9, storage_plugin=StoragePlugin.MCAP) as copy:
        made = {
            each.id: copy.add_connection(each.topic, each.msgtype, typestore=bag.typestore)
            for each in bag.connections
        }
        for connection, time_ns, data in bag.messages():
            last[connection.topic] = bag.deserialize(data, connection.msgtype)
            copy.write(made[connection.id], time_ns, data)
    assert len(last) == 1 + 3 * 6
    assert json.loads(last["/kinectviz/manifest"].data)["metadata"] == METADATA
    assert last["/kinectviz/color"].format == "h264"
    assert np.array_equal(
        last["/kinectviz/other2/bodies"].bodies[0].positions, sent["back"][-1].bodies[0].positions.ravel()
    )
    assert list(map(contents, raw_frames(tmp_path / "b/b.mcap"))) == list(map(contents, raw_frames(path)))


def same_table(one, other):
    pairs = [(getattr(one, name), getattr(other, name)) for name in ("stamps", "floors")]
    pairs += [(one.rows[name] != 0, other.rows[name] != 0) for name in ["confident"]]
    pairs += [(one.rows[name], other.rows[name]) for name in ROW.names if name != "confident"]
    is_alike = all(np.array_equal(*pair, equal_nan=True) for pair in pairs)
    return is_alike and one.ids.tolist() == other.ids.tolist() and one.frames.tolist() == other.frames.tolist()


def test_bodies_in_bulk_are_those_of_the_frames(tmp_path, caplog):
    two = [Body(-4, np.full((25, 3), np.nan)), *make_set(0).bodies]
    sets = [make_set(n, bodies=two[n % 3 :], **({"floor": None} if n % 2 else {})) for n in range(30)]
    path = write_take(tmp_path / "a.mcap", sets)
    with kinectviz.open(path) as source:
        assert same_table(take_of(source).body_table(), BodyTable.of(each.parts[Stream.BODIES] for each in sets))
    path.write_bytes(path.read_bytes().replace(sets[0].bodies[1].positions.tobytes(), bytes(300), 1))
    take = open_take(path, SourceOptions())
    assert 20 <= len(take.body_table().stamps) < 30
    assert "body frames" in caplog.text
    take.close()


MESSAGES = {stream: encode_frame(frame, JpegEncoder()) for stream, frame in make_set(0).parts.items()}
CHANGES = st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 800), st.integers(0, 255)), max_size=4)


@settings(deadline=None, max_examples=60)
@given(CHANGES, st.none() | st.integers(0, 800))
@pytest.mark.parametrize("stream", SENSOR_STREAMS)
def test_any_bytes_give_a_frame_or_our_error(stream, changes, length):
    message = bytearray(MESSAGES[stream])
    for place, value in changes:
        message[place % len(message)] = value
    message = bytes(message[:length])
    try:
        frames = [decode_frame(stream, 5, 5, message)]
    except KinectVizError:
        frames = []
    assert all(frame.stream is stream for frame in frames)
    if stream is Stream.BODIES:
        assert same_table(decode_body_table([(5, memoryview(message))]), BodyTable.of(frames))
    with pytest.raises(KinectVizError, match="the peer"):
        decode_calibration(message, "the peer")
