import sys
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, FrameSet, Joint, KinectVizError, Motion, Tracking
from kinectviz.formats.mcap.reader import RecordedTake
from kinectviz.model.frames import Stream
from tests.analysis.poses import LONG_ID, curl, pose, save, sets_of
from tests.export.people import FLOOR, seen
from tests.recording.takes import make_set

HAND = Joint.HAND_RIGHT


def moving(path, time):
    """Every coordinate follows `path`."""
    positions = np.broadcast_to(np.asarray(path, float)[:, None, None], (len(time), 25, 3)).copy()
    return Motion(np.asarray(time, float), positions, np.where(np.isnan(positions[..., 0]), 0, 2).astype(np.uint8))


def lost_rows(motion):
    return np.flatnonzero(np.isnan(motion.positions).all(axis=(1, 2))).tolist()


def test_a_lost_frame_is_a_row_of_nan(curls):
    with kinectviz.open(curls) as source:
        motion = Motion.read(source)
        assert np.array_equal(motion.positions[45], source[40].bodies[0].positions)
    assert motion.time == pytest.approx(100 + np.arange(121) / 30, abs=1e-6)
    assert lost_rows(motion) == np.flatnonzero(motion.tracking[:, HAND] == 0).tolist() == list(range(40, 45))
    assert (motion.body, motion.metadata, len(motion.markers)) == (LONG_ID, {"participant": "P07"}, 2)
    assert Motion.read(curls, space="floor").positions[30] == pytest.approx(curl(1), abs=1e-5)


