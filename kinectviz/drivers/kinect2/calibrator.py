"""Gets a Kinect v2's calibration from Microsoft's runtime without holding up its frames."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from kinectviz.drivers.faults import Faults
from kinectviz.drivers.fitting import MapperTables, fit_calibration
from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND
from kinectviz.model.usual_calibration import usual_calibration

_RETRY_NS = SECOND // 2
_PATIENCE_NS = 3 * SECOND


class Calibrator:
    """Keeps the sensor's calibration up to date.

    The mapper's tables are read on the driver's thread, and fitted on another.
    """

    def __init__(self, intrinsics: tuple[float, ...] | None, faults: Faults | None = None) -> None:
        self._faults = faults or Faults("Kinect")
        self.calibration: Calibration | None = None
        self._given_lens = usual_calibration(intrinsics=intrinsics).depth if intrinsics else None
        self._worker = ThreadPoolExecutor(1, "kinectviz-calibration")
        self._fit: Future[Calibration | None] | None = None
        self._tables: MapperTables | None = None
        self._next_read_ns: int | None = 0
        self._first_read_ns: int | None = None

    def close(self) -> None:
        self._worker.shutdown()

    def read_again(self) -> None:
        """Schedules a new read of the coordinate mapper's tables, from which the calibration is fitted.

        Call it after a break in the frames, since a different sensor may have been plugged in.
        """
        self._next_read_ns = 0

    def read_if_due(self, read_tables: Callable[[], MapperTables | None], now_ns: int) -> None:
        """Reads the coordinate mapper's tables if a read is due, and starts fitting a calibration to them on
        another thread.

        Call it only while frames come, as there is nothing to read before.
        """
        if self._fit is not None or self._next_read_ns is None or now_ns < self._next_read_ns:
            return
        if self._first_read_ns is None:
            self._first_read_ns = now_ns
        if self.calibration is None and now_ns - self._first_read_ns > _PATIENCE_NS:
            self._faults.assume(
                "lens", "gives no calibration. Typical values apply until it does, so color may be off."
            )
            self._adopt(usual_calibration())
        self._next_read_ns = now_ns + _RETRY_NS
        if (tables := read_tables()) is None:
            return
        self._next_read_ns = None
        if self._tables is None or not tables.same_as(self._tables):
            self._tables = tables
            self._fit = self._worker.submit(fit_calibration, tables)

    def collect(self, now_ns: int) -> None:
        """Adopts the calibration that was being fitted in the background, if it is ready. If the fit has failed, it
        schedules another read of the sensor's tables.
        """
        if self._fit is None or not self._fit.done():
            return
        fitted, self._fit = self._fit.result(), None
        if fitted is None:
            self._tables = None
            self._next_read_ns = now_ns + _RETRY_NS
        else:
            self._adopt(fitted)

    def _adopt(self, calibration: Calibration) -> None:
        if self._given_lens is not None:
            calibration = replace(calibration, depth=self._given_lens, depth_correction=None)
        self.calibration = calibration
