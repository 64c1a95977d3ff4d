"""Live and stored sources have one interface, and finished sets pass through either of them whole."""

import ast
import re

import pytest

from kinectviz import FrameSet
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frames import Stream
from kinectviz.sources.opening import open_pipeline, pipeline_of
from kinectviz.sources.paced_sets import IteratedSets
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.transport import Transport
from tests.sources.fakes import CALIBRATION, CountingTake, ScriptedDevice, frame, number_of, stamp
from tests.support import ROOT, Listener


def public_members(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_both_kinds_have_the_same_members():
    with pipeline_of(ScriptedDevice([])) as live, pipeline_of(CountingTake(3)) as stored:
        assert type(live) is not type(stored)
        assert public_members(live) == public_members(stored)
        assert public_members(type(live)) == public_members(type(stored)) == public_members(Pipeline)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: ScriptedDevice([]), (False, 0, False, 1, range(0), 0)),
        (lambda: CountingTake(9), (True, 9, True, 2, range(2, 8), 4)),
    ],
)
def test_the_transport_works_a_recording_and_does_nothing_when_live(make, expected):
    with pipeline_of(make()) as pipeline:
        own: Transport = pipeline.transport
        own.paused, own.speed, own.loop_range = True, 2, range(2, 8)
        own.seek(7)
        own.seek_time(stamp(5) + MILLISECOND)
        own.step(-1)
        assert (own.can_seek, own.length, own.paused, own.speed, own.loop_range, own.position) == expected


def test_a_users_set_keeps_frames_that_pairing_would_part():
    """Its bodies are a whole second from its depth."""
    sets = [
        FrameSet(
            n,
            stamp(n),
            CALIBRATION,
            {
                Stream.DEPTH: frame(Stream.DEPTH, n, stamp(n), 0),
                Stream.BODIES: frame(Stream.BODIES, n, stamp(n + 30), 0),
            },
        )
        for n in range(4)
    ]
    with pipeline_of(IteratedSets(sets)) as pipeline:
        pipeline.attach(sink := Listener())
        pipeline.start().run(60)
    assert [[number_of(part) for part in each.parts.values()] for each in sink.sets] == [[n, n] for n in range(4)]
    assert len(sink.frames) == 8


def test_a_recording_played_as_live_gives_every_frame_and_its_unpaired_bodies():
    take = CountingTake(6)
    take.stamps = take.stamps | {Stream.DEPTH: take.stamps[Stream.DEPTH][[0, 1, 2, 4, 5]]}
    with pipeline_of(take) as stored:
        live = stored.as_live(loop=False)
        live.attach(sink := Listener())
        live.start().run(60)
        assert stored.transport.can_seek
    assert [each.time_ns for each in sink.sets] == [stamp(n) for n in (0, 1, 2, 4, 5)]
    assert [[number_of(lone) for lone in each.unpaired_bodies] for each in sink.sets] == [[], [], [], [3], []]
    assert (len(sink.frames), take.closed, live.feed.sinks) == (11, True, ())


def test_reopening_with_a_stream_gives_a_new_pipeline_with_the_same_sinks():
    with open_pipeline("demo") as old:
        old.attach(sink := Listener())
        assert old.can_add(Stream.INFRARED)
        with old.reopened_with(Stream.INFRARED) as new:
            assert (new.streams - old.streams, new.feed.sinks, old.feed.sinks) == ({Stream.INFRARED}, (sink,), ())
            assert old.feed.is_over


def test_an_endless_recording_goes_on_past_its_stamps():
    class Endless(CountingTake):
        is_endless = True

        def stamp(self, stream, position):
            return stamp(position)

        def load(self, stream, position):
            return frame(stream, position, stamp(position), 0)

    with pipeline_of(Endless(3)) as pipeline:
        frames = pipeline.set_at(500)
    assert (number_of(frames.depth), frames.time_ns, len(frames.players)) == (500, stamp(500), 1)


def test_no_caller_asks_what_kind_of_source_it_has():
    """Callers may ask what a source can do, through `has_random_access` and `transport.can_seek`."""
    kinds = {"Device", "Recording", "LiveInput", "LivePipeline", "StoredPipeline", "Playback", "Reader"}
    kinds |= {"LiveRig", "RigTake", "RigIndex"}
    asking = []
    for package in ("show", "viewer", "cli", "export", "analysis"):
        paths = list((ROOT / "kinectviz" / package).rglob("*.py"))
        assert paths
        for path in paths:
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
                    asks = kinds & set(re.findall(r"\w+", ast.unparse(node.args[1])))
                elif isinstance(node, ast.Attribute):
                    asks = re.search(r"pipeline\.(origin|_\w+|feed\.(source|index))$", ast.unparse(node))
                else:
                    asks = isinstance(node, ast.alias) and node.name in ("LivePipeline", "StoredPipeline")
                if asks:
                    asking.append(f"{path.name}:{node.lineno}")
    assert asking == []
