"""What `kinectviz.view` takes."""

import itertools
import time

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, KinectVizError
from tests.render.scenes import room
from tests.show.takes import number_of, numbered_set, write_take
from tests.sources.rigs.rigs import write_rig


def test_a_list_plays_no_faster_than_its_times_and_its_last_set_stays(start_show):
    sets, began = [numbered_set(number) for number in (0, 15)], time.perf_counter()
    running = start_show(sets)
    running.until(lambda: running.show.pipeline.feed.ended)
    assert time.perf_counter() - began >= 0.5
    running.draw()
    source = running.show.source
    assert (number_of(running.frames), source.trouble, source.people_status) == (15, None, "1 person")


def test_one_set_or_sets_without_times_are_shown(start_show):
    assert number_of(start_show(numbered_set(7)).frames) == 7
    running = start_show(room(2000 + 10 * number) for number in range(3))
    running.until(lambda: number_of(running.frames) == 2)


def test_a_stream_may_begin_after_the_first_set(start_show):
    running = start_show(itertools.chain([room(2000)], map(numbered_set, itertools.count(1))))
    running.until(lambda: running.frames.players)


def test_what_a_generator_raises_comes_out_as_it_is(start_show):
    def sets(good):
        yield from map(numbered_set, range(good))
        raise ZeroDivisionError

    for good in (0, 3):
        with pytest.raises(ZeroDivisionError):
            start_show(sets(good)).until(lambda: False)


def test_a_source_or_its_slice_plays_and_is_left_open(start_show, tmp_path):
    with kinectviz.open(write_take(tmp_path / "a.mcap", numbers=range(12))) as source:
        whole, run, strided = map(start_show, (source, source[4:7], source[::-5]))
        assert (whole.show.source.transport.loop_range, run.show.source.transport.loop_range) == (
            range(12),
            range(4, 7),
        )
        assert number_of(run.frames) == 4
        strided.until(lambda: number_of(strided.frames) == 1)
        for each in (whole, run, strided):
            each.show.close()
        assert number_of(source[9]) == 9


@pytest.mark.parametrize(
    ("sets", "settings", "phrase"),
    [
        (None, {}, "iterable of FrameSet, not None"),
        (numbered_set, {}, "Call it"),
        (np.zeros((4, 4)), {}, "FrameSet.from_arrays"),
        ([], {}, "no frame set"),
        ("missing.mcap", {}, "does not exist"),
        ("demo", {"efect": "sparks"}, "effect"),
        ("demo", {"seconds": "long"}, "seconds"),
        ([FrameSet.from_arrays(bodies=[])], {"near": "x"}, "near"),
    ],
)
def test_wrong_arguments_get_one_clear_error(sets, settings, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        kinectviz.view(sets, **settings)


def test_a_rigs_sets_are_shown_as_one_sensors(start_show, tmp_path):
    with kinectviz.open(write_rig(tmp_path / "rig.toml", a="demo", b="demo"), streams="bodies") as rig:
        running = start_show(list(rig[:2]))
    assert running.show.source.trouble is None
    assert not running.show.pipeline.provenance.sensors  # or the panel would offer to move them
