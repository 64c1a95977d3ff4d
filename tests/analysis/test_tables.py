"""Processed tables, summaries, and many takes at once."""

import csv
import json

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Motion
from kinectviz.formats.users_text import csv_cell, name_part
from tests.analysis.poses import LONG_ID, curl, pose, save, sets_of, stride
from tests.analysis.test_counting import biased
from tests.export.people import FLOOR, positions_in, read_rows, seen
from tests.recording.takes import cli

HOSTILE = '=HYPERLINK("x"),\t../<b>é\n;+1'


def column(path, name):
    return np.array([row[name] or "nan" for row in read_rows(path)], float)


def summary_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_plain_table_is_as_it_was_and_has_no_file_beside_it(tmp_path):
    take = save(tmp_path / "a.mcap", sets_of(curl, [0, 1, 2, 5]))
    assert cli("export", take, "-o", tmp_path / "a.csv") == 0
    rows = read_rows(tmp_path / "a.csv")
    assert ([row["frame"] for row in rows], list(rows[0])[-1]) == (["0", "1", "2", "3"], "floor_w")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.mcap"]


def test_angles_are_only_further_columns(curls, tmp_path):
    assert cli("export", curls, "-o", tmp_path / "a.csv") == 0
    assert cli("export", curls, "-o", tmp_path / "b.csv", "--angles") == 0
    for plain, more in zip(read_rows(tmp_path / "a.csv"), read_rows(tmp_path / "b.csv"), strict=True):
        assert plain.items() <= more.items()
    wanted = 60 - 50 * np.cos(np.pi * column(tmp_path / "b.csv", "time_s"))
    assert column(tmp_path / "b.csv", "elbow_flexion_right_deg") == pytest.approx(wanted, abs=0.01)
    assert column(tmp_path / "b.csv", "trunk_lean_deg") == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("flags", [["--lowpass", 6], ["--fill-gaps", 0.3, "--lowpass", 6, "--resample", 100]])
def test_a_processed_table_is_the_apis_motion_and_opens_again(curls, tmp_path, flags):
    path, motion = tmp_path / "a.csv", Motion.read(curls)
    assert cli("export", curls, "-o", path, "--angles", *flags) == 0
    motion = motion.fill_gaps(0.3).lowpass(6).resample(100) if flags[2:] else motion.lowpass(6)
    assert column(path, "time_s") == pytest.approx(motion.time)
    assert column(path, "frame").tolist() == list(range(len(motion)))
    assert positions_in(path) == pytest.approx(motion.positions, abs=1e-6, nan_ok=True)
    name = "elbow_flexion_right"
    assert column(path, f"{name}_deg") == pytest.approx(motion.angles()[name], abs=0.002, nan_ok=True)
    assert np.array_equal(column(path, f"{name}_inferred"), motion.inferred()[name])
    assert Motion.read(path).positions == pytest.approx(motion.positions, abs=1e-6, nan_ok=True)


def test_two_people_are_resampled_onto_one_clock(tmp_path):
    def crowd(number):
        late = [Body(LONG_ID - 5, seen(pose()), right_hand=kinectviz.HandState.CLOSED)] * (number >= 10)
        return [Body(LONG_ID, seen(curl(number / 30))), *late]

    take = save(
        tmp_path / "a.mcap", [FrameSet.from_arrays(bodies=crowd(n), floor=FLOOR, time=n / 30) for n in range(31)]
    )
    assert cli("export", take, "-o", tmp_path / "a.csv", "--resample", 10) == 0
    rows = [(row["frame"], int(row["body_id"]), row["hand_right_pose"]) for row in read_rows(tmp_path / "a.csv")]
    assert rows[3:6] == [("3", LONG_ID, "unknown"), ("4", LONG_ID, "unknown"), ("4", LONG_ID - 5, "closed")]
    assert cli("export", take, "-o", tmp_path / "b.csv", "--body", 2, "--start", 0.5) == 0
    assert {row["body_id"] for row in read_rows(tmp_path / "b.csv")} == {str(LONG_ID - 5)}


@pytest.mark.parametrize("flags", [[], ["--resample", 60]])
def test_labels_follow_a_trim_and_time_can_count_from_zero(curls, tmp_path, flags):
    path = tmp_path / "a.csv"
    assert cli("export", curls, "-o", path, "--start", 0.4, "--seconds", 2.01, "--time-from-zero", *flags) == 0
    rows = read_rows(path)
    assert [(float(row["time_s"]), row["marker"]) for row in rows if row["marker"]] == [(0.1, "go")]
    stretch = [float(row["time_s"]) for row in rows if row["stretch"] == "second curl"]
    assert (float(rows[0]["time_s"]), stretch[0], stretch[-1]) == pytest.approx((0, 1.6, 2))
    record = json.loads((tmp_path / "a.csv.json").read_text())
    assert (record["time_zero_s"], record["markers"][0]["time"]) == pytest.approx((100.4, 0.1))


