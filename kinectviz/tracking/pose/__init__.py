"""The pose model estimates bodies for a source that has none, with Google's BlazePose networks.

Start with `estimator.py`.
"""
