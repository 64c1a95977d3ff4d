"""Takes a running show's readings from inside its process, for `soak.py`."""

import json
import sys
import time
from pathlib import Path

from kinectviz.show.loop import ShowLoop
from tests.gauges import allocated_mb, gl_objects

STATE = Path("state.json")
CENSUS_REQUEST = Path("census")
"""A census holds up the drawing thread, ever longer as GL names run up, so it is taken only on request."""


def install() -> None:
    """Has the show write its state to a file twice a second. It changes nothing else."""
    update = ShowLoop.update
    written_at = 0.0

    def update_and_write(loop: ShowLoop, timeout: float) -> None:
        nonlocal written_at
        update(loop, timeout)
        show, frames = loop.show, loop.show.source.frames
        encoder = loop.connections.picture.current._outputs[0].helper.process
        if frames is None or encoder is None or time.perf_counter() - written_at < 0.5:
            return
        written_at = time.perf_counter()
        is_settled = not show.mixer.is_fading
        state = {
            "at": written_at,
            "sets": frames.index,
            "pictures": loop.pictures,
            "people": {name: show.pipeline.feed.source.members[name].reader.people_seen for name in frames.views},
            "scene": show.mixer.scenes.current if is_settled else None,
            "effect error": show.compositor.layers.error,
            "file error": loop.file.error,
            "messages": loop.connections.osc.current.inbox.counts.copy(),
            "encoder": encoder.pid,
            "GL objects": gl_objects(show.compositor.gpu) if CENSUS_REQUEST.exists() else None,
            "MB allocated": allocated_mb(),
            "Python blocks": sys.getallocatedblocks(),
        }
        (partial := STATE.with_suffix(".partial")).write_text(json.dumps(state), encoding="utf-8")
        partial.replace(STATE)

    ShowLoop.update = update_and_write
