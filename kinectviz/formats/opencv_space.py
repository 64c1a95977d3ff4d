"""Gives ros_export.py the matrix to OpenCV's axes."""

from kinectviz.model.opencv_space import OPTICAL_FROM_CAMERA as OPTICAL_FROM_CAMERA
