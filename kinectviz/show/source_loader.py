"""Opens a source on a thread of its own, so that the old source plays on meanwhile, and also after a failure."""

import gc
import threading
from concurrent.futures import Future
from contextlib import ExitStack

from kinectviz.drivers.registry import shown_name
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions
from kinectviz.sources.opening import open_pipeline
from kinectviz.sources.pipeline import Pipeline
from kinectviz.util.progress import ProgressReport, watching_progress


class SourceLoader:
    """Opens one source in the background. `result` gets the pipeline, or the error that kept it from opening."""

    def __init__(self, name: str, options: SourceOptions, tracking: TrackingOptions) -> None:
        self.name = name
        self.progress: ProgressReport | None = None
        self._canceled = threading.Event()
        self.result: Future[Pipeline] = Future()
        """The opened pipeline. That of a live source has given its first set."""
        self._pipeline: Pipeline | None = None
        threading.Thread(target=self._run, args=(options, tracking), name="kinectviz-opening", daemon=True).start()

    @property
    def status(self) -> str:
        """A line for the window that says how far the opening has come, or what it is waiting for."""
        if self._pipeline is not None and (trouble := self._pipeline.trouble):
            return f"Opening {self._pipeline.name}: {trouble[0]}"
        return str(self.progress) if self.progress else f"Opening {shown_name(self.name)}"

    def cancel(self) -> None:
        """Stops the work at its next step, and closes the source if it has opened or does so later."""
        self._canceled.set()
        if not self.result.cancel() and self.result.exception() is None:
            self.result.result().close()
        elif self._pipeline is not None:
            self._pipeline.feed.stop()

    def _keep_progress(self, report: ProgressReport) -> None:
        self.progress = report

    def _run(self, options: SourceOptions, tracking: TrackingOptions) -> None:
        gc.collect()  # closed sources hold frames in cycles, which Python may not look at for hours
        try:
            with watching_progress(self._keep_progress, self._canceled), ExitStack() as unless_ready:
                self._pipeline = open_pipeline(self.name, options, tracking)
                unless_ready.enter_context(self._pipeline)
                self._pipeline.connect()
                unless_ready.pop_all()
        except BaseException as error:  # noqa: BLE001 - raised again by `result`, unless nobody wants it any more
            if self.result.set_running_or_notify_cancel():
                self.result.set_exception(error)
        else:
            if self.result.set_running_or_notify_cancel():
                self.result.set_result(self._pipeline)
            else:
                self._pipeline.close()
