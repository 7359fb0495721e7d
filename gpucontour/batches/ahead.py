"""The one queue by which work is begun before its result is due."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator


def look_ahead[Item](items: Iterable[Item], is_full: Callable[[deque[Item]], bool]) -> Iterator[deque[Item]]:
    """For each item in turn, a queue that starts with it and holds those after it that have been drawn.

    Items are drawn until the queue is full, so a generator that submits work keeps that much under way.

    >>> [list(queue) for queue in look_ahead(range(3), lambda queue: len(queue) == 2)]
    [[0, 1], [1, 2], [2]]
    """
    queue: deque[Item] = deque()
    for item in items:
        queue.append(item)
        while queue and is_full(queue):
            yield queue
            queue.popleft()
    while queue:
        yield queue
        queue.popleft()
