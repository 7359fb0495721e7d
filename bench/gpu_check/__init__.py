"""Everything that only a real GPU can show, in one command: `python -m bench.gpu_check`."""
