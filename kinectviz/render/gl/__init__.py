"""This package has thin wrappers of OpenGL objects: contexts, programs, textures and uploads."""
