"""This package runs effects as layers of the picture: their files, their parameters and their inputs.

Start with `layers.py`. Particle effects are drawn by `render.particles`, and image effects by `image_effect.py`.
"""
