"""This package draws the layers that need no GLSL: an image, a video, text, a silhouette and a cut-out.

`kinds.py` says which class draws which value of the `effect` setting. `render.effects.layers` stacks them.
"""
