"""A figure from a user's file, on each player."""
