"""The one queue by which work is begun before its result is due."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_Item = TypeVar("_Item")


def look_ahead(items: Iterable[_Item], is_full: Callable[[deque[_Item]], bool]) -> Iterator[deque[_Item]]:
    """For each item in turn, a queue that starts with it and holds those after it that have been drawn.

    Items are drawn until the queue is full, so a generator that submits work keeps that much under way.

    >>> [list(queue) for queue in look_ahead(range(3), lambda queue: len(queue) == 2)]
    [[0, 1], [1, 2], [2]]
    """
    queue: deque[_Item] = deque()
    for item in items:
        queue.append(item)
        while queue and is_full(queue):
            yield queue
            queue.popleft()
    while queue:
        yield queue
        queue.popleft()
