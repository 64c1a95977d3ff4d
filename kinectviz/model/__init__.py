"""Holds the data types that every other package shares, such as frames, bodies and calibration. It needs only
NumPy.
"""
