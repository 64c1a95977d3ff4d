"""A stage is a function from a frame set to a frame set.

Sources run their sets through stages, live and from files alike.
"""

from collections.abc import Callable

from kinectviz.model.frame_set import FrameSet

Stage = Callable[[FrameSet], FrameSet]
"""A function that takes each set in order, and returns a new set with more in it.

A stage may keep state, because a new one is made for each pass over a source and after each seek.
"""


def in_turn(*stages: Stage) -> Stage:
    """Returns a function that passes a frame set through each of these processing functions in order."""

    def run_all(frames: FrameSet) -> FrameSet:
        for stage in stages:
            frames = stage(frames)
        return frames

    return run_all
