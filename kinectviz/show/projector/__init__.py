"""Calibrates a projector: shows stripes or marks, watches them through the sensor, and saves what was found."""
