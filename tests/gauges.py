"""What a process holds. Linux only, as it reads /proc and asks glibc."""

from ctypes import CDLL, Structure, byref, c_int, c_size_t, c_ubyte, c_uint, c_void_p
from pathlib import Path


def resources(pid):
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text("ascii").splitlines())
    handles = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return {"MB": int(status["VmRSS"].split()[0]) / 1024, "threads": int(status["Threads"]), "handles": handles}


class _MallInfo(Structure):
    _fields_ = [(name, c_size_t) for name in ("heap", "a", "b", "c", "mapped", "d", "e", "used", "free", "f")]


def allocated_mb():
    """By glibc's count. Unlike resident memory, it leaves out what was freed and lies between blocks in use."""
    (mallinfo := CDLL(None).mallinfo2).restype = _MallInfo
    info = mallinfo()
    return (info.used + info.mapped) / 2**20


def gl_objects(gpu, kinds=None):
    """Asks the driver about each name, and so also finds objects that `Gpu` has lost sight of.

    Mesa counts names up, so a fresh one tells how far to look. The margin is for versions that use them again.
    """
    function, fresh = gpu.gl._function, {}
    for kind in ("Texture", "Buffer", "Framebuffer", "Renderbuffer", "VertexArray"):
        for verb in ("Gen", "Delete"):
            function(f"gl{verb}{kind}s", c_int, c_void_p)(1, byref(fresh.setdefault(kind, c_uint())))
    gpu.gl._delete_program(program := gpu.gl._create_program())
    tops = {kind: name.value for kind, name in fresh.items()} | {"Program": program, "Shader": program}
    tops = {kind: tops[kind] for kind in kinds or tops}
    return sum(
        sum(map(function(f"glIs{kind}", c_uint, returns=c_ubyte), range(top + 2000))) for kind, top in tops.items()
    )
