"""What a file holds is checked as it is taken. A ``ValueError`` gives the reason why the file is damaged."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gpucontour.errors import ModelFileError

NEWER = "comes from a newer release; upgrade gpucontour to use it"


class StoredArrays(dict[str, np.ndarray]):
    """Those of a file that have not been taken yet."""

    def take(
        self, name: str, *shape: int | None, dtype: type = np.float32, possible: Callable = np.isfinite
    ) -> np.ndarray:
        """The array, if it has that shape and only ``possible`` numbers; ``None`` is any length."""
        array = self.pop(name)
        fits = array.ndim == len(shape) and all(n in (None, own) for n, own in zip(shape, array.shape, strict=True))
        require(fits and array.dtype == dtype, f"{name} has the wrong shape or type")
        require(possible(array).all(), f"{name} holds impossible numbers")
        return array


def require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def require_known(what: str, names: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise ModelFileError(f"uses the {what} {unknown[0][:60]!r}, so it {NEWER}")


def typed(value: Any, *kinds: type) -> Any:
    require(type(value) in kinds, f"expected {kinds[0].__name__}, found {type(value).__name__}")
    require(type(value) not in (int, float) or 0 <= value < 2**63, "a number is out of range")
    return value


def distinct_names(values: Any) -> tuple[str, ...]:
    names = tuple(typed(name, str) for name in typed(values, list))
    require(0 < len(names) == len(set(names)), "a list of names is empty or repeats one")
    return names
