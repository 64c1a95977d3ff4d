"""`record --anonymous` shares nobody by a guess."""

import kinectviz
from kinectviz import Body, FrameSet
from kinectviz.cli.main import main
from tests.support import ROOT


def test_two_people_who_take_turns_are_listed_and_neither_is_written(tmp_path, capsys):
    with kinectviz.open(ROOT / "recordings/demo.mcap", streams=["bodies"]) as source:
        poses = [frames.bodies[0].positions for frames in source]
    take, copy = str(tmp_path / "turns.mcap"), tmp_path / "copy.mcap"
    with kinectviz.Recorder(take) as recorder:
        for number, pose in enumerate(poses):
            body = Body(20, pose) if number < 75 else Body(21, (pose - pose[0]) * 0.7 + pose[0])
            recorder.write(FrameSet.from_arrays(bodies=[body], time=number / 30))
    assert main(["record", take, "-o", str(copy), "--anonymous"]) == 1
    refusal = capsys.readouterr().err
    assert all(words in refusal for words in ("not clear whom", "20 (75 frames", "21 (75 frames"))
    assert not copy.exists()
    assert main(["record", take, "-o", str(copy), "--anonymous", "--body", "21"]) == 0
    with kinectviz.open(copy) as source:
        assert [frames.index for frames in source if frames.bodies] == list(range(75, 150))
