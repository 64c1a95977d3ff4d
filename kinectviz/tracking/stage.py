"""What every stage is."""

from collections.abc import Callable
from functools import reduce

from kinectviz.model.frame_set import FrameSet

Stage = Callable[[FrameSet], FrameSet]
"""Takes each set in turn, and gives it back with more in it. Each pass, and each seek, makes its own."""


def in_turn(*stages: Stage) -> Stage:
    return lambda frames: reduce(lambda so_far, stage: stage(so_far), stages, frames)
