"""A file that is too large is refused before it takes the memory, and large depth simply opens."""

import math
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from kinectviz.formats import tiff_pages
from kinectviz.formats.skeletons import lines, skeleton_file
from tests.formats.sample_files import assert_refused, read_all, walk
from tests.formats.test_checks import WRITERS
from tests.formats.test_skeleton_kinds import rig_text
from tests.formats.test_skeleton_layouts import CASES
from tests.support import require

_OPEN_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
import kinectviz
for path in sys.argv[1:]:
    try:
        with kinectviz.open(path) as source:
            print(len(source), source[len(source) - 1].depth.millimeters.max())
    except kinectviz.KinectVizError as error:
        print(error)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def sparse(path, start, size, end=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
        file.seek(size - len(end))
        file.write(end)
    return path


def sparse_array(path, shape, dtype, end=b""):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
    start = path.read_bytes()
    return sparse(path, start, len(start) + math.prod(shape) * np.dtype(dtype).itemsize, end)


def matlab_bomb(path):
    """The start of a variable that unpacks to 1.5 GB."""
    packed = zlib.compress(struct.pack("<II", 14, 3 * 2**29) + bytes(2**20))
    path.write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed)
    return path


def test_under_a_cap_of_4_gb(tmp_path):
    require(sys.platform == "linux", "Linux, for a cap on memory and for sparse files")
    one_line, suffixes = b"0.5," * 2**15, ("csv", "bvh", "skeleton", "trc")
    expected = {
        sparse_array(tmp_path / "depth.npy", (20_000, 424, 512), "<u2", b"\xd0\x07"): "20000 2000",
        sparse_array(tmp_path / "joints.npy", (4_000_000, 25, 3), "<f4"): "limit of 1024 MB",
        sparse_array(tmp_path / "halves.npy", (4_000_000, 25, 3), "<f2"): "limit of 1,500,000 bodies",
        sparse_array(tmp_path / "image.npy", (60_000, 60_000), "<u2"): "from 1 to 8192",
        matlab_bomb(tmp_path / "a.mat"): "unpacks to 1.5 GB",
        **{sparse(tmp_path / f"line.{suffix}", one_line, 200 * 2**20): "line 1 is longer" for suffix in suffixes},
        **{
            sparse(tmp_path / f"big.{suffix}", one_line, 2**31): "limit of 1024 MB"
            for suffix in (*suffixes, "json", "c3d")
        },
        sparse(tmp_path / "many.skeleton", b"90000000\n" + b"0\n" * 2**19, 2**28): "limit of 1,500,000 bodies",
        sparse(tmp_path / "objects.json", b"[" + b"{}," * 20_000_000, 2**26): "too large to read in the memory",
    }
    run = subprocess.run([sys.executable, "-c", _OPEN_UNDER_A_CAP, *expected], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    *said, peak_kb = run.stdout.splitlines()
    for phrase, line in zip(expected.values(), said, strict=True):
        assert phrase in line
    assert int(peak_kb) < 400_000


@pytest.mark.parametrize("name", [*WRITERS, "a.bvh", "own.trc", "own.c3d"])
def test_every_format_counts_its_bodies(tmp_path, monkeypatch, name):
    path = CASES / "own-trc-c3d" / name if name.startswith("own") else tmp_path / name
    if name in WRITERS:
        WRITERS[name](path, walk())
    elif name == "a.bvh":
        path.write_text(rig_text(frames=["0 0 0"] * 12))
    monkeypatch.setattr(skeleton_file, "MAX_BODIES", 9)
    assert_refused(path, "limit of 9 bodies")


def test_too_many_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINES", 99)
    (tmp_path / "a.csv").write_text("1\n" * 100)
    assert_refused(tmp_path / "a.csv", "limit of 99 lines")


DEPTH = np.arange(1000, 1000 + 4 * 12 * 16, dtype=np.uint16).reshape(4, 12, 16)


@pytest.mark.parametrize("stored", [np.asfortranarray(DEPTH), DEPTH.astype(">u2"), DEPTH[..., None]])
def test_arrays_however_they_are_stored(tmp_path, stored):
    np.save(path := tmp_path / "a.npy", stored)
    np.testing.assert_array_equal([frames.depth.millimeters for frames in read_all(path)], DEPTH)
    path.write_bytes(path.read_bytes()[:-1])
    assert_refused(path, "ends before")


@pytest.mark.parametrize("order", "CF")
def test_a_kept_frame_outlives_its_file(tmp_path, order):
    np.save(path := tmp_path / "a.npy", np.array(DEPTH, order=order))
    kept = read_all(path)[1].depth.millimeters
    np.save(path, DEPTH * 2)
    np.testing.assert_array_equal(kept, DEPTH[1])


@pytest.mark.parametrize("options", [{}, {"big_tiff": True}, {"compression": "tiff_lzw"}])
def test_tiff_pages(tmp_path, monkeypatch, options):
    first, *others = map(Image.fromarray, DEPTH)
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=others, **options)
    np.testing.assert_array_equal([frames.depth.millimeters for frames in read_all(path)], DEPTH)
    monkeypatch.setattr(tiff_pages, "MAX_PAGES", 3)
    assert_refused(path, "limit of 3 pages")
