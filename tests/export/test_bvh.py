import numpy as np
import pybvh
import pytest

from kinectviz import Body, FrameSet, Joint
from kinectviz.model.rotations import zxy_degrees
from tests.export.people import positions_in, read_rows, seen, t_pose, walk, walker
from tests.recording.takes import REAL_SKELETONS, cli, write_take

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pybvh")


def read(path):
    """The file by another reader, and its forward kinematics in meters."""
    motion = pybvh.read_bvh_file(path, world_up="+y")
    positions = np.full((motion.frame_count, 25, 3), np.nan)
    positions[:, [Joint[name.upper()] for name in motion.joint_names]] = motion.joint_positions() / 100
    return motion, positions


def export(tmp_path, sets, *flags):
    assert cli("export", write_take(tmp_path / "a.mcap", sets), "-o", tmp_path / "a.bvh", *flags) == 0
    return read(tmp_path / "a.bvh")


def test_a_rigid_person_is_followed_to_a_millimeter_without_leaps(tmp_path):
    motion, positions = export(tmp_path, walk(range(150)))
    assert motion.frame_time == pytest.approx(1 / 30)
    assert np.abs(positions - [walker(n / 30) for n in range(150)]).max() < 0.001
    channels = np.loadtxt((tmp_path / "a.bvh").read_text().splitlines()[-150:])
    assert np.abs(np.diff(channels, axis=0)).max() < 10


def test_the_rest_pose_is_a_t_that_faces_plus_z(tmp_path):
    motion, _ = export(tmp_path, walk([0], pose=lambda _: np.add(t_pose(), (0, 0, 2))))
    assert np.abs(motion.joint_angles).max() < 0.001


@pytest.mark.parametrize("name", REAL_SKELETONS)
def test_real_motion_lands_within_five_centimeters(data, tmp_path, name):
    assert cli("export", data / name, "-o", tmp_path / "a.bvh") == 0
    assert cli("export", data / name, "-o", tmp_path / "a.csv", "--space", "floor") == 0
    motion, positions = read(tmp_path / "a.bvh")
    times = np.array([float(row["time_s"]) for row in read_rows(tmp_path / "a.csv")])
    nearest = np.rint((times - times[0]) / motion.frame_time).astype(int)
    joints = positions_in(tmp_path / "a.csv")
    assert np.array_equal(np.isnan(positions[0]), np.isnan(joints).all(axis=0))
    assert np.nanmean(np.linalg.norm(positions[nearest] - joints, axis=-1)) < 0.05


def test_a_gap_is_filled_and_reported(tmp_path, capsys):
    _, positions = export(tmp_path, walk([*range(15), *range(20, 30)]))
    assert len(positions) == 30
    assert positions[17, 0] == pytest.approx((walker(14 / 30)[0] + walker(20 / 30)[0]) / 2, abs=1e-3)
    assert "5 after 0.47 s" in capsys.readouterr().err


def test_of_two_like_people_the_one_seen_longer_is_chosen_unless_told(tmp_path, capsys):
    people = [Body(4, seen(walker(0))), Body(5, seen(walker(2)))]
    sets = [FrameSet.from_arrays(bodies=people[n >= 3 :], time=n / 30) for n in range(9)]
    assert len(export(tmp_path, sets)[1]) == 9
    assert "5 (9 frames, 3.1 m away, moving 0% of the time), 4 (3 frames," in capsys.readouterr().err
    assert cli("export", tmp_path / "a.mcap", "-o", tmp_path / "b.bvh", "--body", 4) == 0
    assert len(read(tmp_path / "b.bvh")[1]) == 3


def test_a_body_without_legs_or_a_spine_base_still_exports(tmp_path, capsys):
    pose = np.add(t_pose(), (0, 5, 2))
    pose[[Joint.SPINE_BASE, *(joint for joint in Joint if joint.name[:4] in ("KNEE", "ANKL", "FOOT"))]] = np.nan
    _, positions = export(tmp_path, [FrameSet.from_arrays(bodies=[pose])])
    assert positions[0, Joint.HEAD] == pytest.approx([0, 1.65 - 0.92, 2], abs=1e-3)
    assert "lowest joint" in capsys.readouterr().err


def test_angles_run_on_through_a_somersault():
    turns = np.radians(np.arange(1, 720, 7))
    rotations = np.array([[[1, 0, 0], [0, np.cos(a), -np.sin(a)], [0, np.sin(a), np.cos(a)]] for a in turns])
    angles = zxy_degrees(rotations)
    assert angles[:, 1] == pytest.approx(np.degrees(turns))
    assert np.abs(angles[:, [0, 2]]).max() < 1e-6
