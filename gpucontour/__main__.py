"""``python -m gpucontour``."""

from gpucontour.cli import main

if __name__ == "__main__":
    main()
