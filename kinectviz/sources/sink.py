"""`Sink`, the base class of what listens to a running source, such as the recorder and the OSC sender."""

from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame


class Sink:
    """A listener that is attached to a pipeline, and gets its frames and frame sets in real time. The `on_` methods
    run on the thread that reads the live source or plays the recording, and must return at once. An error that they
    raise ends that thread, and is raised again to the code that fetches its frame sets. `close` runs on the thread
    that closes the pipeline.
    """

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        """Receives each frame of a live source as it arrives, before the frame set that it joins."""

    def on_set(self, frames: FrameSet) -> None:
        """Receives each finished frame set in real time. When playback of a recording runs late, some frame sets
        have bodies but no images. In playback, the code that fetches frame sets may also get one slightly before
        this method does.
        """

    def on_silence(self) -> None:
        """Is called when a live source has stopped sending. Frame sets may follow again later."""

    def close(self) -> None:
        """Finishes the sink's work, and raises any error that it met on the way."""
