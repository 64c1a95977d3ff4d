"""Takes a running show's readings, from inside its process and from outside. Linux only, as it reads /proc."""

import json
import sys
import time
from ctypes import CDLL, Structure, c_size_t, c_ubyte, c_uint
from pathlib import Path

from kinectviz.control.patchbay import Patchbay
from kinectviz.render.gpu import Gpu

STATE = Path("state.json")
CENSUS_REQUEST = Path("census")
"""A census holds up the drawing thread, ever longer as GL names run up, so it is taken only on request."""
_GL_KINDS = ("Texture", "Buffer", "Framebuffer", "Renderbuffer", "VertexArray", "Program", "Shader")


def resources(pid: int) -> dict[str, float]:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text("ascii").splitlines())
    handles = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"MB": int(status["VmRSS"].split()[0]) / 1024, "threads": int(status["Threads"]), "handles": handles}


class _MallInfo(Structure):
    _fields_ = [(name, c_size_t) for name in ("heap", "a", "b", "c", "mapped", "d", "e", "used", "free", "f")]


def allocated_mb() -> float:
    """By glibc's count. Unlike resident memory, it leaves out what was freed and lies between blocks in use."""
    (mallinfo := CDLL(None).mallinfo2).restype = _MallInfo
    info = mallinfo()
    return (info.used + info.mapped) / 2**20


class GlCensus:
    """Asks the driver about each name, and so also finds objects that `Gpu` has lost sight of."""

    def __init__(self, gpu: Gpu) -> None:
        self._tests = [gpu.gl._function(f"glIs{kind}", c_uint, returns=c_ubyte) for kind in _GL_KINDS]
        self._highest = 0

    def __call__(self) -> int:
        names = [name for exists in self._tests for name in range(self._highest + 2000) if exists(name)]
        self._highest = max(self._highest, *names)
        return len(names)


def install() -> None:
    """Has the show write its state to a file twice a second. It changes nothing else."""
    update, refresh, census, written_at, pictures = Patchbay.update, Patchbay.refresh, None, 0.0, 0

    def refresh_and_count(*arguments: object, **named: object) -> bool:
        nonlocal pictures
        pictures += (is_new := refresh(*arguments, **named))
        return is_new

    def update_and_write(patchbay: Patchbay, timeout: float) -> None:
        nonlocal census, written_at
        update(patchbay, timeout)
        show, frames = patchbay.show, patchbay.show.source.frames
        encoder = patchbay.picture.plug._relays[0].helper.process
        if frames is None or encoder is None or time.perf_counter() - written_at < 0.5:
            return
        census, written_at = census or GlCensus(show.compositor.gpu), time.perf_counter()
        is_settled = not show.director.is_fading
        state = {
            "at": written_at,
            "sets": frames.index,
            "pictures": pictures,
            "people": {name: show.pipeline.provider.members[name].reader.people_seen for name in frames.views},
            "scene": show.director.scenes.current if is_settled else None,
            "effect error": show.compositor.layers.error,
            "file error": patchbay.file.error,
            "messages": patchbay.osc.plug.inbox.counts.copy(),
            "encoder": encoder.pid,
            "GL objects": census() if CENSUS_REQUEST.exists() else None,
            "MB allocated": allocated_mb(),
            "Python blocks": sys.getallocatedblocks(),
        }
        (partial := STATE.with_suffix(".partial")).write_text(json.dumps(state), encoding="utf-8")
        partial.replace(STATE)

    Patchbay.update, Patchbay.refresh = update_and_write, refresh_and_count
