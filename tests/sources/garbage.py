"""Finds what only the garbage collector would free."""

import gc

from kinectviz import FrameSet, Tracker
from kinectviz.model.frames import Frame
from kinectviz.sources.fingers import FingerStages
from kinectviz.sources.ground_stages import GroundStages
from kinectviz.sources.live_input import LiveInput
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.recording_index import RecordingIndex


def cyclic_garbage(action):
    """The class names of the sources, stages and frames that `action` leaves in reference cycles."""
    kinds = Pipeline, RecordingIndex, LiveInput, Tracker, FrameSet, Frame, FingerStages, GroundStages
    gc.collect()
    gc.disable()
    try:
        # Being held, these cannot become garbage meanwhile, as another test's might when its thread ends.
        earlier = [each for each in gc.get_objects() if issubclass(type(each), kinds)]
        action()
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        del earlier
        return [type(each).__name__ for each in gc.garbage if issubclass(type(each), kinds)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()
