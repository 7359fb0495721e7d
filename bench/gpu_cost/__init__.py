"""What the GPU path asks of a device and of the host, counted without a GPU."""