def test_a_record_never_outlives_its_export_nor_replaces_a_strangers_file(tmp_path, capsys):
    take, path = save(tmp_path / "a.mcap", sets_of(curl, range(3))), tmp_path / "a.csv"
    assert cli("export", take, "-o", path, "--lowpass", 6) == 0
    assert cli("export", take, "-o", path, "--force") == 0
    assert json.loads((tmp_path / "a.csv.json").read_text())["processing"] == []
    (tmp_path / "b.csv.json").write_text("mine")
    assert cli("export", take, "-o", tmp_path / "b.csv", "--lowpass", 6) == 1
    assert "b.csv.json already exists" in capsys.readouterr().err
    assert (tmp_path / "b.csv.json").read_text() == "mine"


def test_many_takes_give_one_summary_and_a_bad_one_stops_nothing(curls, tmp_path, capsys):
    (tmp_path / "1-bad.mcap").write_bytes(b"not a take")
    save(tmp_path / "2-walk.mcap", sets_of(stride), {"participant": "P08", "shoes": "none"})
    output, summary = tmp_path / "out/{participant}_{name}.trc", tmp_path / "summary.csv"
    assert cli("export", tmp_path / "*.mcap", curls, "-o", output, "--summary", summary, "--fill-gaps", 0.3) == 1
    assert sorted(path.name for path in (tmp_path / "out").glob("*.trc")) == ["P07_curls.trc", "P08_2-walk.trc"]
    printed, errors = capsys.readouterr()
    assert "[3/3] Wrote 121 frames" in printed
    assert "error: 1 of 3 sources failed" in errors
    bad, walk, whole, stretch = summary_rows(summary)
    assert "1-bad.mcap" in bad["error"]
    assert (walk["meta_shoes"], walk["steps"], walk["speed_m_s"]) == ("none", "8", "1.2")
    assert float(walk["cadence_per_min"]) == pytest.approx(120, rel=0.01)
    names = "stretch", "start_s", "end_s", "elbow_flexion_right_repetitions", "elbow_flexion_right_range_deg"
    assert [whole[name] for name in names] == ["", "0.0", "4.0", "2", "100.0"]
    assert [stretch[name] for name in names] == ["second curl", "2.0", "4.0", "1", "100.0"]
    assert (whole["elbow_flexion_right_inferred_share"], whole["cadence_per_min"]) == ("0.041", "")


