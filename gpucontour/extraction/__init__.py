"""Measurement tables: image vectors, segments, pairs, and the outlines, traits and shapes of leaves."""
