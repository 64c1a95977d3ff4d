"""Defines the type of the `surface` setting."""

from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.surface import Surface
from kinectviz.settings.kinds import Numbers

AUTO = "auto"
"""The value that asks for the surface to be found even if no blobs or touches need it."""


class SurfaceCorners(Numbers):
    """The type of a surface's four corners, which are stored as twelve numbers. They may be given in four rows."""

    def parse(self, value: Any) -> tuple[float, ...] | str:
        if isinstance(value, list | tuple) and all(isinstance(row, list | tuple) for row in value):
            value = [number for row in value for number in row]
        numbers = super().parse(value.ravel() if hasattr(value, "ravel") else value)
        if not isinstance(numbers, str):
            try:
                Surface(numbers)
            except KinectVizError as error:
                raise ValueError(f"cannot be used. {error}") from None
        return numbers


SURFACE = SurfaceCorners(tuple(f"{axis}{corner}" for corner in "1234" for axis in "XYZ"), -100, 100, (AUTO,))
