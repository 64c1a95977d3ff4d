"""`Serving`, which serves a pipeline to other machines as one live sensor."""

import time
from math import inf

from kinectviz.model.calibration import Calibration
from kinectviz.model.clock import SECOND, now_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.frames import Frame, Stream
from kinectviz.model.provenance import Provenance
from kinectviz.network.keys import Key
from kinectviz.network.links import Address
from kinectviz.network.server import Server
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.sink import Sink

_POLL_SECONDS = 0.1
_IMAGES_GONE_NS = SECOND // 2


class Serving(Sink):
    """Starts a network server and passes it a pipeline's frames, until the pipeline closes. A file is played as if
    it were live. If the source combines several sensors, clients get the first sensor's images and the skeletons
    fused from all of them.
    """

    def __init__(self, pipeline: Pipeline, address: Address, key: Key | None, loop: bool = False) -> None:
        self._is_rig = bool(pipeline.provenance.sensors)
        self._is_file = pipeline.transport.can_seek
        self._pipeline = pipeline.as_live(loop)
        self._sends_sets = self._is_rig and not self._is_file
        """Whether frames are taken from the sets. A live rig needs that, as its raw frames are not yet fused."""
        self._stamps: dict[Stream, int] = {}
        self._offered_ns: dict[Stream, int] = {}
        self.server = Server(address, key, self._describe)
        self._pipeline.attach(self)

    def run(self, seconds: float | None) -> None:
        """Serves frames to network clients for `seconds`, or until the source ends. If the source is a file, it
        begins to play only once a client has connected.
        """
        end = time.perf_counter() + (seconds or inf)
        while time.perf_counter() < end:
            if not self._is_file or self.server.has_had_client.wait(_POLL_SECONDS):
                self.server.raise_failure()
                if self._pipeline.start().feed.has_finished(_POLL_SECONDS):
                    self.server.say_farewell()
                    return

    def on_frame(self, frame: Frame, calibration: Calibration) -> None:
        if not self._sends_sets:
            self._offer(frame, calibration)

    def on_set(self, frames: FrameSet) -> None:
        for stream, frame in frames.parts.items():
            is_made_here = stream is Stream.HANDS and stream not in self._pipeline.streams
            if (self._sends_sets or is_made_here) and self._stamps.get(
                stream
            ) != frame.time_ns:  # slow color serves several sets
                self._offer(frame, frames.calibration)

    def close(self) -> None:
        self.server.close()

    def _offer(self, frame: Frame, calibration: Calibration) -> None:
        self._stamps[frame.stream], self._offered_ns[frame.stream] = frame.time_ns, now_ns()
        self.server.offer(frame, calibration)

    def _describe(self) -> tuple[frozenset[Stream], Provenance, str]:
        """Returns (streams, provenance, status message) of the source, for the replies to clients. The message says
        why no frames are coming, and is empty while they are.
        """
        source = self._pipeline.feed.source
        streams = frozenset({Stream.BODIES}) if self._has_only_bodies() else source.streams
        if self._pipeline.tracking.fingers:
            streams |= {Stream.HANDS}
        return streams, source.provenance, "" if (status := source.status).flowing else status.message

    def _has_only_bodies(self) -> bool:
        """Returns whether a source of several sensors still gives skeletons but no images, because its first sensor
        has gone. Clients must not wait for images then.
        """
        offered = dict(self._offered_ns)
        offered.pop(Stream.HANDS, None)
        bodies_ns = offered.pop(Stream.BODIES, 0)
        return self._is_rig and bodies_ns > max(offered.values(), default=0) + _IMAGES_GONE_NS
