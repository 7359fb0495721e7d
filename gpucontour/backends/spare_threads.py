"""Threads that share the host's part of a batch with the one that drives a device.

That part is mostly compiled loops and long arrays, which let go of the GIL.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar

# Fewer rows pay more for each NumPy call, and more fall out of the processor's cache.
PART = 64
_lent: ContextVar[Executor | None] = ContextVar("spare threads", default=None)


@contextmanager
def lent(threads: Executor) -> Iterator[None]:
    token = _lent.set(threads)
    try:
        yield
    finally:
        _lent.reset(token)


def in_parts[Result](work: Callable[[slice], Result], rows: int) -> list[Result]:
    """The results for consecutive parts of so many rows. They are the same parts with threads or without."""
    parts, threads = [slice(start, start + PART) for start in range(0, rows, PART)], _lent.get()
    offered = [threads.submit(work, part) for part in parts] if threads and len(parts) > 1 else []
    # What the other threads have not begun, because they are decoding, is taken back rather than waited for.
    waiting = dict(enumerate(offered))
    own = {at: work(parts[at]) for at in reversed(range(len(parts))) if at not in waiting or waiting[at].cancel()}
    return [own[at] if at in own else waiting[at].result() for at in range(len(parts))]
