"""This package simulates and draws particle effects. Start with `system.py`."""
