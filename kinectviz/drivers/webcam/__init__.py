"""Webcams, through FFmpeg's capture device for each operating system."""
