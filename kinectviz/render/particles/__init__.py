"""Particle effects driven by hands."""
