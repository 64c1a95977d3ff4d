"""No marker is lost to another viewer, to the recorder, or to a sender that is quick."""

import json
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.formats.mcap.writer import TakeWriter
from kinectviz.model.provenance import Marker
from kinectviz.recording.annotations import Annotations
from kinectviz.recording.jobs import start_recording
from kinectviz.settings.source import SourceOptions
from kinectviz.show.inputs import inbox, midi
from kinectviz.sources.opening import open_pipeline
from tests.recording.takes import count_sets, make_set
from tests.show.conftest import packet, send_to, start_stage  # noqa: F401 - a fixture
from tests.sources.fakes import eventually


@pytest.fixture
def view():
    with ExitStack() as parts:
        yield lambda path: Annotations(parts.enter_context(open_pipeline(path)))


@pytest.fixture
def take(tmp_path):
    with kinectviz.Recorder(tmp_path / "a.mcap", metadata={"trial": "1", "room": "A"}) as recorder:
        recorder.write(make_set(0))
        recorder.mark("own")
    return tmp_path / "a.mcap"


def labels(annotations):
    return sorted(marker.label for marker in annotations.provenance.markers)


@pytest.mark.skipif(sys.platform == "win32", reason="a take that is open cannot be replaced there")
def test_a_viewer_of_a_replaced_take_leaves_the_new_takes_notes_alone(take, view):
    stale = view(take)
    with kinectviz.Recorder(take, overwrite=True) as recorder:
        recorder.write(make_set(1))
    view(take).mark("new")
    with pytest.raises(KinectVizError, match="Open it again"):
        stale.mark("old")
    assert labels(view(take)) == ["new"]


def test_two_viewers_keep_each_others_edits(take, view):
    one, other = view(take), view(take)
    one.mark("a")
    other.mark("b")
    one.replace(Marker(0, "own"), Marker(0, "renamed"))
    one.save({"trial": "2", "room": "A"}, one.provenance.markers)
    other.save({"trial": "1", "by": "JK"}, other.provenance.markers)
    other.replace(Marker(0, "a"), None)
    one.mark("c")
    for annotations in (one, view(take)):
        assert (labels(annotations), annotations.provenance.metadata) == (
            ["b", "c", "renamed"],
            {"trial": "2", "by": "JK"},
        )


def test_viewers_that_save_at_the_same_instant_lose_nothing(take, view):
    def mark(annotations, name):
        for number in range(10):
            annotations.mark(f"{name}{number}")

    threads = [threading.Thread(target=mark, args=(view(take), name)) for name in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(labels(view(take)))) == 31


