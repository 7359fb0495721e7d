"""Answers set against the truth: scores, their intervals, and cross-validation."""

import lazy_loader

# On first use, so that scoring a run file does not load what predicts.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
