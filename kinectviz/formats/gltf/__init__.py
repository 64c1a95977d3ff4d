"""Reads characters from glTF 2.0, GLB and VRM files, and writes motion as GLB."""
