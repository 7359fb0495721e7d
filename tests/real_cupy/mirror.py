"""Each object of the stand-ins paired with the real library's, so that every call goes to both.

The stand-in gives the values. The real library must accept the call, and give the same type, shape and kind of view.
Nothing here names a primitive or a function, so whatever the stand-ins learn is mirrored too.
"""

import operator
import sys
import threading
import traceback
from collections import Counter
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

import cupy
import numpy as np

from tests.gpu_host import gpu_on_host
from tests.gpu_host.arrays import ndarray as StandInArray
from tests.real_cupy.no_driver import readback

ROOT = Path(__file__).parents[2]
MIRRORED_PACKAGES = ("cupy", "cupyx", "cucim")
_PLAIN = (type(None), int, float, complex, str, bytes, dict, np.ndarray, np.generic, np.dtype)
# In place of what the real library lacks or failed to give.
_ABSENT = object()

calls, faults = Counter(), Counter()


class _Inside(threading.local):
    real_library = False


_inside = _Inside()


def _fault(name, text):
    frames = (frame for frame in reversed(traceback.extract_stack()) if frame.filename != __file__)
    caller = next(frame for frame in frames if Path(frame.filename).is_relative_to(ROOT))
    faults[f"{Path(caller.filename).relative_to(ROOT)}:{caller.lineno}: {name}: {text}"] += 1


def _side(value, side):
    """The value with each pair in it replaced by its ``_stand_in`` or its ``_real``."""
    if isinstance(value, Pair):
        return getattr(value, side)
    if type(value) in (list, tuple):
        return type(value)(_side(item, side) for item in value)
    if type(value) is dict:
        return {key: _side(item, side) for key, item in value.items()}
    if type(value) is slice:
        return slice(*_side((value.start, value.stop, value.step), side))
    if side == "_real" and hasattr(value, "device_pixels"):  # an image from the stand-in for nvImageCodec
        return cupy.empty(value.device_pixels.shape, value.device_pixels.dtype)
    return value


def _on_real(name, work):
    outer, _inside.real_library = _inside.real_library, True
    try:
        return work()
    except Exception as error:
        _fault(name, f"raises {error!r}")
        return _ABSENT
    finally:
        _inside.real_library = outer


def _paired_array(name, stand_in, real):
    if isinstance(real, cupy.ndarray):
        # A length that CuPy has fetched from the device is made up.
        same_shape = real.ndim == stand_in.ndim if readback.happened else real.shape == stand_in.shape
        if real.dtype != stand_in.dtype or not same_shape:
            _fault(name, f"gives {real.dtype} {real.shape}, but the stand-in {stand_in.dtype} {stand_in.shape}")
        elif real.shape == stand_in.shape:
            return PairedArray(stand_in, real, "ndarray")
    elif real is not _ABSENT:
        _fault(name, f"gives a {type(real).__name__}, but the stand-in an array")
    order = "F" if stand_in.flags.f_contiguous else "C"
    return PairedArray(stand_in, _on_real(name, lambda: cupy.empty(stand_in.shape, stand_in.dtype, order)), "ndarray")


def _paired(name, stand_in, real):
    if isinstance(stand_in, StandInArray):
        return _paired_array(name, stand_in, real)
    if stand_in is StandInArray:
        return PairedArray
    if isinstance(stand_in, list | tuple):
        parts = real if isinstance(real, list | tuple) and len(real) == len(stand_in) else [_ABSENT] * len(stand_in)
        return type(stand_in)(_paired(name, *both) for both in zip(stand_in, parts, strict=True))
    if isinstance(stand_in, _PLAIN) and isinstance(real, cupy.ndarray):
        _fault(name, f"gives an array, but the stand-in a {type(stand_in).__name__}")
    return stand_in if stand_in is real or isinstance(stand_in, _PLAIN) else Pair(stand_in, real, name)


def _check_view(name, source, result):
    """A write through a view reaches its source, and one into a copy does not."""
    if isinstance(source, PairedArray) and isinstance(result, PairedArray) and result.size and result.ndim:
        on_stand_in = np.may_share_memory(source._stand_in.host, result._stand_in.host)
        if on_stand_in != (source._real.data.mem is result._real.data.mem):
            _fault(name, "gives a copy, but the stand-in a view" if on_stand_in else "gives a view, not a copy")


