"""Holds the Kinect v1's two drivers: one for Microsoft's SDK 1.8 on Windows, and one for libfreenect."""
