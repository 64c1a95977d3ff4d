"""Reads and writes TRC marker files, the kind that OpenSim uses."""
