"""The Kinect v1 on Windows, through the Kinect for Windows SDK 1.8."""
