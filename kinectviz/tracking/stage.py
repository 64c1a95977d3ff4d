"""What every stage is."""

from collections.abc import Callable

from kinectviz.model.frame_set import FrameSet

Stage = Callable[[FrameSet], FrameSet]
"""Takes each set in turn, and gives it back with more in it. Each pass, and each seek, makes its own."""


def in_turn(*stages: Stage) -> Stage:
    def run_all(frames: FrameSet) -> FrameSet:
        for stage in stages:
            frames = stage(frames)
        return frames

    return run_all
