from tests.cli.conftest import figures, predicted, refused, run  # noqa: F401
