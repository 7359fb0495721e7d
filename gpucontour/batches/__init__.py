"""Running one job over many pictures, in batches."""
