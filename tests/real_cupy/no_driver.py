"""A CUDA runtime that hands out addresses and runs nothing, so that all of CuPy's host code works without a driver.

CuPy's compiled modules take the runtime's functions from a table of C pointers as they are imported. So ``install``
must come before the first import of ``cupy``, in a process of its own.
"""

import ctypes
import itertools
import sys
import threading
from types import ModuleType

CUDA_VERSION, MEMORY_BYTES = 12090, 80 << 30
# No host address is as high.
FIRST_DEVICE_ADDRESS = 1 << 60
# One of the cudaDeviceAttr numbers, which CuPy does not export.
_COMPUTE_CAPABILITY_MAJOR = 75

_C_TYPES = {"int": ctypes.c_int, "unsigned int": ctypes.c_uint, "float": ctypes.c_float, "size_t": ctypes.c_size_t}
_C_TYPES |= {"intptr_t": ctypes.c_ssize_t, "PyObject *": ctypes.py_object}
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_kept_alive, _handles = [], itertools.count(1)
# Each allocation has a range of this many addresses to itself.
_device_addresses = itertools.count(FIRST_DEVICE_ADDRESS, 1 << 36)


class _Readback(threading.local):
    """No kernel runs, so a number that CuPy fetches from the device, such as a count, is ``number``."""

    number = 0
    happened = False


readback = _Readback()


def _copy(target, source, size, *_):
    if target < FIRST_DEVICE_ADDRESS:
        readback.happened = True
        number = readback.number if size in (4, 8) else 0
        ctypes.memmove(target, number.to_bytes(size, sys.byteorder), size)


def _pinned_memory(size, *_):
    _kept_alive.append(memory := ctypes.create_string_buffer(size))
    return ctypes.addressof(memory)


def _runtime_answers(runtime):
    def memory_type(address, *_):
        return runtime.memoryTypeDevice if address >= FIRST_DEVICE_ADDRESS else runtime.memoryTypeUnregistered

    attributes = {
        _COMPUTE_CAPABILITY_MAJOR: 9,
        runtime.cudaDevAttrMultiProcessorCount: 132,
        runtime.cudaDevAttrWarpSize: 32,
        runtime.cudaDevAttrMaxThreadsPerBlock: 1024,
        runtime.cudaDevAttrMaxSharedMemoryPerBlock: 48 << 10,
    }
    return {
        "driverGetVersion": lambda *_: CUDA_VERSION,
        "runtimeGetVersion": lambda *_: CUDA_VERSION,
        "_getCUDAMajorVersion": lambda *_: CUDA_VERSION // 1000,
        "getDeviceCount": lambda *_: 1,
        "getDeviceProperties": lambda *_: {"name": b"no device", "warpSize": 32},
        "deviceGetAttribute": lambda attribute, *_: attributes.get(attribute, 0),
        "memGetInfo": lambda *_: (MEMORY_BYTES, MEMORY_BYTES),
        "malloc": lambda *_: next(_device_addresses),
        "hostAlloc": _pinned_memory,
        "memcpy": _copy,
        "memcpyAsync": _copy,
        "eventQuery": lambda *_: 0,
        "streamQuery": lambda *_: 0,
        "pointerGetMemoryType": memory_type,
        "pointerGetAttributes": lambda address, *_: runtime.PointerAttributes(
            0, address, address, memory_type(address)
        ),
    }


def _c_type(declaration):
    declaration = declaration.removesuffix("__pyx_skip_dispatch").strip()
    return _C_TYPES.get(declaration, ctypes.py_object if "__pyx_obj" in declaration else ctypes.c_void_p)


def _success(result):
    """A function that only succeeds: it gives a new handle, zero or nothing."""
    if result == "intptr_t":
        return lambda *_, **__: next(_handles)
    return lambda *_, **__: None if result == "PyObject *" else 0


def _replace_functions(module, answers):
    for name, capsule in module.__pyx_capi__.items():
        signature = _capsule_name(capsule)
        result, _, listed = (part.strip() for part in signature.decode().removesuffix(")").partition("("))
        if name in ("check_status", "get_build_version") or not listed or not (name in answers or result in _C_TYPES):
            continue
        function = answers.get(name) or _success(result)
        parameters = [_c_type(parameter) for parameter in listed.split(",") if parameter != "void"]
        pointer = ctypes.PYFUNCTYPE(_c_type(result), *parameters)(function)
        _kept_alive.extend((pointer, signature))
        module.__pyx_capi__[name] = _new_capsule(ctypes.cast(pointer, ctypes.c_void_p), signature, None)
        setattr(module, name, function)


class _IdleLibrary(ModuleType):
    """cuBLAS, cuSOLVER or cuSPARSE. CuPy's own checks of types and shapes come before its calls to them."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if name[0].isupper():
            return 0
        if name.endswith("getrsBatched"):  # It reports through a pointer to the host, its last argument but one.
            return lambda *arguments: ctypes.memset(arguments[-2], 0, 4)
        if name.startswith("x") and name.endswith("bufferSize"):
            return lambda *_: (1, 1)
        return lambda *_, **__: CUDA_VERSION if "version" in name.lower() else 1


def install():
    """Returns the real ``cupy``."""
    assert "cupy" not in sys.modules
    from cupy_backends.cuda import libs
    from cupy_backends.cuda.api import driver, runtime

    _replace_functions(runtime, _runtime_answers(runtime))
    _replace_functions(driver, {"funcGetAttribute": lambda *_: 1024, "ctxGetCurrent": lambda *_: 1})
    for name in ("cublas", "cusolver", "cusparse"):
        library = _IdleLibrary(f"{libs.__name__}.{name}")
        sys.modules[library.__name__] = library
        setattr(libs, name, library)
    # These two are linked against CUDA's libraries directly.
    sys.modules["cupyx.cusolver"] = solver = _IdleLibrary("cupyx.cusolver")
    import cupy
    import cupyx
    from cupy.cuda import thrust

    cupyx.cusolver = solver
    thrust.sort = thrust.argsort = thrust.lexsort = lambda *_: None
    return cupy
