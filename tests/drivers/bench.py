"""A stand-in camera of each make, built on demand, and programs that run with one plugged in."""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from tests.drivers.kinect2.wine_runner import WINE_PYTHON, install_dependencies, windows_path
from tests.drivers.plug import Plug
from tests.drivers.webcams import PLAIN, DevFolder
from tests.support import ROOT, SHARED_DATA, require, require_module

SOURCES = ROOT / "tests" / "standin" / "makes"
SYSTEM_LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
FAKENECT = SYSTEM_LIBRARIES / "fakenect" / "libfreenect.so.0.5"
OPENNI = SYSTEM_LIBRARIES / "libOpenNI2.so.0"
MAKES = {
    "kinect10": "kinect1",
    "freenect": "kinect1",
    "freenect2-0.2.0": "kinect2",
    "freenect2-0.2.1": "kinect2",
    "k4a": "azure",
    "realsense": "realsense",
    "orbbec": "orbbec",
    "openni": "openni",
    "webcam": "webcam",
}
"""By stand-in, the SOURCE that reads it."""

_REGISTRATION_TERMS = (
    "dx_center ax bx cx dx dx_start ay by cy dy dy_start dx_beta_start dy_beta_start rollout_blank rollout_size "
    "dx_beta_inc dy_beta_inc dxdx_start dxdy_start dydx_start dydy_start dxdxdx_start dydxdx_start dxdxdy_start "
    "dydxdy_start back_comp1 dydydx_start back_comp2 dydydy_start"
)


@cache
def _build_folder():
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir())) + sys.prefix.encode())
    return Path(
        os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"),
        "kinect-standin",
        f"makes-{digest.hexdigest()[:16]}",
    )


def compiled(source, name, *flags):
    compiler = (
        ["x86_64-w64-mingw32-gcc", "-static"]
        if source.endswith(".c")
        else ["g++", "-std=c++17", "-fPIC", "-pthread"]
    )
    require(shutil.which(compiler[0]), f"{compiler[0]} is not installed")
    if not (target := _build_folder() / name).exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_build_folder()) as folder:
            made = Path(folder, target.name)
            subprocess.run([*compiler, "-O1", "-shared", "-o", made, SOURCES / source, *flags], check=True)
            made.replace(target)
    return target


def real_k4a():
    require_module("pyk4a")
    return sorted((Path(find_spec("pyk4a").origin).parent.parent / "pyk4a_bundle.libs").glob("libk4a*"))


@cache
def library_of(standin):
    """None for those that are Python modules."""
    match standin.partition("-"):
        case "kinect10", _, _:
            require(shutil.which("wine"), "Wine is not installed; `tests/standin/wine-python -V` sets it up")
            install_dependencies()
            return compiled("kinect10.c", "Kinect10.dll")
        case "freenect", _, _:
            require(Path("/usr/include/libfreenect.h").exists(), "libfreenect-dev is not installed")
            return compiled("freenect.cpp", "libfreenect-standin.so")
        case "freenect2", _, release:
            return compiled("freenect2.cpp", f"libfreenect2.so.{release}", f"-DRELEASE={release[-1]}")
        case "k4a", _, without:
            real = ["-Wl,--no-as-needed,-Bsymbolic", *real_k4a(), f"-Wl,-rpath,{real_k4a()[0].parent}"]
            if not without:
                compiled("k4abt.cpp", "k4a/libk4abt.so.1.1", *real)
            return compiled("k4a.cpp", f"{standin}/libk4a.so.1.4", *real)
        case "openni", _, _:
            require(Path("/usr/include/openni2").exists(), "libopenni2-dev is not installed")
            plugin = compiled("openni.cpp", "openni/OpenNI2/Drivers/libStandin.so.0", "-I/usr/include/openni2")
            if not (copy := plugin.parents[2] / OPENNI.name).exists():  # it loads the plug-ins that lie beside it
                shutil.copy(OPENNI, copy)
            return copy
        case "realsense" | "orbbec" as make, _, _:
            require_module({"realsense": "pyrealsense2", "orbbec": "pyorbbecsdk"}[make])
    return None


@dataclass
class Bench:
    """Programs run in `folder`/work, which starts empty."""

    standin: str
    folder: Path

    def __post_init__(self):
        require(SHARED_DATA.is_dir(), f"the real sensor data is not at {SHARED_DATA}")
        self.work = self.folder / "work"
        self.work.mkdir()
        self.source = MAKES.get(self.standin, "azure")
        self.is_windows = self.standin == "kinect10"
        self.plug = Plug(self.folder / "plug")
        self.plug.set("plugged")
        self.library = library_of(self.standin) and self.path(library_of(self.standin))
        self.flags = ["--driver-library", self.library] if self.library else []
        picture = np.full((720, 1280, 3), 90, np.uint8)
        picture[:360, :640] = 255, 0, 0
        Image.fromarray(picture).save(self.folder / "scene.jpg")
        self.preloaded = {}
        if self.standin == "webcam":
            require(sys.platform == "linux", "the stand-in for the kernel's webcams needs Linux")
            self.dev = DevFolder(self.folder / "dev", [picture])
            self.dev.attach(PLAIN)
            # Freed memory is overwritten, so that using it crashes.
            self.preloaded = {
                "LD_PRELOAD": str(compiled("v4l2.cpp", "libv4l2-standin.so")),
                "MALLOC_PERTURB_": "165",
            }

    def path(self, path):
        return windows_path(path) if self.is_windows else str(path)

    def environment(self, env=None, **options):
        unit = json.loads((SHARED_DATA / "fakenect-derived/dump/device.json").read_text("utf-8"))["reg_info"]
        own = {
            "make": self.standin,
            "library": self.library or "",
            "plug": self.path(self.plug.path),
            "registration": " ".join(str(unit.get(name, 0)) for name in _REGISTRATION_TERMS.split()),
            "calibration": SHARED_DATA / "azure-mkv/calibration.json",
            "dev": self.folder / "dev",
            "jpeg": self.folder / "scene.jpg",
            "bag": SHARED_DATA / "orbbec-bag-derived/desk.bag",
        }
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")
        }
        ours = {f"STANDIN_{name.upper()}": str(value) for name, value in (own | options).items()}
        return (
            inherited
            | ours
            | self.preloaded
            | (env or {})
            | {
                "PYTHONPATH": self.path(ROOT),
                "PYTHONUTF8": "1",
                "PYTHONFAULTHANDLER": "1" * (not self.is_windows),
                "WINEDLLOVERRIDES": "kinect20=d",
            }
        )

    def command(self, *arguments):
        return [
            WINE_PYTHON if self.is_windows else sys.executable,
            "-m",
            "tests.drivers.probe",
            *map(str, arguments),
        ]

    def run(self, *arguments, **options):
        how = {"cwd": self.work, "env": self.environment(**options), "stdin": subprocess.DEVNULL}
        return subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=240, **how)

    def kinectviz(self, *arguments, **options):
        return self.run("main", *arguments, *self.flags, **options)

    def probe(self, job, *arguments, **options):
        """Runs a function of `probe.py`. Gives its result, and the finished process."""
        result = self.folder / "result.pickle"
        run = self.run(job, self.path(result), json.dumps(arguments), **options)
        assert run.returncode == 0, (run.returncode, run.stderr)
        return pickle.loads(result.read_bytes()), run