def _likely_count(arguments, result):
    """What a call that fetches a number from the device most likely fetches: how many items it found or sets."""
    found = result[0] if isinstance(result, tuple) and result else result
    if isinstance(found, StandInArray) and found.ndim:
        return len(found)
    masks = [value for value in arguments[1:2] if isinstance(value, StandInArray) and value.dtype == bool]
    return int(masks[0].host.sum()) if masks else 1


def _call_both(name, function, arguments, options, source=None):
    calls[name] += 1
    for_stand_in = _side(arguments, "_stand_in")
    stand_in = _side(function, "_stand_in")(*for_stand_in, **_side(options, "_stand_in"))
    real, real_options = _side(function, "_real"), _side(options, "_real")
    if isinstance(real_options.get("out"), np.ndarray):
        real_options["out"] = np.empty_like(real_options["out"])
    readback.number, readback.happened = _likely_count(for_stand_in, stand_in), False
    if real is not _ABSENT:
        real = _on_real(name, lambda: real(*_side(arguments, "_real"), **real_options))
    result = _paired(name, stand_in, real)
    if real is not _ABSENT:
        candidates = (options.get("out"), source, *arguments[:1])
        _check_view(name, next((value for value in candidates if value is not None), None), result)
    return result


class Pair:
    """A module, function, stream or any other object, twice."""

    def __init__(self, stand_in, real, name, owner=None):
        vars(self).update(_stand_in=stand_in, _real=real, _name=name, _owner=owner)

    def __getattr__(self, name):
        stand_in = getattr(self._stand_in, name)
        real = self._real if self._real is _ABSENT else _on_real(name, lambda: getattr(self._real, name))
        member = _paired(name, stand_in, real)
        if type(member) is Pair and isinstance(self, PairedArray):
            member._owner = self
        return member

    def __call__(self, *arguments, **options):
        return _call_both(self._name, self, arguments, options, self._owner)

    def __eq__(self, other):
        on_stand_in = self._stand_in == _side(other, "_stand_in")
        if _ABSENT not in (self._real, _side(other, "_real")) and on_stand_in != (self._real == _side(other, "_real")):
            _fault(self._name, f"compares otherwise than the stand-in, which says {on_stand_in}")
        return on_stand_in

    def __hash__(self):
        return id(self._stand_in)

    def __enter__(self):
        return self.__getattr__("__enter__")()

    def __exit__(self, *error):
        return self.__getattr__("__exit__")(*error)


class PairedArray(Pair):
    __array_priority__ = 100
    __hash__ = None
    __array__ = StandInArray.__array__

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return _call_both(ufunc.__name__, getattr(ufunc, method), arguments, options)

    def __array_function__(self, function, types, arguments, options):
        return _call_both(function.__name__, function, arguments, options)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __len__(self):
        return len(self._stand_in)


def _add_operators():
    def mirrored(name, function):
        return lambda *operands: _call_both(name, function, operands, {})

    def reflected(name, function):
        return lambda self, other: _call_both(name, function, (other, self), {})

    conversions = {f"__{kind.__name__}__": kind for kind in (bool, int, float, complex)}
    for name in vars(StandInArray):
        if function := conversions.get(name) or (name.startswith("__") and vars(operator).get(name)):
            if callable(function):
                setattr(PairedArray, name, mirrored(name, function))
        elif name.startswith("__r") and (function := vars(operator).get(f"__{name[3:]}")):
            setattr(PairedArray, name, reflected(name, function))


_add_operators()


def _two_faced(name, stand_in, real):
    """The product's imports get pairs, while the real libraries, which import one another lazily, get themselves."""
    pair, itself = Pair(stand_in, real, name), stand_in if real is _ABSENT else real

    class TwoFaced(ModuleType):
        def __getattribute__(self, key):
            return getattr(itself if _inside.real_library or key.startswith("__") else pair, key)

        def __setattr__(self, key, value):
            setattr(itself, key, value)

    return TwoFaced(name)


@contextmanager
def gpu_mirrored():
    """Within it, ``get_backend("gpu")`` runs on the stand-ins and on the real CuPy and cuCIM at once."""
    from tests.gpu_host import libraries

    names = list(libraries.modules())
    real = {name: import_module(name) for name in names if name.split(".")[0] in MIRRORED_PACKAGES}
    with gpu_on_host():
        for name in names:
            if name.split(".")[0] in (*MIRRORED_PACKAGES, "cuml"):
                sys.modules[name] = _two_faced(name, sys.modules[name], real.get(name, _ABSENT))
        yield
