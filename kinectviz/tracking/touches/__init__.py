"""Finds touches: the palms and feet that lie on a wall, a table or a floor, from depth alone."""
