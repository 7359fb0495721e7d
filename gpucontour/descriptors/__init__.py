"""Pictures to contours, the local/global space, segments, pairs and points."""
