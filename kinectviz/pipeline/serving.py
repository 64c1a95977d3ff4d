"""Serves a pipeline to other machines, as one live sensor."""

import time
from math import inf

from kinectviz.outputs.server import Server
from kinectviz.pipeline.wiring import Pipeline
from kinectviz.system.network_keys import Key
from kinectviz.system.zenoh_links import Address

_POLL_SECONDS = 0.1


class Serving:
    """It listens from now until the pipeline closes."""

    def __init__(self, pipeline: Pipeline, address: Address, key: Key | None, loop: bool = False) -> None:
        is_rig = bool(pipeline.provider.provenance.sensors)
        self._pipeline, self._is_file = pipeline, pipeline.as_live(loop)
        self.server = Server(address, key, pipeline.describe, is_rig)
        pipeline.attach(self.server)

    def run(self, seconds: float | None) -> None:
        """For this long, or until the source ends. A file begins once a client is there."""
        end = time.perf_counter() + (seconds or inf)
        while time.perf_counter() < end:
            if not self._is_file or self.server.has_had_client.wait(_POLL_SECONDS):
                self.server.raise_failure()
                if self._pipeline.start().feed.has_finished(_POLL_SECONDS):
                    self.server.say_farewell()
                    return
