"""The arithmetic of calibrating a projector: its Gray codes, and the fit of its pose and lens."""
