"""Holds the live inputs: the `Driver` protocol, its supervisor, a driver for each make of camera, and the demo."""
