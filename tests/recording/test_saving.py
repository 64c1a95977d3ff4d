"""Replacing a file keeps its mode and its links, and a killed run leaves nothing for good."""

import os
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.formats import png
from kinectviz.formats.users_text import new_take_path
from kinectviz.settings.files import save_config
from kinectviz.util.output_paths import replacing
from tests.recording.takes import cli, count_sets, make_set, take_of, write_take
from tests.support import ROOT, require

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it uses Unix modes and links")

DEMO = ROOT / "recordings/demo.mcap"
BRIEF = "--seconds", 0.1


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def record_from_python(path):
    with kinectviz.Recorder(path, overwrite=True) as recorder:
        recorder.write(make_set(0))


WRITERS = {
    **{
        f"a.{kind}": lambda path: cli("export", DEMO, "-o", path, "--force", "--start", 2, *BRIEF)
        for kind in ("csv", "bvh", "trc", "glb")
    },
    "a.ply": lambda path: cli("export", DEMO, "-o", path, "--force"),
    "a.toml": lambda path: save_config(path, {"dim": 0.5}, ()),
    "copy.mcap": lambda path: cli("record", DEMO, "-o", path, "--force", *BRIEF),
    "live.mcap": lambda path: cli("record", "demo", "--streams", "bodies", "-o", path, "--force", *BRIEF),
    "python.mcap": record_from_python,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_writer_replaces_the_file_behind_a_link_and_keeps_its_mode(tmp_path, name):
    (tmp_path / "elsewhere").mkdir()
    real, link = tmp_path / "elsewhere" / "real", tmp_path / name
    real.write_text("# old\n")
    real.chmod(0o640)
    link.symlink_to("elsewhere/real")
    WRITERS[name](link)
    assert (link.is_symlink(), mode(real), names(real.parent)) == (True, 0o640, ["real"])
    assert real.read_bytes() != b"# old\n"


def test_a_private_file_is_private_while_it_is_written_and_a_new_one_is_ordinary(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "secret").touch(0o600)
    for name, like in (("secret", None), ("new", None), ("copy", tmp_path / "secret")):
        with replacing(tmp_path / name, like) as partial:
            partial.write_text("text")
            assert [mode(path) for path in tmp_path.glob(".partial-*")] == [0o700]
    assert [mode(tmp_path / name) for name in ("secret", "copy", "new")] == [0o600, 0o600, mode(tmp_path / "plain")]


def test_root_leaves_a_file_with_its_owner(tmp_path):
    require(os.geteuid() == 0, "only root can write another user's file")
    (tmp_path / "a").touch(0o600)
    os.chown(tmp_path / "a", 1234, 5678)
    with replacing(tmp_path / "a") as partial:
        partial.write_text("new")
    assert ((tmp_path / "a").stat().st_uid, (tmp_path / "a").stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize("leads_to", ["pipe", "a.csv", "unmounted/a.csv"])
def test_a_link_to_no_place_for_a_file_is_refused_and_stays(tmp_path, leads_to):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a.csv").symlink_to(leads_to)
    with pytest.raises(KinectVizError, match="Cannot write"), replacing(tmp_path / "a.csv") as partial:
        partial.write_text("new")
    assert (names(tmp_path), (tmp_path / "a.csv").is_symlink()) == (["a.csv", "pipe"], True)


def test_notes_are_as_private_as_their_take_and_follow_only_a_link_to_notes(tmp_path):
    take, notes = write_take(tmp_path / "a.mcap", [make_set(0)]), tmp_path / "a.mcap.notes"
    take.chmod(0o600)
    notes.symlink_to("planted")
    with kinectviz.open(take) as source:
        take_of(source).save_notes({"trial": "1"}, ())
        assert (mode(notes), (tmp_path / "planted").exists()) == (0o600, False)
        notes.symlink_to(notes.rename(tmp_path / "shared.json"))
        take_of(source).save_notes({"trial": "2"}, ())
    assert notes.is_symlink()
    assert '"trial": "2"' in (tmp_path / "shared.json").read_text()


def test_a_folder_keeps_its_modes_and_links_and_nothing_of_a_longer_export(tmp_path):
    out, far = tmp_path / "out", tmp_path / "far"
    assert cli("export", DEMO, "-o", out, "--seconds", 0.2) == 0
    (out / "color").symlink_to((out / "color").rename(far))
    (out / "intrinsic.json").symlink_to((out / "intrinsic.json").rename(far / "lens.json"))
    (far / "lens.json").write_text("old")
    for path in (out / "depth", out / "kinectviz.json", *(out / "depth").iterdir()):
        path.chmod(0o700 if path.is_dir() else 0o600)
    assert cli("export", DEMO, "-o", out, "--force", *BRIEF) == 0
    assert [mode(path) for path in (out / "depth", out / "depth/000002.png", out / "kinectviz.json")] == [
        0o700,
        0o600,
        0o600,
    ]
    assert (len(names(out / "depth")), names(far)) == (3, ["000000.jpg", "000001.jpg", "000002.jpg", "lens.json"])
    assert "intrinsic_matrix" in (far / "lens.json").read_text()
    assert not list(out.glob(".partial-*"))


def test_a_link_in_a_folder_does_not_lead_an_export_over_its_input(tmp_path, capsys):
    assert cli("export", DEMO, "-o", tmp_path / "input", *BRIEF) == 0
    (tmp_path / "out").mkdir()
    (tmp_path / "out/depth").symlink_to(tmp_path / "input/depth")
    assert cli("export", tmp_path / "input", "-o", tmp_path / "out", "--force", "--start", 0.05) == 1
    assert "would overwrite the input" in capsys.readouterr().err


def pictures(count, level):
    return (np.full((4, 4, 3), level, np.uint8) for _ in range(count))


@pytest.mark.parametrize("fails", ["drawing", "moving"])
def test_a_sequence_that_fails_leaves_the_earlier_one_whole(tmp_path, monkeypatch, fails):
    def failing():
        yield from pictures(3, 200)
        if fails == "drawing":
            raise KinectVizError("The source is damaged.")

    def rename(path, place, rename=Path.rename):
        if place == tmp_path / "a_1.png" and not refused:
            refused.append(place)
            raise PermissionError(13, "Access is denied")
        return rename(path, place)

    png.write_sequence(tmp_path / "a_%d.png", pictures(5, 9))
    before, refused = {path: path.read_bytes() for path in tmp_path.iterdir()}, []
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KinectVizError):
        png.write_sequence(tmp_path / "a_%d.png", failing())
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@contextmanager
def writing_elsewhere(path, is_only_copy=False):
    """Another process is in the middle of writing this file, and is killed afterward."""
    code = (
        "import sys, pathlib; from kinectviz.util import output_paths, scratch\n"
        f"with scratch.only_copy({is_only_copy}), output_paths.replacing(pathlib.Path(sys.argv[1])) as partial:\n"
        "    partial.write_text('half'); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.kill()


def save(path):
    with replacing(path) as partial:
        partial.write_text("whole")


def test_a_leftover_goes_with_the_next_output_there_but_not_while_its_writer_lives(tmp_path):
    with writing_elsewhere(tmp_path / "a.csv"):
        for path in tmp_path.rglob("*"):
            os.utime(path, (0, 0))
        save(tmp_path / "b.csv")
        assert [path.read_text() for path in tmp_path.glob(".partial-*/*/a.csv")] == ["half"]
    assert count_sets(write_take(tmp_path / "c.mcap", [make_set(0)])) == 1
    assert names(tmp_path) == ["b.csv", "c.mcap"]


def test_a_leftover_that_is_the_only_copy_gets_a_name(tmp_path, caplog):
    with writing_elsewhere(tmp_path / "a.csv", is_only_copy=True):
        pass
    save(tmp_path / "b.csv")
    (kept,) = tmp_path.glob("a-unfinished-*.csv")
    assert (kept.read_text(), len(names(tmp_path))) == ("half", 2)
    assert str(kept) in caplog.text


def test_a_leftover_without_a_lock_is_never_deleted_and_gets_a_name_after_a_day(tmp_path):
    for name, hours in ((".partial-0000000a.csv", 1), (".partial-0000000b.csv", 25), (".partial-notes.txt", 25)):
        (tmp_path / name).write_text("data")
        os.utime(tmp_path / name, (time.time() - 3600 * hours,) * 2)
    save(tmp_path / "b.csv")
    assert names(tmp_path) == [".partial-0000000a.csv", ".partial-notes.txt", "b.csv", "unfinished-0000000b.csv"]


def test_metadata_takes_over_no_built_in_placeholder(tmp_path):
    take = write_take(tmp_path / "take.mcap", [make_set(0)])
    flags = "--meta", "date=soon", "--meta", "name=Jane"
    assert cli("record", take, "-o", tmp_path / "{date}_{meta.date}_{name}.mcap", *flags) == 0
    (copy,) = tmp_path.glob("2*_soon_Jane.mcap")
    assert cli("export", copy.rename(tmp_path / "b.mcap"), "-o", tmp_path / "{name}_{meta.name}.csv") == 0
    assert (tmp_path / "b_Jane.csv").exists()
    assert new_take_path(tmp_path, None, {"date": "soon"}).name.startswith("2")


@pytest.mark.parametrize("value", ["..", "../..", "/tmp/x", "..\\x", "C:x", "", ".", "~", "a/../../b", "\0", "{b}"])
@pytest.mark.parametrize("pattern", ["{a}", "{a}/{a}/x", ".{a}/x", "{a}./x", "{a}{a}/x"])
def test_no_metadata_leads_a_take_out_of_its_folder(tmp_path, pattern, value):
    path = new_take_path(tmp_path, pattern, {"a": value, "b": ".."}).resolve()
    assert len(path.relative_to(tmp_path).parts) == pattern.count("/") + 1
