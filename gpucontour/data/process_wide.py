"""Switches of other libraries that hold for a whole process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


@contextmanager
def switched(module: object, name: str, value: object) -> Iterator[None]:
    """Set a module's attribute for the length of the block."""
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


class SharedContext:
    """The first thread to come enters the context and the last to go leaves it, so the host's state comes back."""

    def __init__(self, context: Callable[[], AbstractContextManager]) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._context())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()
