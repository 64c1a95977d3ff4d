"""Counts the people in a frame set, whether they were found as skeletons or as blobs."""

from kinectviz.model.frame_set import FrameSet


def people_count(frames: FrameSet) -> int:
    """Returns how many people a frame set has: its players, or its blobs if those are more.

    It does not make a live source look for blobs.
    """
    return max(len(frames.players), len(frames.found_blobs))
