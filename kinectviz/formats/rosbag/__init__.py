"""Reads ROS 1 and ROS 2 bags, including RealSense recordings, which are such bags."""
