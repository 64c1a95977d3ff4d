import pytest

from kinectviz.util.pacing import paced


def times_given(stamps, stalls=None, stamp_of=int, **options):
    """Polls once in each tick of a made-up clock, and returns when each item came."""
    now, times = 0, []
    items = paced(stamps, stamp_of, sleep_seconds=0, now=lambda: now, **options)
    for item in items:
        if item is None:
            now += 1
        else:
            times.append(now)
            now += (stalls or {}).get(item, 0)
    return times


@pytest.mark.parametrize(
    ("stamps", "options", "expected"),
    [
        ([500, 510, 530], {}, [0, 10, 30]),
        ([500, 510], {"first_due_ns": 7}, [7, 17]),
        ([0, 900, 910], {"longest_step_ns": 50}, [0, 50, 60]),
        ([100, 20, 30], {}, [0, 0, 10]),
        ([0, 10, 20, 30, 50], {"stalls": {0: 35}}, [0, 35, 35, 35, 50]),
        ([0, 10, 20, 30], {"stalls": {0: 35}, "most_behind_ns": 4}, [0, 35, 41, 51]),
        ([0, 9000, 10, 9010], {"timeline_of": lambda stamp: stamp < 9000}, [0, 0, 10, 10]),
    ],
)
def test_items_come_when_their_stamps_fall_due(stamps, options, expected):
    assert times_given(stamps, **options) == expected


def test_a_long_wait_is_cut_into_sleeps_after_which_the_caller_can_stop():
    items = paced([0, None, 10**13], int, sleep_seconds=0.001)
    assert [next(items) for _ in range(4)] == [0, None, None, None]
