"""A simulated Kinect v2 in a furnished room. It needs no files, and frame N depends on the seed and N alone."""
