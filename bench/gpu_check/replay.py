"""Catching the primitives' calls in a real run, so that each can be made again elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend

# These only move data, but for the principal axes, which differ between the backends by design.
_NOT_REPLAYED = ("to_host", "send", "upload", "principal_axes")
PRIMITIVES = tuple(
    name for name, member in vars(Backend).items() if callable(member) and name[0] != "_" and name not in _NOT_REPLAYED
)


class UploadedPictures:
    """In a call's arguments, in place of what ``upload`` gave, which only its own backend can read."""

    def __init__(self, handle: Any, pictures: list[np.ndarray]) -> None:
        self.handle, self.pictures = handle, pictures


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple
    options: dict[str, Any]

    def on(self, function: Callable[..., Any]) -> Any:
        arguments = (value.handle if isinstance(value, UploadedPictures) else value for value in self.arguments)
        return function(*arguments, **self.options)

    def uploaded_by(self, upload: Callable[[list[np.ndarray]], Any]) -> "Call":
        """The call for an implementation that keeps its pictures in another way."""
        arguments = (
            UploadedPictures(upload(value.pictures), value.pictures) if isinstance(value, UploadedPictures) else value
            for value in self.arguments
        )
        return replace(self, arguments=tuple(arguments))


def converted(value: Any, kind: type, convert: Callable[[DeviceArray], DeviceArray]) -> Any:
    """A call, a result or a record, with ``convert`` applied to each array of that ``kind`` in it."""
    inner = partial(converted, kind=kind, convert=convert)
    if isinstance(value, kind):
        return convert(value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: inner(getattr(value, field.name)) for field in fields(value)})
    if isinstance(value, dict):
        return {name: inner(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map(inner, value))
    return value


def on_host(backend: Backend, value: Any) -> Any:
    return converted(value, backend.xp.ndarray, backend.to_host)


def copied(backend: Backend, call: Call) -> Call:
    """The call on copies of its arrays, so that it can be made without disturbing the run."""
    return converted(call, backend.xp.ndarray, lambda array: array.copy())


@contextmanager
def watched(backend: Backend, watcher: Callable[[Call, Callable[..., Any]], None]) -> Iterator[None]:
    """Before each call of a primitive, ``watcher`` gets the call and the primitive. It must leave the arrays alone."""
    uploads: dict[int, UploadedPictures] = {}

    def upload(original: Callable[..., Any], pictures: Sequence[DeviceArray]) -> Any:
        handle = original(pictures)
        uploads[id(handle)] = UploadedPictures(handle, [np.array(on_host(backend, pixels)) for pixels in pictures])
        return handle

    def primitive(name: str, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        watcher(Call(name, tuple(uploads.get(id(value), value) for value in arguments), options), original)
        return original(*arguments, **options)

    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(backend, "upload", partial(upload, backend.upload)))
        for name in PRIMITIVES:
            patches.enter_context(mock.patch.object(backend, name, partial(primitive, name, getattr(backend, name))))
        yield


def outcome(backend: Backend, call: Call, function: Callable[..., Any]) -> dict[str, Any]:
    """Make the call, and bring to the host its result and its arguments, into which a primitive may write."""
    result = call.on(function)
    return on_host(backend, {"result": result, "argument": dict(enumerate(call.arguments)) | call.options})
