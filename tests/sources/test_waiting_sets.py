"""How long a live set waits for the pose model, on a made-up clock."""

import pytest

from kinectviz import FrameSet
from kinectviz.model.clock import MILLISECOND
from kinectviz.model.frames import Stream
from kinectviz.sources.skeletons.live import _WaitingSets
from tests.sources.fakes import CALIBRATION, frame, number_of


def run(lag_ms, waits=True, picture=Stream.DEPTH):
    """Returns each set with how long it was held. A set comes every 30 ms, and its estimate `lag_ms` later."""
    waiting, left = _WaitingSets(waits), []
    for ms in range(0, 3000, 10):
        now, sets = ms * MILLISECOND, []
        if ms % 30 == 0:
            waiting.add(FrameSet(ms // 30, now, CALIBRATION, {picture: frame(picture, ms // 30, now, now)}), now)
        if ms >= lag_ms and (ms - lag_ms) % 30 == 0:
            number, then = (ms - lag_ms) // 30, now - lag_ms * MILLISECOND
            estimate = {stream: frame(stream, number, then, now) for stream in (Stream.BODIES, Stream.BODY_INDEX)}
            sets += waiting.complete(number, estimate, now)
        left += [(frames, ms - 30 * frames.index) for frames in sets + waiting.overdue(now)]
    assert [frames.index for frames, _ in left] == list(range(len(left)))
    return left


@pytest.mark.parametrize(("lag_ms", "picture"), [(120, Stream.DEPTH), (500, Stream.COLOR)])
def test_a_set_leaves_with_its_own_bodies_as_soon_as_they_come(lag_ms, picture):
    left = run(lag_ms, picture=picture)
    assert {(number_of(frames.parts[Stream.BODIES]) - frames.index, held) for frames, held in left} == {(0, lag_ms)}


@pytest.mark.parametrize(("lag_ms", "waits"), [(500, True), (120, False)])
def test_depth_does_not_wait_for_a_slow_model_or_under_sync_newest(lag_ms, waits, caplog):
    left = run(lag_ms, waits)
    assert max(held for _, held in left) == (300 if waits else 0)
    assert {held for _, held in left[30:]} == {0}
    late = [number_of(each) for frames, _ in left for each in frames.unpaired_bodies]
    assert late == list(range(len(late)))
    assert len(late) > 80
    assert (Stream.BODY_INDEX in left[-1][0].parts) is not waits
    assert caplog.text.count("Frames of bodies join no depth frame: they come 500 ms late") == waits
