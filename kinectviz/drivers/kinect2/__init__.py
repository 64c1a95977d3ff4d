"""A live Kinect v2, through the Kinect for Windows runtime."""
