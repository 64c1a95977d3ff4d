"""This package has the drawing passes that every picture may go through, from depth filters to the corner pin."""
