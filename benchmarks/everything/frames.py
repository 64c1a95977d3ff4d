"""The rows of a frame set, its calibration and a surface."""

import pickle
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from io import BytesIO

import numpy as np
from PIL import Image

from benchmarks.everything.races import Race, against_an_attribute, against_one_pass, property_rows
from kinectviz import Body, Calibration, FrameSet, KinectVizError, Lens, Surface
from kinectviz.model.wording import Interface

CORNERS = [(1, 1, 3), (-1, 1, 3), (-1, 0, 3), (1, 0, 3)]
CAMERA_MATRIX = [[580, 0, 320], [0, 580, 240], [0, 0, 1]]
DISTORTION = [-0.1, 0.05, 0.001, 0, 0]


def against_opencv(name, inputs):
    """Returns the race of this name in benchmarks/arrays.py, or a race against a copy without OpenCV."""
    frames = inputs.frames
    if not find_spec("cv2"):
        return against_one_pass(frames.color.rgb if name == "color.rgb" else getattr(frames, name))
    import cv2

    from benchmarks.arrays import conversions

    cv2.setNumThreads(1)
    _, ours, peer_name, peer = next(race for race in conversions(frames) if race[0].startswith(name))
    return Race(ours, f"OpenCV: {peer_name}", peer)


def from_geometry(name, peer_name, inputs):
    """Returns a race between two calls of benchmarks/geometry.py. Without that peer, it is against a copy."""
    calls = inputs.geometry_calls
    if peer_name in calls:
        return Race(calls[name], peer_name, calls[peer_name])
    return against_one_pass(calls[name], inputs.frames.points())


def filtered(inputs, **filters):
    previous = inputs.sets[-2].filtered(**filters)
    return against_one_pass(partial(inputs.frames.filtered, previous=previous, **filters), inputs.frames.points())


def mesh(inputs):
    result = inputs.frames.mesh()
    return against_one_pass(inputs.frames.mesh, result.vertices, result.faces, result.colors)


def from_arrays(inputs):
    frames = inputs.frames
    images = frames.depth.millimeters, frames.color.rgb()
    return against_one_pass(
        partial(FrameSet.from_arrays, *images, bodies=frames.bodies, calibration=frames.calibration), *images
    )


def from_bare_depth(inputs):
    """Returns the race of a loop that wraps its own depth images without a calibration, and takes their points."""
    depth = inputs.frames.depth.millimeters
    return against_one_pass(lambda: FrameSet.from_arrays(depth, intrinsics=(365, 365, 128, 106)).points())


def pickled(inputs):
    frames = inputs.frames
    images = frames.depth.millimeters, *frames.color.planes
    return against_one_pass(lambda: pickle.loads(pickle.dumps(frames)), *images)


def notebook_picture(inputs):
    picture = Image.open(BytesIO(inputs.frames._repr_png_())).copy()
    return Race(inputs.frames._repr_png_, "Pillow saving that picture", lambda: picture.save(BytesIO(), "PNG"))


def on_points(method, subject, inputs):
    """Returns the race of a method that takes a frame's points. `subject(inputs)` gives its object."""
    points = inputs.frames.points()
    return against_one_pass(partial(getattr(subject(inputs), method), points), points)


def unproject(inputs):
    lens = depth_lens(inputs)
    rows, columns = np.indices((lens.height, lens.width), float)
    return against_one_pass(partial(lens.unproject, columns, rows))


def point_at(inputs):
    return against_one_pass(partial(surface(inputs).point_at, surface(inputs).place_of(inputs.frames.points())))


def uncached(name, subject, inputs):
    """Returns the race of a cached property, which is read from a new copy of `subject(inputs)` each time."""
    original = subject(inputs)
    return against_an_attribute(lambda: getattr(replace(original), name))


def calibration(inputs):
    return inputs.frames.calibration


def depth_lens(inputs):
    return inputs.frames.calibration.depth


def surface(_):
    return Surface(CORNERS)


def calibration_from_opencv(inputs):
    lenses = calibration(inputs).depth, calibration(inputs).color
    return against_an_attribute(partial(Calibration.from_opencv, *lenses, np.eye(3), [-0.025, 0, 0]))


ROWS = {
    "FrameSet.color, rgb()": partial(against_opencv, "color.rgb"),
    "FrameSet.point_colors": partial(against_opencv, "point_colors"),
    "FrameSet.depth_in_color": partial(against_opencv, "depth_in_color"),
    "FrameSet.color_pixels": lambda inputs: against_one_pass(inputs.frames.color_pixels),
    "FrameSet.points": lambda inputs: against_one_pass(inputs.frames.points),
    "FrameSet.normals": partial(from_geometry, "normals()", "normals, Open3D's image (knows no edges)"),
    "FrameSet.mesh": mesh,
    "FrameSet.filtered, smooth_surface": partial(from_geometry, "smooth_surface", "bilateral filter, Open3D"),
    "FrameSet.filtered, remove_flying": partial(filtered, remove_flying=True),
    "FrameSet.filtered, fill_holes": partial(filtered, fill_holes=True),
    "FrameSet.filtered, smooth_time": partial(filtered, smooth_time=0.5),
    "FrameSet.filtered, people_only": partial(filtered, people_only=True),
    "FrameSet.filtered, clip_box": partial(filtered, clip_box=(-1, 1, -1, 1, 0, 3)),
    "FrameSet.from_arrays": from_arrays,
    "FrameSet.from_arrays, then points()": from_bare_depth,
    "FrameSet, pickled": pickled,
    "FrameSet, in a notebook": notebook_picture,
    **property_rows("FrameSet", "time depth color body_index infrared bodies floor", lambda inputs: inputs.frames),
    "Body": lambda inputs: against_an_attribute(partial(Body, 1, inputs.frames.bodies[0].positions)),
    "Calibration.from_opencv": calibration_from_opencv,
    "Calibration.rays": lambda inputs: against_one_pass(lambda: replace(calibration(inputs)).rays),
    "Calibration.project_to_depth": partial(on_points, "project_to_depth", calibration),
    "Calibration.project_to_color": partial(on_points, "project_to_color", calibration),
    "Lens.from_opencv": lambda _: against_an_attribute(
        partial(Lens.from_opencv, (640, 480), CAMERA_MATRIX, DISTORTION)
    ),
    "Lens.project": partial(on_points, "project", depth_lens),
    "Lens.unproject": unproject,
    "Lens.resized": lambda inputs: against_an_attribute(partial(depth_lens(inputs).resized, 320, 240)),
    "Lens.max_radius": partial(uncached, "max_radius", depth_lens),
    **property_rows("Lens", "column_sign", depth_lens),
    "Surface.place_of": partial(on_points, "place_of", surface),
    "Surface.height_of": partial(on_points, "height_of", surface),
    "Surface.point_at": point_at,
    **{
        f"Surface.{name}": partial(uncached, name, surface)
        for name in ("size", "plane", "axes", "place_from_camera")
    },
    "KinectVizError.prefixed": lambda _: against_an_attribute(partial(KinectVizError("No.").prefixed, "A take: ")),
    "KinectVizError.worded_for": lambda _: against_an_attribute(
        partial(KinectVizError("Give --fps.").worded_for, Interface.PYTHON)
    ),
}
