"""This package follows people through frame sets: smoothing, players, gestures, the floor, the pose model and a
rig's fusion.
"""
