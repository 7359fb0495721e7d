"""The time and memory of each way into gpucontour."""
