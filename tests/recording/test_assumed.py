"""What was assumed about a source stays with its takes."""

import json
from dataclasses import replace

import pytest

import kinectviz
from kinectviz.model.provenance import Provenance
from kinectviz.network import protocol
from kinectviz.recording.jobs import start_recording
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import open_pipeline
from tests.recording.takes import cli, make_set, read_all, write_take
from tests.sources.rigs.rigs import write_rig
from tests.sources.rigs.ticking import Ticking, free_port, serving
from tests.support import ROOT, require_module

LENS, RATE = {"lens": "A usual lens is assumed."}, {"rate": "30 fps is assumed."}


def take_assuming(path, assumed):
    return write_take(
        path, (replace(make_set(n, bodies=[]), provenance=Provenance(assumed=assumed)) for n in range(4))
    )


def assumed_of(path, **options):
    return read_all(path, **options)[0].provenance.assumed


@pytest.mark.parametrize("flags", [(), ("--compact",), ("--start", 0.05), ("--streams", "bodies")])
def test_a_copy_keeps_them_and_tells_them_as_notes(tmp_path, flags):
    assert cli("record", take_assuming(tmp_path / "a.mcap", LENS | RATE), "-o", tmp_path / "b.mcap", *flags) == 0
    with kinectviz.open(tmp_path / "b.mcap") as source:
        assert source[0].provenance.assumed == LENS | RATE
        assert source.notes[:2] == (LENS["lens"], RATE["rate"])
        assert "record its source again" in source.notes[2]


def test_info_lists_them(tmp_path, capsys):
    take = take_assuming(tmp_path / "a.mcap", LENS)
    assert cli("info", take) == 0
    assert "assumed     lens: A usual lens is assumed." in capsys.readouterr().out
    assert cli("info", take, "--json") == 0
    assert json.loads(capsys.readouterr().out)["assumed"] == LENS


def test_a_live_take_keeps_what_is_assumed_before_and_after_it_begins(tmp_path):
    with open_pipeline("demo", SourceOptions(streams=("bodies",))) as pipeline:
        pipeline.origin.assume("lens", LENS["lens"])
        job = start_recording(pipeline, tmp_path / "a.mcap", seconds=0.3)
        pipeline.origin.assume("rate", RATE["rate"])
        assert job.has_finished(30)
    assert assumed_of(tmp_path / "a.mcap") == LENS | RATE


def test_a_recorder_keeps_those_of_every_source(tmp_path):
    first, second = take_assuming(tmp_path / "a.mcap", LENS), take_assuming(tmp_path / "b.mcap", RATE)
    assert assumed_of(write_take(tmp_path / "c.mcap", read_all(first) + read_all(second))) == LENS | RATE


def test_a_stated_lens_is_no_longer_assumed(tmp_path):
    assert assumed_of(take_assuming(tmp_path / "a.mcap", LENS | RATE), intrinsics=(30, 30, 16, 12)) == RATE


def test_a_rig_keeps_each_sensors_apart(tmp_path):
    take_assuming(tmp_path / "a.mcap", RATE), take_assuming(tmp_path / "b.mcap", LENS)
    both = RATE | {"side/lens": "Sensor side: A usual lens is assumed."}
    assert (
        cli("record", write_rig(tmp_path / "rig.toml", front="a.mcap", side="b.mcap"), "-o", tmp_path / "c.mcap")
        == 0
    )
    write_take(tmp_path / "d.mcap", read_all(tmp_path / "c.mcap"))
    for name in ("rig.toml", "c.mcap", "d.mcap"):
        assert assumed_of(tmp_path / name) == both
    with kinectviz.open(tmp_path / "c.mcap") as source:
        assert [source.notes.count(sentence) for sentence in both.values()] == [1, 1]
    swapped = write_rig(tmp_path / "swapped.toml", side="c.mcap", front="c.mcap")
    assert assumed_of(swapped) == LENS | {"front/rate": "Sensor front: 30 fps is assumed."}


def test_a_foreign_sentence_cannot_steer_the_terminal(tmp_path):
    assert assumed_of(take_assuming(tmp_path / "a.mcap", {"lens": "a\x1b[2Jb"})) == {"lens": "a [2Jb"}


@pytest.mark.parametrize("take", ["recordings/demo.mcap", "tests/recording/version_2.mcap"])
def test_a_released_take_has_none(take):
    with kinectviz.open(ROOT / take) as source:
        # The second has random joints, which are doubted as it opens.
        assert source[0].provenance.assumed.keys() <= {"doubtful joints"}


def test_an_answer_carries_them_may_lack_them_and_stays_readable():
    def received(assumed):
        answer = protocol.Answer(1, "depth", "", False, "sensor", "", True, protocol.assumed_to_text(assumed))
        return protocol.assumed_from_text(protocol.Answer.from_bytes(answer.to_bytes()).assumed)

    assert received(LENS) == LENS
    assert list(received({str(number): '"' * 4000 for number in range(20)})) == ["0", "1"]
    released = json.loads(protocol.Answer(1, "depth", "", False, "sensor", "", True).to_bytes())
    del released["assumed"]
    assert protocol.assumed_from_text(protocol.Answer.from_bytes(json.dumps(released).encode()).assumed) == {}


def test_they_reach_a_take_over_the_network(tmp_path):
    require_module("zenoh")
    device, port = Ticking(), free_port()
    device.assume("lens", LENS["lens"])
    with serving(port, device=device):
        flags = "--seconds", 0.2, "--wait", 60
        assert cli("record", f"zenoh://127.0.0.1:{port}", "-o", tmp_path / "a.mcap", *flags) == 0
    assert assumed_of(tmp_path / "a.mcap") == LENS