def test_two_takes_never_share_an_output(curls, tmp_path, capsys):
    twin = save(tmp_path / "twin.mcap", sets_of(curl, range(3)), {"participant": "p07"})
    assert cli("export", curls, twin, "-o", tmp_path / "{participant}.csv", "--force") == 1
    assert "tells them apart" in capsys.readouterr().err
    assert len(read_rows(tmp_path / "P07.csv")) == 116
    assert cli("export", curls, tmp_path / "P07.csv", "--summary", tmp_path / "P07.csv", "--force") == 1
    assert "would overwrite the input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["other.mcap", "-o", "a.csv"], '-o "{name}.csv"'),
        (["-o", "{trail}.csv"], "needs metadata for {trail}"),
        (["-o", "a.trc", "--angles"], "--angles applies to .csv"),
        (["-o", "a.ply", "--fill-gaps", 1], "--fill-gaps applies to"),
        (["-o", "a.csv", "--lowpass", 20], "under 15 Hz"),
        (["-o", "a.glb", "--space", "opensim"], "floor space"),
        (["--summary", "a.xlsx"], "name it a.csv"),
        (["-o", "a.csv", "--zero-angles", "auto"], "Add --angles"),
        (["-o", "a.html", "--zero-angles", "rest"], "no stretch 'rest'"),
        (["-o", "a.trc", "--direction", "knee_flexion=both"], "applies to .html and --summary"),
        (["-o", "a.html", "--direction", "decreasing"], "takes ANGLE=WAY"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(curls, tmp_path, monkeypatch, capsys, flags, phrase):
    monkeypatch.chdir(tmp_path)
    assert cli("export", curls, *flags) == 1
    assert phrase in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_users_text_stays_text_in_tables_and_names(tmp_path):
    take = save(tmp_path / "a.mcap", sets_of(curl, range(9)), {"who": HOSTILE, "=key": "@x"}, [(HOSTILE, 0, 0.2)])
    assert cli("export", take, "-o", tmp_path / "out/{who}.csv", "--summary", tmp_path / "summary.csv") == 0
    assert cli("export", take, "-o", tmp_path / "out/{who}.trc") == 0
    (table,), (trc,) = (tmp_path / "out").glob("*.csv"), (tmp_path / "out").glob("*.trc")
    safe = "'=HYPERLINK(\"x\"), ../<b>é ;'+1"
    assert [row["stretch"] for row in read_rows(table)] == [safe] * 7 + [""] * 2
    stretch = summary_rows(tmp_path / "summary.csv")[1]
    assert (stretch["stretch"], stretch["meta_who"], stretch["meta_=key"]) == (safe, safe, "'@x")
    assert trc.read_text(encoding="utf-8").split("\n")[0].split("\t")[3:] == ["HYPERLINK(_x_),_..__b_é_;+1.trc"]
    assert json.loads(table.with_name(f"{table.name}.json").read_text())["metadata"]["who"] == HOSTILE
    assert len(Motion.read(table)) == 9


@pytest.mark.parametrize(
    ("text", "cell", "name"),
    [
        ("P07", "P07", "P07"),
        ("-5.5", "-5.5", "_5.5"),
        ("-5+cmd", "'-5+cmd", "_5+cmd"),
        (" =1", "' =1", "_=1"),
        ("..", "..", "__"),
        ("C:\\x", "C:\\x", "C__x"),
        ("nul", "nul", "_nul"),
        ("", "", "_"),
        ("é" * 99, "é" * 99, "é" * 40),
    ],
)
def test_cells_and_names(text, cell, name):
    assert (csv_cell(text), name_part(text)) == (cell, name)


@pytest.mark.parametrize("label", ["x", "reach x", "reach_y", "z-axis"])
def test_a_label_that_looks_like_an_axis_is_no_second_header(tmp_path, label):
    with kinectviz.open("demo", streams="bodies") as demo, kinectviz.Recorder(tmp_path / "a.mcap") as recorder:
        for frames in demo[:20]:
            recorder.write(FrameSet.from_arrays(bodies=[Body(1, frames.bodies[0].positions)], time=frames.time))
        recorder.mark(label, time=0, end=0.3)
        recorder.mark("late", time=0.6)
    assert cli("export", tmp_path / "a.mcap", "-o", tmp_path / "a.csv") == 0
    with kinectviz.open(tmp_path / "a.csv") as table, kinectviz.open(tmp_path / "a.mcap") as take:
        assert len(table) == 20
        assert np.array_equal(table[0].bodies[0].positions, take[0].bodies[0].positions)
        assert [(each.label, round(each.time, 2)) for each in take[3:15].markers] == [(label, 0.1)]


@pytest.mark.parametrize("standing", ["auto", "rest", "0.1,0.9"])
def test_exported_angles_are_zeroed_on_standing_that_the_trim_leaves_out(tmp_path, standing):
    take = save(tmp_path / "a.mcap", sets_of(biased, range(91), start=50), markers=[("rest", 50, 51)])
    flags = "--start", 1, "--angles", "--zero-angles", standing, "--summary", tmp_path / "summary.csv"
    assert cli("export", take, "-o", tmp_path / "a.csv", *flags) == 0
    knees = [float(row["knee_flexion_right_deg"]) for row in read_rows(tmp_path / "a.csv")]
    assert (min(knees), max(knees)) == pytest.approx((0, 60), abs=0.01)
    whole, record = summary_rows(tmp_path / "summary.csv")[0], json.loads((tmp_path / "a.csv.json").read_text())
    assert (whole["knee_flexion_right_max_deg"], whole["knee_flexion_right_zero_deg"]) == ("60.0", "12.0")
    assert record["zero_deg"][whole["body_id"]]["knee_flexion_left"] == pytest.approx(12, abs=0.01)
    assert record["processing"] == [whole["processing"]]


def test_the_user_can_turn_a_repetitions_direction(curls, tmp_path):
    assert cli("export", curls, "--summary", tmp_path / "a.csv", "--direction", "elbow_flexion=decreasing") == 0
    whole = summary_rows(tmp_path / "a.csv")[0]
    assert whole["elbow_flexion_right_peak_times_s"] == "0.00 2.00"
    assert "elbow_flexion_right counted as decreasing" in whole["processing"]
