"""Opens a source on a thread of its own, so that the old one plays on meanwhile, and if the new one fails."""

import gc
import re
import threading
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack

from kinectviz.drivers.registry import shown_name
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.wiring import Pipeline, open_pipeline
from kinectviz.util.progress import progress_file


class SourceLoader:
    """It is the file that its thread's progress bars write to, which is also how that work is called off."""

    def __init__(self, name: str, options: SourceOptions, tracking: TrackingOptions) -> None:
        self.name = name
        self.progress = ""
        self.result: Future[Pipeline] = Future()
        """A device has given its first set by then."""
        self._pipeline: Pipeline | None = None
        threading.Thread(target=self._run, args=(options, tracking), name="kinectviz-opening", daemon=True).start()

    @property
    def status(self) -> str:
        if self._pipeline is not None and (trouble := self._pipeline.trouble):
            return f"Opening {self._pipeline.name}: {trouble[0]}"
        return self.progress or f"Opening {shown_name(self.name)}"

    def cancel(self) -> None:
        if not self.result.cancel() and self.result.exception() is None:
            self.result.result().close()
        elif self._pipeline is not None:
            self._pipeline.feed.stop()

    def write(self, text: str) -> None:
        if self.result.cancelled():
            raise CancelledError
        # The figures stay. The bar between them is for a terminal, as are the cursor's moves around a second bar.
        self.progress = " ".join(re.sub(r"\|.*\||\x1b\[A", "", text).split()) or self.progress

    def _run(self, options: SourceOptions, tracking: TrackingOptions) -> None:
        gc.collect()  # closed sources hold frames in cycles, which Python may not look at for hours
        progress_file.set(self)
        try:
            with ExitStack() as unless_ready:
                self._pipeline = open_pipeline(self.name, options, tracking)
                unless_ready.enter_context(self._pipeline)
                if self._pipeline.playback is None:
                    self._pipeline.start().wait_for_first_set()
                unless_ready.pop_all()
        except BaseException as error:  # noqa: BLE001 - raised again by `result`, unless nobody wants it any more
            if self.result.set_running_or_notify_cancel():
                self.result.set_exception(error)
        else:
            if self.result.set_running_or_notify_cancel():
                self.result.set_result(self._pipeline)
            else:
                self._pipeline.close()
