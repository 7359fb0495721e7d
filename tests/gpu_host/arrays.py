"""A stand-in for CuPy's arrays and functions that computes with NumPy and refuses what CuPy refuses.

Names and signatures come from the real CuPy, which imports without a driver. It is stricter in three ways: an index
out of range is an error, fresh memory is poisoned, and so is whatever would vary from run to run on a device.
"""

import inspect
from enum import Enum
from functools import cache
from types import SimpleNamespace

import cupy as real
import numpy as np

from tests.gpu_host.costs import JOINING, charge, charge_elementwise, charge_function, charge_indexing
from tests.gpu_host.costs import counts as counts

_under_way = []
_CREATING = {"zeros", "ones", "full", "empty", "arange", "eye", "linspace"}


def _unwrapped(value, name):
    if isinstance(value, ndarray):
        return value.host
    if isinstance(value, np.ndarray):
        raise TypeError(f"{name}: CuPy does not take a host array")
    if isinstance(value, list | tuple):
        return type(value)(_unwrapped(item, name) for item in value)
    return value


def _wrapped(value):
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_wrapped(item) for item in value)
    return value


def _poisoned(array):
    array[...] = {"f": np.nan, "c": complex(np.nan, np.nan), "b": True, "u": 0xAB}.get(array.dtype.kind, -123456789)
    return array


@cache
def _signature(function):
    """Compiled methods give their parameters only in the first line of their text."""
    try:
        return inspect.signature(function)
    except ValueError:
        listed = function.__doc__.split("(", 1)[1].split("\n")[0].rsplit(")", 1)[0]
        names = [part.split("=")[0].split()[-1] for part in listed.split(",") if part.strip()]
        kind = inspect.Parameter
        starred = any(name.startswith("*") for name in names)
        parameters = [kind("values", kind.VAR_POSITIONAL)] * starred + [
            kind(name, kind.KEYWORD_ONLY if starred else kind.POSITIONAL_OR_KEYWORD, default=None)
            for name in names
            if not name.startswith("*")
        ]
        return inspect.Signature(parameters)


def _call(name, original, twin, args, kwargs):
    _signature(original).bind(*args, **kwargs)
    operands = args[0] if name in JOINING else args[: {"searchsorted": 2, "take_along_axis": 2}.get(name, 1)]
    if name not in _CREATING and not all(isinstance(operand, ndarray) for operand in operands):
        raise TypeError(f"{name}: CuPy needs its own arrays")
    args, kwargs = _unwrapped(args, name), {key: _unwrapped(value, name) for key, value in kwargs.items()}
    along_axis = kwargs.get("axis", args[1] if len(args) > 1 else None) is not None
    if name == "cumsum" and args[0].dtype.kind in "fc" and (args[0].ndim == 1 or not along_axis):
        raise TypeError("a flat cumsum of floats varies from run to run")
    if name == "bincount" and kwargs.get("weights", args[1] if len(args) > 1 else None) is not None:
        raise TypeError("a weighted bincount varies from run to run")
    result = twin(*args, **kwargs)
    charge_function(name, [args, [*kwargs.values()]], result)
    return _wrapped(_poisoned(result) if name in ("empty", "empty_like") else result)


@cache
def _has_loop(name, dtypes):
    loops = (types.split("->")[0] for types in getattr(real, name).types)
    return any(all(np.can_cast(dtype, code) for dtype, code in zip(dtypes, loop, strict=True)) for loop in loops)


def _elementwise(name, *args, **kwargs):
    if any(isinstance(value, list | tuple | Enum) for value in args) or set(kwargs) - {"out", "dtype", "casting"}:
        raise TypeError(f"{name}: CuPy takes arrays and plain numbers, and no `where`")
    twin = getattr(np, name)
    args, kwargs = _unwrapped(args, name), {key: _unwrapped(value, name) for key, value in kwargs.items()}
    dtypes = tuple(getattr(value, "dtype", np.dtype(bool)) for value in args[: twin.nin])
    if isinstance(getattr(real, name), real.ufunc) and not _has_loop(name, dtypes):
        raise TypeError(f"{name}: CuPy has no loop for {dtypes}")
    if name == "power" and dtypes[0].kind == "c":
        raise TypeError("CuPy raises a complex number to a power through its logarithm, which moves it off an axis")
    with np.errstate(all="ignore"):
        result = twin(*args, **kwargs)
    charge_elementwise(name, args, result)
    return _wrapped(result)