@pytest.mark.parametrize(
    ("milliseconds", "rows"),
    [
        (np.arange(60) * 100 // 3, 60),
        (np.arange(60) * 100 / 3 // 15.625 * 15.625, 60),
        (np.delete(np.arange(3000) * 100 // 3, np.s_[30:2970]), 3000),
        (np.maximum(np.arange(60) * 100 / 3, np.where(np.arange(60) >= 20, 780 + np.arange(60), 0)), 60),
        (np.delete(np.arange(60) * 100 / 3, np.s_[21:39:2]), 60),
    ],
    ids=["whole milliseconds", "Windows ticks", "a long gap", "held up, not lost", "every other one lost"],
)
def test_only_frames_that_were_lost_get_rows(milliseconds, rows):
    sets = [FrameSet.from_arrays(bodies=[pose()], floor=FLOOR, time=each / 1000) for each in milliseconds]
    assert len(Motion.read(sets)) == pytest.approx(rows, rel=0.002)


def test_no_image_is_decoded(tmp_path, monkeypatch):
    path, load = save(tmp_path / "a.mcap", map(make_set, range(5))), RecordedTake.load
    with kinectviz.open(path) as source:
        loaded = []
        monkeypatch.setattr(RecordedTake, "load", lambda *own: loaded.append(own[1]) or load(*own))
        assert len(Motion.read(source)) == 5
    assert set(loaded) <= {Stream.BODIES}


def test_a_slice_the_demo_and_choosing_a_person(tmp_path):
    crowd = [Body(LONG_ID + 9, pose(place=(1, 0, 2))), Body(LONG_ID, pose())]
    sets = [FrameSet.from_arrays(bodies=crowd[n >= 6 : 1 + (n >= 2)], time=n / 30) for n in range(12)]
    with kinectviz.open(save(tmp_path / "a.mcap", sets)) as source:
        assert (Motion.read(source).body, lost_rows(Motion.read(source))) == (LONG_ID, [0, 1])
        assert [Motion.read(source, body).body for body in (1, 2, LONG_ID + 9)] == [
            LONG_ID + 9,
            LONG_ID,
            LONG_ID + 9,
        ]
        assert Motion.read(source[7:10], 2).time * 30 == pytest.approx([7, 8, 9])
        assert Motion.read(source[4::2], LONG_ID).time * 30 == pytest.approx([4, 6, 8, 10])
        with pytest.raises(KinectVizError, match=f"body 1 is not in .* Choose from: 2 or {LONG_ID}"):
            Motion.read(source[7:], 1)
    with kinectviz.open("demo", streams="bodies") as demo:
        assert Motion.read(demo[600:605]).time == pytest.approx([demo[n].time for n in range(600, 605)])


def test_gaps_are_filled_up_to_the_length_given_and_count_as_inferred():
    path = np.arange(60.0)
    path[[0, *range(10, 19), *range(30, 40), 59]] = np.nan
    motion = moving(path, np.arange(60) / 30)
    filled = motion.fill_gaps(0.3)
    assert lost_rows(filled) == [0, *range(30, 40), 59]
    assert filled.positions[10:19, HAND, 0] == pytest.approx(range(10, 19))
    assert filled.tracking[9:20, HAND].tolist() == [Tracking.TRACKED, *[Tracking.INFERRED] * 9, Tracking.TRACKED]
    assert len(lost_rows(motion)) == 21


def test_the_filter_is_scipys_with_half_power_at_the_frequency_given():
    from scipy import optimize, signal

    def design(hertz):
        return signal.butter(2, hertz, fs=30)

    each_pass = optimize.brentq(lambda hertz: abs(signal.freqz(*design(hertz), [6], fs=30)[1][0]) ** 4 - 0.5, 1, 14)
    time, noise = np.arange(600) / 30, np.random.default_rng(0).normal(size=600)
    filtered = moving(noise, time).lowpass(6).positions[:, HAND, 0]
    assert filtered == pytest.approx(signal.filtfilt(*design(each_pass), noise), abs=1e-9)
    wave = np.sin(2 * np.pi * 6 * time)
    assert moving(wave, time).lowpass(6).positions[50:-50, HAND, 0] == pytest.approx(
        wave[50:-50] / 2**0.5, abs=1e-6
    )


@pytest.mark.parametrize("hertz", [0.5, 2, 6, 14])
def test_the_filter_moves_no_peak(hertz):
    time = np.arange(300) / 30
    assert moving(np.exp(-(((time - 4) / 0.2) ** 2)), time).lowpass(hertz).positions[:, HAND, 1].argmax() == 120


def test_filtering_keeps_gaps_as_they_are_and_bends_no_short_run():
    path = np.arange(200.0) / 30
    path[[20, 22, 25, 31, *range(100, 110)]] = np.nan
    filtered = moving(path, np.arange(200) / 30).lowpass(3).positions[:, HAND, 0]
    assert filtered == pytest.approx(path, abs=0.002, nan_ok=True)


def test_unevenly_spaced_frames_are_filtered_by_their_times():
    time = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.045, 300))
    assert moving(np.sin(time), time).lowpass(3).positions[:, HAND, 0] == pytest.approx(np.sin(time), abs=0.002)


def test_resampling_and_velocities_follow_a_curve_and_bridge_no_gap():
    time = 1.3e9 + np.arange(91) / 30
    motion = moving(
        np.where((time - 1.3e9 > 1.01) & (time - 1.3e9 < 1.49), np.nan, np.sin(3 * (time - 1.3e9))), time
    )
    fast = motion.resample(100)
    seconds, known = fast.time - 1.3e9, ~np.isnan(fast.positions[:, HAND, 0])
    assert seconds == pytest.approx(np.arange(301) / 100, abs=1e-6)
    assert lost_rows(fast) == np.flatnonzero(fast.tracking[:, HAND] == 0).tolist() == list(range(101, 150))
    assert fast.positions[known, HAND, 0] == pytest.approx(np.sin(3 * seconds[known]), abs=1e-3)
    speeds = fast.velocities()[:, HAND, 0]
    assert speeds == pytest.approx(np.where(known, 3 * np.cos(3 * seconds), np.nan), abs=0.15, nan_ok=True)


def test_a_single_frame_survives_every_step():
    motion = Motion.read(sets_of(curl, [0])).fill_gaps(1).lowpass(6).resample(100)
    assert motion.positions[0] == pytest.approx(seen(curl(0)), abs=1e-6)
    assert np.isnan(motion.velocities()).all()
    assert (motion.repetitions("trunk_lean"), motion.gait().steps) == ((), 0)


def test_the_pandas_frame_has_the_tables_names(curls):
    frame = Motion.read(curls).fill_gaps(0.3).lowpass(6).to_pandas()
    assert frame["elbow_flexion_right_deg"].loc[:102].idxmax() == pytest.approx(101)
    assert (frame["elbow_flexion_right_inferred"].sum(), frame["head_state"].min()) == (5, 1)
    assert frame["head_y"].iloc[0] == pytest.approx(seen(curl(0))[Joint.HEAD, 1], abs=1e-4)
    assert len(frame.attrs["processing"]) == 2


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [
        (lambda motion: motion.lowpass(15), "under 15 Hz"),
        (lambda motion: motion.lowpass("6"), "must be a number"),
        (lambda motion: motion.fill_gaps(float("nan")), "must be a number"),
        (lambda motion: motion.resample(0), "from 0.01 to 2000"),
        (lambda motion: replace(motion, time=motion.time * 1000).resample(2000), "the limit is 2000000"),
        (lambda motion: motion.during(0, 5), "from 100.000 to 104.000"),
        (lambda motion: motion.during("second"), "Did you mean 'second curl'"),
        (lambda _: Motion.read(sets_of(curl, [1, 0])), "rising times"),
        (lambda _: Motion.read([FrameSet.from_arrays(bodies=[])]), "Nobody is in view"),
        (lambda _: Motion.read([np.zeros((25, 3))]), "must be a FrameSet"),
        (lambda _: Motion.read(sets_of(curl, [0, 1, 2, 10**8])), "the limit is 2000000"),
    ],
)
def test_mistakes_are_explained(curls, mistake, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        mistake(Motion.read(curls))


def test_without_scipy_the_filter_names_its_extra(curls, monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.signal", None)
    with pytest.raises(KinectVizError, match=r"kinectviz\[study\]"):
        Motion.read(curls).resample(60).lowpass(6)
