"""Holds the Kinect v2's two drivers: one for Microsoft's runtime on Windows, and one for libfreenect2."""
