"""Finds and follows people in depth alone: points above the floor, then shapes, then tracks with lasting ids."""
