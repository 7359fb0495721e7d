"""The time of each stage of a run, without that of the stages inside it."""

import inspect
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock


class Stage(NamedTuple):
    """A function of a module, a class or an object. Its time goes to ``name``, or without one to its caller's."""

    owner: Any
    attribute: str
    name: str | None


def stages_called_by(module: ModuleType) -> list[Stage]:
    """The project's functions that the module imports. So a new step of the method is a new stage."""
    return [
        Stage(module, name, name)
        for name, value in vars(module).items()
        if inspect.isfunction(value)
        and value.__module__.startswith("gpucontour.")
        and value.__module__ != module.__name__
    ]


class Stopwatch:
    """Cuts a run into stretches, wherever a stage begins or ends, and keeps each stretch's seconds on the host."""

    def __init__(self) -> None:
        self.stretches: dict[str, list[float]] = defaultdict(list)
        self._thread = threading.local()

    def begin(self, name: str) -> None:
        self._thread.start = time.perf_counter()

    def end(self, name: str) -> None:
        self.stretches[name].append(time.perf_counter() - self._thread.start)

    @contextmanager
    def timing(self, stages: Iterable[Stage]) -> Iterator[None]:
        with ExitStack() as patches:
            for owner, attribute, name in stages:
                patches.enter_context(mock.patch.object(owner, attribute, self._timed(name, getattr(owner, attribute))))
            yield

    def _timed(self, name: str | None, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            result = self.run(name, partial(function, *arguments, **options))
            return self._lazily(name, result) if inspect.isgenerator(result) else result

        return timed

    def _lazily(self, name: str | None, items: Iterator[Any]) -> Iterator[Any]:
        """A generator works when it is asked for an item."""
        done = object()
        while (item := self.run(name, partial(next, items, done))) is not done:
            yield item

    def run(self, name: str | None, work: Callable[[], Any]) -> Any:
        outer = getattr(self._thread, "stage", None)
        self._switch(outer, name or outer)
        try:
            return work()
        finally:
            self._switch(name or outer, outer)

    def _switch(self, ending: str | None, beginning: str | None) -> None:
        if ending:
            self.end(ending)
        self._thread.stage = beginning
        if beginning:
            self.begin(beginning)
