"""What every output is to the pipeline."""

from kinectviz.model.calibration import Calibration
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame


class Sink:
    """Listens to a source in real time. All but `close` run on the source's thread, and must return at once."""

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        """Every frame of a live source, before pairing."""

    def on_set(self, frames: FrameSet) -> None:
        """Every finished set, as it falls due."""

    def on_silence(self) -> None:
        """A live source has stopped sending. Sets may follow again."""

    def close(self) -> None:
        """Finish, and raise what went wrong on the way."""
