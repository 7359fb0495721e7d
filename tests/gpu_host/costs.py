"""What each operation of the stand-in would cost on a device: launches, and the bytes that it must read and write."""

import math
from collections import Counter

import numpy as np

# "launches" of kernels, "syncs" that wait for the device, "uploads" to it, and "bytes" read and written on it.
counts = Counter()
# Each is called with an operation's name and its own counts.
listeners = []

# Functions for which CuPy or CUDA's libraries launch several kernels.
_LAUNCHES = {"sort": 6, "argsort": 6, "solve": 6, "cumsum": 3, "norm": 3, "roll": 2, "take_along_axis": 4}
_LAUNCHES |= {"flatnonzero": 5, "nonzero": 5, "bincount": 4, "tile": 2, "empty": 0, "empty_like": 0}
JOINING = {"stack", "concatenate", "column_stack", "hstack", "vstack"}
_SYNCING = {"nonzero", "flatnonzero", "argwhere", "unique", "repeat", "bincount", "item", "tolist", "get", "asnumpy"}


def charge(name, **cost):
    counts.update(cost)
    for listener in listeners:
        listener(name, cost)


def arrays_in(value):
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    return [np.asarray(value)] if isinstance(value, np.ndarray | np.generic) else []


def stored_bytes(*arrays):
    """What is repeated by broadcasting counts once."""
    return sum(own.itemsize * math.prod(np.where(own.strides, own.shape, 1).tolist()) for own in arrays)


def charge_function(name, arguments, result):
    given, made = arrays_in(arguments), arrays_in(result)
    if given and made and name != "clip" and all(np.may_share_memory(own, given[0]) for own in made):
        return  # a view
    launches, moved = len(given) if name in JOINING else _LAUNCHES.get(name, 1), stored_bytes(*given, *made)
    if name in ("take", "searchsorted"):
        moved = stored_bytes(given[1]) + made[0].nbytes * (2 if name == "take" else 20)
    passes = {"cumsum": 2, "sort": 4, "argsort": 4}.get(name, min(launches, 1))
    charge(name, launches=launches, syncs=int(name in _SYNCING), bytes=passes * moved)


def charge_elementwise(name, arguments, result):
    given, made = arrays_in(arguments), np.asarray(result)
    copied = []
    if name == "matmul" and made.ndim > 2:
        # For cuBLAS, CuPy copies the operands of a stack of products unless they are contiguous.
        copied = [
            math.prod(made.shape[:-2] + own.shape[-2:]) * own.itemsize for own in given if not own.flags.c_contiguous
        ]
    charge(name, launches=1 + len(copied), bytes=stored_bytes(*given, made) + 2 * sum(copied))


def charge_indexing(key, chosen):
    """Reading or writing the values ``chosen`` by a ``key``. A mask has to be counted on the host."""
    indices = [np.asarray(part) for part in key if isinstance(part, np.ndarray | list)]
    masks = sum(part.dtype == bool for part in indices)
    moved = 2 * np.asarray(chosen).nbytes + stored_bytes(*indices)
    charge("indexing", launches=max(2 * len(indices) - 1, 1) + 4 * masks, syncs=masks, bytes=moved)


def charge_kernel(name, arguments):
    """Each array is read or written once, unless the kernel touches only a part of it."""
    sizes = {key: value.nbytes for key, value in arguments.items() if isinstance(value, np.ndarray)}
    charge(name, launches=1, bytes=int(sum((sizes | _parts_touched(name, arguments)).values())))


def _parts_touched(name, arguments):
    """Bytes, by argument."""
    if name in ("resize_rows", "resize_columns"):
        _, height, width = arguments["tiles"][:: arguments["levels"]].T
        source, (_, _, down, across) = arguments["sources"], arguments["boxes"].T
        rows, columns = np.minimum(down * height, source[:, 1]), np.minimum(across * width, source[:, 2])
        touched = {"blended": 12 * height @ columns}
        return touched | ({"sources": 3 * rows @ columns} if name == "resize_rows" else {"planes": 16 * height @ width})
    if name == "halve":
        return {"planes": 16 * arguments["pixels"]}
    if name in ("sample", "sample_moments"):
        samples = len(arguments["offsets"].ravel()) * arguments["origin"].size
        samples *= len(arguments["chosen"]) if name == "sample_moments" else 1
        # Four corners lie in two sectors of 32 bytes, and a picture's samples on one of its levels.
        pixels = int(arguments["tiles"][np.unique(arguments["owner"]), 1:].prod(axis=1).sum())
        return {"planes": min(64 * samples, 4 * pixels * len(np.unique(arguments["chosen"])))}
    if name in ("split", "add_up"):
        return {"values": len(arguments["rows"]) * arguments["values"][0].nbytes}
    if name == "probe_views":
        return {"planes": 32 * 5 * arguments["found"][0].size}
    if name == "span_rows":
        return {"planes": 32 * 6 * arguments["views"] * arguments["side"]}
    if name in ("mark_ridges", "sum_regions", "raise_regions"):
        # Sums lie only at the tops of runs, of which there are seldom more than a few in a column.
        return {"sums": 32 * 8 * arguments["views"] * arguments["side"]}
    return {}
