"""An exported table gets back what its record says of it."""

import json
from dataclasses import replace

import pytest

import kinectviz
from kinectviz.formats.readers import open_take
from kinectviz.model.provenance import Provenance
from kinectviz.settings.source import SourceOptions
from tests.analysis.poses import curl, save, sets_of
from tests.recording.takes import cli


@pytest.fixture
def export(tmp_path):
    sets = [
        replace(each, provenance=Provenance(True, bodies_from="model")) for each in sets_of(curl, range(30), 100)
    ]
    take = save(tmp_path / "a.mcap", sets, {"participant": "Zoë"}, [("go", 100.5), ("curl", 100.6, 100.9)])

    def exported(*flags):
        assert cli("export", take, "-o", tmp_path / "a.csv", *flags) == 0
        return tmp_path / "a.csv"

    return exported


def provenance_of(path, **options):
    return open_take(str(path), SourceOptions(**options)).provenance


@pytest.mark.parametrize("flags", [[], ["--start", 0.2, "--time-from-zero"]])
def test_metadata_and_labels_come_back_and_markers_keep_their_frames(export, flags):
    with kinectviz.open(path := export(*flags)) as source:
        assert (source.metadata, source.simulated) == ({"participant": "Zoë"}, True)
        go, stretch = source.markers
        assert (go.label, go.end, stretch.label) == ("go", None, "curl")
        assert (go.time, stretch.time, stretch.end) == pytest.approx([source[at].time for at in (-15, -12, -3)])
    assert provenance_of(path).bodies_from == "model"


@pytest.mark.parametrize("columns", ["time=none", "time-unit=ms"])
def test_markers_are_not_put_on_another_clock(export, caplog, columns):
    provenance = provenance_of(export(), columns=columns)
    assert (provenance.markers, provenance.metadata) == ((), {"participant": "Zoë"})
    assert "left out the markers" in caplog.text


def test_a_record_that_an_editor_saved_reads_the_same(export):
    record = (path := export()).with_suffix(".csv.json")
    expected = provenance_of(path)
    record.write_text(json.dumps(json.loads(record.read_text()), ensure_ascii=False), "utf-8-sig")
    assert provenance_of(path) == expected != Provenance()


@pytest.mark.parametrize(
    ("change", "warns"),
    [
        (lambda text: text[:-20], True),
        (lambda text: text.replace('"model"', "7"), True),
        (lambda text: text.replace('"label"', '"name"'), True),
        (lambda text: text.replace("kinectviz", "another program"), False),
        (lambda text: "[]", False),
    ],
)
def test_a_damaged_record_or_a_strangers_does_not_stop_the_table(export, caplog, change, warns):
    record = (path := export()).with_suffix(".csv.json")
    record.write_text(change(record.read_text()))
    assert provenance_of(path) == Provenance()
    assert ("left out a.csv.json" in caplog.text) == warns
