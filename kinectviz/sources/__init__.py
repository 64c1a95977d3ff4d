"""Turns drivers and recordings into frame sets: the reader thread, pairing, playback and rigs."""
