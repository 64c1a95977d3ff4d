"""Places in the demo's room that tests measure."""

from kinectviz.drivers.demo.mounting import Mounting
from kinectviz.drivers.demo.room import PRINT_CORNERS

ONE_METER_ENDS = Mounting().to_camera(PRINT_CORNERS)
"""The lower corners of the print over the sofa, in camera space. They are a meter apart."""
