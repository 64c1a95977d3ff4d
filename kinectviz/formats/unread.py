"""Recognizes kinds of file that kinectviz does not read, so that the error can say what to do with one."""

from pathlib import Path
from typing import NoReturn

from kinectviz.model.errors import KinectVizError
from kinectviz.settings.source import SourceOptions

_ARCHIVE = "an archive. Unpack it, and open the file or folder that it holds."
_STUDIO = (
    "a Kinect Studio clip, which kinectviz cannot read directly. On Windows, open it in Kinect Studio, connect to "
    "the Kinect service and play it: it then appears as a sensor. Meanwhile run `kinectviz record -o take.mcap`, "
    "which makes a take that opens on any system."
)
_SAVE_IMAGES = "which kinectviz does not read. Save depth as 16-bit PNG, TIFF or .npy, and color as PNG or JPEG."
_SAVE_JOINTS = (
    "which kinectviz does not read. Save its joints as BVH, or as a table with names such as hand_right_x."
)
_NO_DEPTH = "a point cloud or mesh, and kinectviz needs a sensor's images. Open the depth that it was made from."
_KINDS: list[tuple[str, tuple[bytes, ...], str]] = [
    (".xef .xrf", (b"EVENTS1\0",), _STUDIO),
    (".xed", (), "a Kinect v1 Studio clip. Play it in that Kinect Studio while `kinectviz record kinect1` runs."),
    (".oni", (b"NI10",), "an OpenNI recording, which its driver plays. Open it as openni:{path}"),
    (".npz", (), "an archive of NumPy arrays. Unzip it, and open the .npy of depth or joints."),
    (".ply .pcd .obj .stl .las .xyz .e57", (b"ply\n", b"ply\r", b"# .PCD"), _NO_DEPTH),
    (".glb .gltf .vrm", (b"glTF",), "a glTF model. Show it on a source's people with --character."),
    (".fbx .amc .asf .mot", (b"Kaydara FBX",), f"a motion file of another program, {_SAVE_JOINTS}"),
    (".pfm .webp .jp2 .heic .dng", (b"Pf\n", b"PF\n"), f"an image in a format {_SAVE_IMAGES}"),
    (".h5 .hdf5", (b"\x89HDF",), f"an HDF5 file, {_SAVE_IMAGES}"),
    (".pkl .pickle .pt .parquet", (b"PAR1",), f"a store of Python's data, {_SAVE_JOINTS}"),
    (".r3d", (), "a Record3D archive. In Record3D, export it as EXR + JPG sequence, and open that folder."),
    (".sens .klg .svo .svo2 .rrd", (), f"another program's recording, {_SAVE_IMAGES}"),
    (
        ".xml .yaml .yml .html",
        (b"<?xml",),
        "markup, and no source by itself. If it belongs to an image folder, open the folder.",
    ),
    ("", (b"\x89MCAP",), "an MCAP recording under another name. Rename it to end in .mcap."),
    ("", (b"#ROSBAG",), "a ROS bag under another name. Rename it to end in .bag."),
    ("", (b"SQLite format 3",), "an SQLite database. If it is a ROS 2 bag, rename it to end in .db3."),
    ("", (b"HIERARCHY",), "a BVH file under another name. Rename it to end in .bvh."),
    ("", (b"PathFileType",), "a TRC file under another name. Rename it to end in .trc."),
    ("", (b"\x93NUMPY",), "a NumPy array under another name. Rename it to end in .npy."),
    ("", (b"MATLAB",), "a MATLAB file under another name. Rename it to end in .mat."),
    (
        "",
        (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"P5", b"v/1\x01"),
        "an image under another name. Give it its usual ending.",
    ),
    ("", (b"PK\x03\x04",), "an archive or a spreadsheet. Unpack an archive first; save a spreadsheet as CSV."),
    ("", (b"\xd0\xcf\x11\xe0",), "an Office document. Save a spreadsheet as CSV."),
    (".tar", (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"BZh", b"\xfd7zXZ", b"(\xb5/\xfd"), _ARCHIVE),
    (
        "",
        (b"#EXTM3U",),
        "a playlist, and a file may not send kinectviz elsewhere. Give the video or its URL itself.",
    ),
]
"""The known kinds of file: each has its extensions, its possible first bytes, and the text of its error."""
_UNKNOWN = (
    "damaged, or not a kind of file that kinectviz reads. It opens .mcap takes, ROS bags, image folders, depth "
    "images, video, Azure Kinect .mkv, and skeletons named .csv, .txt, .json, .bvh, "
    ".trc, .c3d, .npy, .mat or .skeleton. Raw video needs --frame-size and --pixel-format."
)


def open_take(path: Path, options: SourceOptions) -> NoReturn:
    """Always raises an error that says what kind of file this is. It stands in as the reader for file extensions
    that kinectviz recognizes but cannot read.
    """
    raise unread_error(path)


def unread_error(path: Path) -> KinectVizError:
    """Returns an error that says what kind of file this is, judged by its extension or its first bytes."""
    with path.open("rb") as file:
        start = file.read(32)
    kinds = (
        what
        for endings, starts, what in _KINDS
        if path.suffix.lower() in endings.split() or start.startswith(starts)
    )
    what = next(kinds, _UNKNOWN if start else "empty. Copy it again.")
    return KinectVizError(f"{path} is {what.replace('{path}', str(path))}")
