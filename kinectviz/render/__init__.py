"""This package draws frame sets on the GPU, off screen. It knows nothing of windows or sources.

Start with `compositor.py`, which runs the passes in order. "Camera" here is the virtual camera that the cloud is
seen through, and "eye space" is that camera's space. "Camera space" is still the sensor's, as everywhere else.
"""
