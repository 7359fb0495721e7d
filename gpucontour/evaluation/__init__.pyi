from .scoring import evaluate as evaluate
