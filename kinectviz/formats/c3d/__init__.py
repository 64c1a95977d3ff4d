"""C3D motion capture files."""
