"""A local page on which a network learns to separate points in a plane."""
