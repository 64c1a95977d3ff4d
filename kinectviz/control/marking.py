"""Where a show's markers and metadata go."""

from kinectviz.control.show import Show
from kinectviz.model.errors import KinectVizError
from kinectviz.pipeline.notebook import Notebook


def notebook_of(show: Show) -> Notebook:
    return Notebook(show.pipeline, show.recording)


def recording_notebook(show: Show) -> Notebook:
    """A message may mark a take that is being made, but never change a finished one."""
    if (job := show.recording) is None:  # read once, as this may run on the thread of an input
        raise KinectVizError("Nothing is being recorded, so there is nothing to mark.")
    return Notebook(show.pipeline, job)
