"""Receives what reaches a show from outside: OSC, MIDI and sound."""
