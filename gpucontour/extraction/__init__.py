"""Measurement tables: image vectors, segments, pairs, and the outlines of leaves."""
