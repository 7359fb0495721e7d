"""Pictures to their leaves: the ground, the things on it, their roles, and a canvas or an outline for each leaf."""
