"""The GPU backend's calls on the real CuPy and cuCIM, without a driver. ``__main__`` says how."""
