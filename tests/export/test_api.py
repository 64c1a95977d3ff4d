"""`kinectviz.export`, which is both a function and a package."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import trimesh

import kinectviz
from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.export.api import ExportArguments
from kinectviz.export.kinds import EXPORTS, FOLDER
from kinectviz.export.options import DRAWING, OPTIONS, READING
from tests.support import ROOT, require_module

TAKE = ROOT / "recordings/demo.mcap"


@pytest.mark.parametrize("first", ["import kinectviz", "import kinectviz.export.kinds"])
def test_it_can_be_called_whatever_was_imported_first(first, tmp_path):
    call = f"kinectviz.export({str(TAKE)!r}, 'a.csv', overwrite=True)"
    code = f"{first}; {call}; import kinectviz.export.job; {call}; kinectviz.export.job.Export"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert (tmp_path / "a.csv").exists()
    assert not printed


def test_it_has_a_signature_and_types_and_pickles():
    assert list(inspect.signature(kinectviz.export).parameters)[:2] == ["source", "path"]
    assert ExportArguments.__optional_keys__ == {*OPTIONS, *DRAWING, *READING}
    assert pickle.loads(pickle.dumps(kinectviz.export)) is kinectviz.export


@pytest.mark.parametrize("kind", EXPORTS)
def test_every_kind_is_what_the_command_writes(kind, tmp_path):
    if kind == ".usdc":
        require_module("pxr")
    name, is_ros = "a" if kind == FOLDER else f"a{kind}", kind == ".mcap"
    ours, theirs = tmp_path / "ours" / name, tmp_path / "theirs" / name
    assert kinectviz.export(TAKE, ours, seconds=0.1, ros=is_ros, smooth=False, mesh=False) == [ours]
    assert main(["export", str(TAKE), "-o", str(theirs), "--seconds", "0.1", *["--ros"] * is_ros]) == 0
    files = [[each.read_bytes() for each in sorted(path.parent.rglob("*.*"))] for path in (ours, theirs)]
    assert files[0] == files[1] != []


def test_an_open_source_or_a_slice_is_exported_and_stays_open(tmp_path):
    with kinectviz.open(TAKE) as source:
        kinectviz.export(source[2:5], tmp_path / "c%d.ply")
        kinectviz.export(source, tmp_path / "one.ply", frame=4)
        size = 15 * np.count_nonzero(source[4].depth.millimeters)
        with pytest.raises(KinectVizError, match="consecutive"):
            kinectviz.export(source[::2], tmp_path / "a.csv")
        with pytest.raises(KinectVizError, match=r"kinectviz\.open"):
            kinectviz.export(source, tmp_path / "a.csv", fps=15)
    assert len(list(tmp_path.glob("c?.ply"))) == 3
    assert (tmp_path / "c2.ply").read_bytes()[-size:] == (tmp_path / "one.ply").read_bytes()[-size:]


@pytest.mark.parametrize(
    ("name", "options", "phrase"),
    [
        ("old.csv", {}, "overwrite=True"),
        ("a.csv", {"lowpas": 6}, "Did you mean 'lowpass'"),
        ("a.ply", {"lowpass": 6}, "^lowpass applies to"),
        ("a.csv", {"body": 1.5}, "^body must be a whole number"),
        ("a.mcap", {}, "ros=True"),
        (None, {}, "nothing to write"),
    ],
)
def test_a_mistake_is_worded_for_python(tmp_path, monkeypatch, name, options, phrase):
    monkeypatch.setattr("kinectviz.model.wording._interface", kinectviz.model.wording.Interface.PYTHON)
    (tmp_path / "old.csv").touch()
    with pytest.raises(KinectVizError, match=phrase):
        kinectviz.export(TAKE, name and tmp_path / name, **options)


def test_frame_sets_are_exported_as_they_are(tmp_path):
    with kinectviz.open(TAKE) as source:
        sets = [frames.filtered(people_only=True) for frames in source[:3]]
    kinectviz.export(sets[2], tmp_path / "one.ply", mesh=True)
    kinectviz.export(sets, tmp_path / "m%d.ply", mesh=True)
    kinectviz.export(sets, tmp_path / "a.csv")
    for name in ("one.ply", "m2.ply"):
        assert (trimesh.load(tmp_path / name, process=False).vertices == sets[2].mesh().vertices).all()
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 1 + sum(len(frames.bodies) for frames in sets)
    with pytest.raises(KinectVizError, match="rising times"):
        kinectviz.export(sets[::-1], tmp_path / "b.csv")