def attribute(name, original_module=real, twin_module=np):
    """``cupy.NAME``; an ``AttributeError`` if CuPy lacks it."""
    original, twin = getattr(original_module, name), getattr(twin_module, name)
    if isinstance(twin, np.ufunc):
        return lambda *args, **kwargs: _elementwise(name, *args, **kwargs)
    if isinstance(twin, type) or not callable(twin):
        return original
    return lambda *args, **kwargs: _call(name, original, twin, args, kwargs)


def asarray(value, dtype=None, order=None):
    if isinstance(value, ndarray):
        return ndarray(np.asarray(value.host, dtype, order))
    copy = np.array(getattr(value, "device_pixels", value), dtype, order=order or "K")
    if copy.dtype.kind not in "biufc":
        raise TypeError(f"CuPy has no arrays of {copy.dtype}")
    charge("upload", uploads=1, uploaded=copy.nbytes)
    return ndarray(copy)


def asnumpy(value):
    return value.get() if isinstance(value, ndarray) else np.asarray(value)


def _index(key):
    """Indices may be host arrays."""
    parts = tuple(part.host if isinstance(part, ndarray) else part for part in (key if type(key) is tuple else (key,)))
    fancy = sum(isinstance(part, np.ndarray | list) for part in parts)
    return parts, fancy


class ndarray:
    __array_priority__ = 100
    __hash__ = None

    def __init__(self, host):
        self.host = host

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *args, **kwargs):
        return _elementwise(ufunc.__name__, *args, **kwargs) if method == "__call__" else NotImplemented

    def __array_function__(self, function, types, args, kwargs):
        return attribute(function.__name__)(*args, **kwargs)

    def __getattr__(self, name):
        if name.startswith("_") or name == "host":
            raise AttributeError(name)
        original, twin = getattr(real.ndarray, name), getattr(np.ndarray, name)
        if not callable(twin):
            value = getattr(self.host, name)
            return _wrapped(value) if isinstance(value, np.ndarray) else value
        return lambda *args, **kwargs: _call(name, original, twin, (self, *args), kwargs)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.host.ctypes.data)

    def get(self, out=None, blocking=True):
        """What is not waited for stays poisoned until a later copy is."""
        charge("download", syncs=int(blocking), downloaded=self.host.nbytes)
        if out is None:
            out = np.empty_like(self.host, order="C")
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        _under_way.append((_poisoned(out), self.host.copy()))
        while blocking and _under_way:
            np.copyto(*_under_way.pop())
        return out

    def __len__(self):
        return len(self.host)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key):
        key, fancy = _index(key)
        if fancy:
            charge_indexing(key, self.host[key])
        return _wrapped(self.host[key])

    def __setitem__(self, key, value):
        (key, fancy), value = _index(key), _unwrapped(value, "assignment")
        self.host[key] = value
        charge_indexing(key, self.host[key])
        if fancy and not (self.host[key] == np.asarray(value, self.dtype)).all():
            raise TypeError("different values went to one place, and which of them stays varies from run to run")


def _add_operators():
    def to_python(kind):
        return lambda self: kind(self.get().item())

    binary = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "true_divide", "floordiv": "floor_divide"}
    binary |= {"mod": "remainder", "pow": "power", "matmul": "matmul", "lshift": "left_shift", "rshift": "right_shift"}
    binary |= {"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor"}
    plain = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal", "eq": "equal", "ne": "not_equal"}
    plain |= {"neg": "negative", "abs": "absolute", "invert": "invert"}
    methods = {kind.__name__: to_python(kind) for kind in (bool, int, float, complex)}
    for short, name in (binary | plain).items():
        methods[short] = lambda *operands, name=name: _elementwise(name, *operands)
    for short, name in binary.items():
        methods[f"r{short}"] = lambda self, other, name=name: _elementwise(name, other, self)
        methods[f"i{short}"] = lambda self, other, name=name: _elementwise(name, self, other, out=self)
    for short, method in methods.items():
        if hasattr(real.ndarray, f"__{short}__"):
            setattr(ndarray, f"__{short}__", method)


_add_operators()
