"""Holds the driver of webcams, which uses FFmpeg's capture device for each operating system."""
