"""Reads and writes C3D motion capture files."""
