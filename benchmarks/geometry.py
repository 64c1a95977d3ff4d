"""Times the filters, normals, meshes and their files, and measures the memory of short and long exports on Linux.

    python benchmarks/geometry.py [SOURCE...]

Each source's first frame is timed, in milliseconds of CPU time, beside trimesh and Open3D where they are installed.
"""

import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import trimesh

import kinectviz
from kinectviz.formats.obj import write_obj
from kinectviz.formats.ply import write_ply, write_ply_mesh

EXPORT = """
import sys, time, kinectviz
began = time.process_time()
kinectviz.export(sys.argv[1], sys.argv[2], seconds=float(sys.argv[3]), mesh=True)
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print(f"{int(peak) / 1024:.0f} MB, {time.process_time() - began:.1f} s of CPU")
"""


def best_ms(function, repeats=3):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        function()
        times.append(1000 * (time.process_time() - began))
    return min(times)


def calls(frames, folder):
    """Returns a dict from each call's name to a function that makes it."""
    mesh = frames.mesh()
    peer = trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_colors=mesh.colors, process=False)
    found = {
        "remove_flying": lambda: frames.filtered(remove_flying=True),
        "fill_holes": lambda: frames.filtered(fill_holes=True),
        "smooth_surface": lambda: frames.filtered(smooth_surface=True),
        "clip_box": lambda: frames.filtered(clip_box=(-1, 1, -1, 1, 0, 3)),
        "normals()": frames.normals,
        "mesh()": frames.mesh,
        "cloud to PLY, from depth": lambda: write_ply(folder / "a.ply", frames),
        "mesh to PLY": lambda: write_ply_mesh(folder / "a.ply", mesh, []),
        "mesh to PLY, trimesh": lambda: peer.export(folder / "a.ply"),
        "mesh to OBJ": lambda: write_obj(folder / "a.obj", mesh, []),
        "mesh to OBJ, trimesh": lambda: peer.export(folder / "a.obj"),
    }
    if find_spec("open3d"):
        import open3d

        vectors = open3d.utility.Vector3dVector
        cloud = open3d.geometry.PointCloud(vectors(mesh.vertices.astype(float)))
        theirs = open3d.geometry.TriangleMesh(cloud.points, open3d.utility.Vector3iVector(mesh.faces))
        theirs.vertex_colors = vectors(mesh.colors / 255)
        image = open3d.t.geometry.Image(frames.depth.millimeters.copy())
        points = open3d.t.geometry.Image(np.nan_to_num(frames.points()))
        found |= {
            "normals, Open3D's image (knows no edges)": points.create_normal_map,
            "normals, Open3D's cloud": lambda: cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(9)),
            "bilateral filter, Open3D": lambda: image.to(open3d.core.float32).filter_bilateral(5),
            "mesh to PLY, Open3D": lambda: open3d.io.write_triangle_mesh(str(folder / "a.ply"), theirs),
        }
    return found


def print_memory(folder):
    """Exports a short and a long part of one take as meshes, each in a process of its own."""
    noise = np.random.default_rng(0)
    with kinectviz.Recorder(take := folder / "take.mcap") as recorder:
        for number in range(600):
            recorder.write(kinectviz.FrameSet.from_arrays(noise.integers(2000, 2004, (240, 320)), time=number / 30))
    for name in ("a.usdc", "a_%04d.ply"):
        for seconds in (2, 20):
            with tempfile.TemporaryDirectory() as scratch:
                words = [sys.executable, "-c", EXPORT, take, Path(scratch, name), str(seconds)]
                print(
                    f"{30 * seconds} meshes of 320x240 to {name}: {subprocess.check_output(words, text=True)}",
                    end="",
                )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or ["demo"]:
            with kinectviz.open(name) as source:
                frames = source[0]
                print(f"{name}: {frames.calibration}, {frames.mesh()}")
                for label, function in calls(frames, Path(scratch)).items():
                    print(f"  {label:42}{best_ms(function):8.1f}")
        print_memory(Path(scratch))


if __name__ == "__main__":
    main()
