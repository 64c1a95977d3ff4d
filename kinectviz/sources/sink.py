"""`Sink`, the base class of what listens to a running source, such as the recorder and the OSC sender."""

from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame


class Sink:
    """A listener that is attached to a pipeline, and gets its frames and sets in real time.

    The `on_` methods run on the feed's own thread, which is the reader thread or the playback thread, and must
    return at once. What they raise ends the feed, and is raised again to its consumer. `close` runs on the thread
    that closes the pipeline.
    """

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        """Receives each frame of a live source as it arrives, before the frame set that it joins."""

    def on_set(self, frames: FrameSet) -> None:
        """Receives each finished frame set as it falls due.

        A replay that runs late gives some sets with bodies only. A replay's consumer may take a set a moment before
        the sinks get it.
        """

    def on_silence(self) -> None:
        """Is called when a live source has stopped sending. Sets may follow again later."""

    def close(self) -> None:
        """Finishes the sink's work, and raises any error that it met on the way."""
