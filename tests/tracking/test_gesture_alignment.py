import numpy as np

import kinectviz
from kinectviz.cli.main import main
from kinectviz.tracking.gestures.alignment import aligned


def test_examples_at_other_and_changing_speeds_are_lined_up():
    def path(times):
        return np.column_stack((np.sin(6 * times), times))

    reference = path(np.linspace(0, 1, 40))
    others = [path(np.linspace(0, 1, 90) ** 1.4), path(np.linspace(0, 1, 60) ** 0.8), reference]
    result = aligned(reference, others, np.ones(2))
    assert np.abs(result[:2] - reference).mean(axis=(1, 2)).max() < 0.03
    np.testing.assert_array_equal(result[2], reference)


def test_a_kinect_v2_squat_fires_at_each_repetition_and_for_no_other_exercise(data, tmp_path):
    folder = data / "kimore-exercises"
    first, gestures = str(tmp_path / "first.mcap"), str(tmp_path / "g")
    assert main(["record", str(folder / "squats-a.csv"), "--start", "2.1", "--seconds", "2.8", "-o", first]) == 0
    assert main(["teach", "squat", first, "-o", gestures]) == 0
    counts = []
    for name in ("squats-a.csv", "trunk-rotation.csv"):
        with kinectviz.open(folder / name, gestures=gestures) as source:
            counts.append(sum(event.name == "squat" for frames in source for event in frames.events))
    assert counts == [4, 0]
