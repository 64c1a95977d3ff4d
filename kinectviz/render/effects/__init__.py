"""This package runs effects as layers of the picture: their files, their parameters and their inputs.

Start with `layers.py`. Particle effects are drawn by `render.particles`, image effects by `image_effect.py`,
Shadertoy's shaders by `shadertoy_effect.py`, and the layers that need no GLSL by `render.content`.
"""
