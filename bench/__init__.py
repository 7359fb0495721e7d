"""Benchmarks of gpucontour's accuracy and speed against other methods. Not part of the installed package."""
