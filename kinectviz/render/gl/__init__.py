"""Thin wrappers of OpenGL objects: contexts, programs, textures and uploads."""
