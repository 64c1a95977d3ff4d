"""This package draws an avatar on each player: the built-in mannequin, or a character from a user's glTF or VRM
file.
"""