def test_edits_during_a_recording_hide_nothing_that_the_recorder_adds_later(tmp_path, view):
    def recorder_says(*markers, **metadata):
        writer.provenance = replace(writer.provenance, markers=markers, metadata=metadata)
        eventually(lambda: count_sets(writer.path) and markers[-1].label.encode() in writer.path.read_bytes())

    with closing(TakeWriter(tmp_path / "a.mcap")) as writer:
        writer.add(make_set(0).depth, make_set(0).calibration)
        recorder_says(Marker(0, "walk", 0), trial="1")
        early = view(writer.path)
        early.mark("seen")
        recorder_says(Marker(0, "walk", 2), Marker(1, "mistake"), trial="2")
        view(writer.path).replace(Marker(1, "mistake"), None)
        early.mark("seen again")
        recorder_says(Marker(0, "walk", 2), Marker(1, "mistake"), Marker(3, "last"), trial="2", room="B")
    notes = view(writer.path).provenance
    assert set(notes.markers) == {
        Marker(0, "walk", 2),
        Marker(0, "seen"),
        Marker(0, "seen again"),
        Marker(3, "last"),
    }
    assert notes.metadata == {"trial": "2", "room": "B"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows renames no take that a viewer has open")
def test_notes_on_a_take_that_replaces_another_follow_it(take, view):
    view(take).mark("on the old one")
    with kinectviz.Recorder(take, overwrite=True) as recorder:
        recorder.write(make_set(0))
        eventually(lambda: count_sets(take.with_name("a-new.mcap")))
        view(take.with_name("a-new.mcap")).mark("meanwhile")
    assert labels(view(take)) == ["meanwhile"]
    assert "on the old one" in take.with_name("a.mcap-old.notes").read_text()


@pytest.mark.parametrize("is_released", [True, False])
def test_the_files_own_lists_count_when_it_is_from_a_release_or_edited_by_hand(take, view, is_released):
    view(take).mark("a")
    path = take.with_name("a.mcap.notes")
    fields = json.loads(path.read_text()) | {"markers": [{"time": 0, "label": "only"}], "metadata": {"by": "me"}}
    path.write_text(
        json.dumps({key: value for key, value in fields.items() if not is_released or key != "recorded"})
    )
    view(take).mark("then")
    assert (labels(view(take)), view(take).provenance.metadata) == (["only", "then"], {"by": "me"})


@contextmanager
def recording_stage(start, text=""):
    """Nothing steps it inside the block, as when one picture takes long."""
    stage = start(text, source="demo", streams="bodies", record=True)
    stage.until(lambda: stage.show.recording.newest_ns)
    yield stage, stage.show.recording


@pytest.mark.gl
def test_osc_marks_all_arrive_in_order_and_on_time_while_the_show_is_busy(start_stage):  # noqa: F811
    with recording_stage(start_stage) as (stage, job):
        for number in range(60):
            send_to(stage.port, packet("command", "mark", number))
            time.sleep(0.01)
        send_to(stage.port, *[packet("command/mark", 1), packet("command/mark", 0)] * 20)
        send_to(stage.port, *[packet("command", "stretch", "blink")] * 4)
        eventually(lambda: stage.counts["done"] == 104, 5)
        stage.show.recorder.toggle()
        assert job.has_finished(30)
    with kinectviz.open(job.path) as source:
        markers = source.markers
    assert [each.label for each in markers[:80]] == [*map(str, range(60)), *(f"marker {n}" for n in range(61, 81))]
    assert len({each.time for each in markers}) > 5
    assert [each.end > each.time for each in markers[80:]] == [True, True]


@pytest.mark.gl
def test_quick_midi_taps_are_a_mark_each(start_stage, monkeypatch):  # noqa: F811
    class Subprocess:
        def __init__(self, *_, on_data, **__):
            self.on_data, self.close = on_data, lambda: None

    monkeypatch.setattr(midi, "Subprocess", Subprocess)
    with recording_stage(start_stage, '[midi]\n"note 60" = "command/mark"') as (stage, job):
        keys = midi.MidiInput("all", stage.show.show_options, stage.connections.osc.current._remote)
        for line in ("903c40", "803c00") * 5:
            keys.helper.on_data(line)
        keys.inbox.serve()
        assert len(job.provenance.markers) == 5


def test_a_flood_of_marks_is_cut_off_with_a_warning(monkeypatch, caplog):
    monkeypatch.setattr(inbox.time, "perf_counter", lambda: 7.0)
    box = inbox.Inbox("OSC", lambda key, value: None, lambda key: False)
    for number in range(inbox.MAX_MARKS_A_SECOND + 9):
        box.serve_at_once(("mark", 0), number)
    assert box.counts == {"done": inbox.MAX_MARKS_A_SECOND, "skipped": 9}
    assert caplog.text.count("the rest are left out") == 1


def test_a_mark_that_comes_after_the_take_has_ended_is_not_called_marked(tmp_path):
    with open_pipeline("demo", SourceOptions(streams="bodies")) as pipeline:
        job = start_recording(pipeline, tmp_path / "a.mcap", seconds=0.1)
        assert job.has_finished(30)
        with pytest.raises(KinectVizError, match="has ended"):
            Annotations(pipeline, job).mark("late")
