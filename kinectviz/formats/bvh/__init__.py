"""Reads and writes BVH motion files."""
