"""Descriptor tables to one image vector."""
