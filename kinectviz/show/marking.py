"""Where a show's markers and metadata go."""

from kinectviz.model.errors import KinectVizError
from kinectviz.recording.annotations import Annotations
from kinectviz.show.show import Show


def notebook_of(show: Show) -> Annotations:
    return Annotations(show.pipeline, show.recording)


def recording_notebook(show: Show) -> Annotations:
    """A message may mark a take that is being made, but never change a finished one."""
    if (job := show.recording) is None:  # read once, as this may run on the thread of an input
        raise KinectVizError("Nothing is being recorded, so there is nothing to mark.")
    return Annotations(show.pipeline, job)
