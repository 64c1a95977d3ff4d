"""The demo is a simulated Kinect v2 in a furnished room.

It needs no files, and frame N depends only on the seed and N.
"""
