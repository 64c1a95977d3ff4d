"""What a skeleton file leaves open is said to be assumed, and what it or the user states is not."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from kinectviz import Joint
from kinectviz.formats.readers import open_take
from kinectviz.formats.skeletons.layouts import ORDERS
from kinectviz.settings.source import SourceOptions
from tests.formats.sample_files import cells, header, positions_of, read_all, times_of, walk, write_table

WALK = walk()


def assumed_in(path, **options):
    take = open_take(str(path), SourceOptions(**options))
    take.close()
    return take.provenance.assumed


def timed_table(path):
    return write_table(path, [["time_s", *header()], *([n / 25, *cells(pose)] for n, pose in enumerate(WALK))])


def test_utd_mhad_runs_at_19_fps(tmp_path):
    savemat(path := tmp_path / "a1_s1_t1_skeleton.mat", {"d_skel": np.moveaxis(WALK[:, ORDERS["utd"]], 0, -1)})
    assert times_of(read_all(path))[-1] == pytest.approx(11 / 19)
    assert "19 fps" in assumed_in(path)["rate"]
    assert times_of(read_all(path, fps=22))[-1] == pytest.approx(0.5)
    assert not assumed_in(path, fps=22)


def test_a_rate_is_assumed_only_without_times(tmp_path):
    assert not assumed_in(timed_table(tmp_path / "timed.csv"))
    assert list(assumed_in(write_table(tmp_path / "bare.csv", [header(), *map(cells, WALK)]))) == ["rate"]


def test_a_stack_of_depth_has_an_assumed_rate(tmp_path):
    np.save(path := tmp_path / "depth.npy", np.full((3, 24, 32), 1500, np.uint16))
    assert "30 fps" in assumed_in(path)["rate"]
    assert "rate" not in assumed_in(path, fps=15)


def test_an_exported_table_gets_back_what_was_assumed(tmp_path):
    path, assumed = timed_table(tmp_path / "a.csv"), {"rate": "30 fps is assumed.", "lens": "A webcam's lens."}
    record = {"written_by": "kinectviz", "simulated": False, "bodies_from": "model", "markers": []}
    (tmp_path / "a.csv.json").write_text(json.dumps(record | {"assumed": assumed}))
    assert assumed_in(path) == assumed
    assert list(assumed_in(path, columns="time=none", fps=20)) == ["lens"]


@pytest.mark.parametrize(
    ("name", "fps"),
    [
        ("utd-actions/skeletons/a1_s1_t1_skeleton.mat", 19),
        ("walk-with-imu/squatting.csv", 30),
        ("kimore-exercises/squats-a.csv", 30),
    ],
)
def test_real_people_stand_upright_and_face_the_sensor(data, name, fps):
    sets = read_all(data / name)
    joints = np.median(positions_of(sets), axis=0)
    assert 1 / np.median(np.diff(times_of(sets))) == pytest.approx(fps, rel=0.01)
    assert joints[Joint.SHOULDER_RIGHT, 0] - joints[Joint.SHOULDER_LEFT, 0] > 0.2
    assert joints[Joint.HEAD, 1] - joints[Joint.ANKLE_LEFT, 1] > 1
    assert joints[Joint.FOOT_LEFT, 2] < joints[Joint.ANKLE_LEFT, 2]
