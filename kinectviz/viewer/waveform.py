"""Reads how loud a sound file is along its length, for the timeline to draw."""

import threading
from array import array
from contextlib import closing
from pathlib import Path

import numpy as np

from kinectviz.model.arrays import F32Array, F64Array
from kinectviz.model.errors import KinectVizError

PEAKS_A_SECOND = 200


class Waveform:
    """The peak level of every 5 ms of a sound file, which a thread reads. What has been read is usable at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problem = ""
        """The message of the error that stopped the reading, if one did."""
        self._peaks = array("f")
        self._lock = threading.Lock()
        self._is_closing = False
        self._thread = threading.Thread(target=self._read, name="kinectviz-waveform", daemon=True)
        self._thread.start()

    @property
    def is_reading(self) -> bool:
        return self._thread.is_alive()

    @property
    def seconds(self) -> float:
        """The length of the sound, as far as it has been read."""
        return len(self._peaks) / PEAKS_A_SECOND

    def levels(self, edges: F64Array) -> F32Array:
        """Returns the peak level between each two of these rising times, as a share of the whole sound's peak.

        The level is 0 outside the sound.
        """
        with self._lock:
            peaks = np.pad(np.frombuffer(self._peaks, np.float32), 1)
        places = (np.floor(edges * PEAKS_A_SECOND) + 1).clip(0, len(peaks) - 1).astype(np.int64)
        return np.asarray(np.maximum.reduceat(peaks, places)[:-1] / (peaks.max() or 1), np.float32)

    def close(self) -> None:
        """Stops the reading, and waits for its thread."""
        self._is_closing = True
        self._thread.join()

    def _read(self) -> None:
        from kinectviz.formats.video.soundtrack import RATE, sound_frames

        step = RATE // PEAKS_A_SECOND
        waiting = np.zeros(0, np.float32)
        try:
            with closing(sound_frames(Path(self.path))) as frames:
                for frame in frames:
                    if self._is_closing:
                        return
                    waiting = np.append(waiting, np.abs(frame.to_ndarray()).max(axis=0))
                    whole, waiting = np.split(waiting, [len(waiting) // step * step])
                    with self._lock:
                        self._peaks.frombytes(np.fmin(whole.reshape(-1, step).max(axis=1), 1).tobytes())
        except KinectVizError as error:
            self.problem = str(error)
