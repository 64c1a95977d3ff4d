"""Writes colored clouds or meshes that change over time as one binary USD file."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from kinectviz.formats.export_record import ExportRecord
from kinectviz.model.errors import KinectVizError
from kinectviz.model.mesh import Mesh
from kinectviz.util.extras import import_extra
from kinectviz.util.output_paths import replacing

_ROOT = "/kinectviz"
_UNSAVED_BYTES = 16 * 2**20
"""How much geometry is held before it is saved. USD appends it to the file, and then frees it."""
_LEAST_STEP = 1e-3
"""The least difference between two time codes."""

_SRGB = np.arange(256) / 255
_LINEAR = np.where(_SRGB <= 0.04045, _SRGB / 12.92, ((_SRGB + 0.055) / 1.055) ** 2.4).astype(np.float32)
"""The linear light of each 8-bit sRGB level, since USD's colors are linear."""


def require_usd() -> None:
    """Raises KinectVizError, with the command that installs it, if USD's library is missing."""
    import_extra("pxr.Usd", "usd")


def write_usd(
    path: Path, timed: Iterable[tuple[float, Mesh]], rate: float, point_width: float | None, record: ExportRecord
) -> None:
    """Writes (seconds, mesh) pairs, in order of time, as the samples of one prim in a stage of `rate` frames a
    second.

    The prim is a cloud whose points are `point_width` meters wide, or a mesh if that is None. The stage is in
    meters with Y up, and has the export's record in its custom layer data.
    """
    require_usd()
    from pxr import Sdf, Tf, Usd, UsdGeom

    with replacing(path) as partial:
        stage = None
        try:
            # USD reads a format and arguments out of a file's name, so it gets a plain one.
            plain = partial.with_name("stage.usdc")
            stage = Usd.Stage.Open(Sdf.Layer.CreateNew(str(plain)))
            UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
            UsdGeom.SetStageMetersPerUnit(stage, UsdGeom.LinearUnits.meters)
            stage.SetTimeCodesPerSecond(rate)
            stage.SetFramesPerSecond(rate)
            stage.SetMetadata("customLayerData", {"kinectviz": json.dumps(asdict(record))})
            _fill(stage, timed, rate, point_width)
        except Tf.ErrorException as error:
            reason = error.args[0].commentary  # the first cause, which the others repeat
            raise KinectVizError(f"Cannot write {path}: {reason}. Check that its disk has room.") from None
        finally:
            del stage  # which closes the file, so that Windows lets it be moved
        plain.replace(partial)


def _fill(stage: Any, timed: Iterable[tuple[float, Mesh]], rate: float, point_width: float | None) -> None:
    """Adds a prim to the stage with a time sample for each (seconds, mesh) pair, and saves as it goes."""
    from pxr import Sdf, UsdGeom, Vt

    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, _ROOT).GetPrim())
    if point_width is None:
        shape = UsdGeom.Mesh.Define(stage, f"{_ROOT}/mesh")
        shape.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        shape.CreateDoubleSidedAttr(True)
    else:
        shape = UsdGeom.Points.Define(stage, f"{_ROOT}/cloud")
        shape.CreateWidthsAttr([point_width])
        shape.SetWidthsInterpolation(UsdGeom.Tokens.constant)
    colors = shape.CreateDisplayColorPrimvar(UsdGeom.Tokens.vertex)
    clock = shape.GetPrim().CreateAttribute("kinectviz:seconds", Sdf.ValueTypeNames.Double)
    _bind_material(stage, shape)
    code, unsaved = -1.0, 0
    for seconds, mesh in timed:
        code = _time_code(seconds * rate, code)
        clock.Set(seconds, code)
        shape.CreatePointsAttr().Set(points := Vt.Vec3fArray.FromNumpy(mesh.vertices), code)
        extent = UsdGeom.PointBased.ComputeExtent(points) if len(mesh.vertices) else [(0, 0, 0)] * 2
        shape.CreateExtentAttr().Set(extent, code)
        colors.Set(Vt.Vec3fArray.FromNumpy(_LINEAR.take(mesh.colors)), code)
        if point_width is None:
            shape.CreateFaceVertexCountsAttr().Set(Vt.IntArray.FromNumpy(np.full(len(mesh.faces), 3, "i4")), code)
            shape.CreateFaceVertexIndicesAttr().Set(Vt.IntArray.FromNumpy(mesh.faces.ravel()), code)
        if (unsaved := unsaved + 2 * mesh.vertices.nbytes + mesh.faces.nbytes) > _UNSAVED_BYTES:
            stage.Save()
            unsaved = 0
    stage.SetStartTimeCode(0)
    stage.SetEndTimeCode(float(np.ceil(code)))
    stage.Save()


def _time_code(exact: float, previous: float) -> float:
    """Returns the time code for a sample that is `exact` frames in, and follows one at the code `previous`.

    That is a whole frame within one frame of the truth, if one is free. Players show the last sample at or before
    each whole frame, so a sensor's jitter would otherwise make them repeat some samples and skip others.
    """
    whole = max(round(exact), int(np.floor(previous)) + 1)
    return float(whole) if whole - exact < 1 else max(exact, previous + _LEAST_STEP)


def _bind_material(stage: Any, shape: Any) -> None:
    """Gives a cloud or mesh a matte material that shows its vertex colors, which some renderers otherwise
    ignore.
    """
    from pxr import Sdf, UsdShade

    types = Sdf.ValueTypeNames
    material = UsdShade.Material.Define(stage, f"{_ROOT}/colors")
    reader = UsdShade.Shader.Define(stage, f"{_ROOT}/colors/reader")
    reader.CreateIdAttr("UsdPrimvarReader_float3")
    reader.CreateInput("varname", types.String).Set("displayColor")
    surface = UsdShade.Shader.Define(stage, f"{_ROOT}/colors/surface")
    surface.CreateIdAttr("UsdPreviewSurface")
    surface.CreateInput("roughness", types.Float).Set(1.0)
    surface.CreateInput("diffuseColor", types.Color3f).ConnectToSource(reader.CreateOutput("result", types.Float3))
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", types.Token))
    UsdShade.MaterialBindingAPI.Apply(shape.GetPrim()).Bind(material)
