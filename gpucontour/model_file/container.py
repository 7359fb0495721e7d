"""The file itself: safetensors arrays, JSON metadata with the format's number, and a checksum over both."""

import hashlib
import json
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from gpucontour.data.fingerprints import PERCEPTUAL_BYTES
from gpucontour.data.outputs import replacing
from gpucontour.errors import ModelFileError
from gpucontour.model_file.checks import NEWER, require, typed

FORMAT = 2
MAX_BYTES = 2 << 30
# One entry, because safetensors writes several in an order that changes from run to run.
METADATA_KEY = "gpucontour"


def write_file(path: Path, metadata: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps({"format": FORMAT} | metadata, separators=(",", ":"), allow_nan=False)
    content = save(contiguous | {"checksum": checksum(text, contiguous)}, {METADATA_KEY: text})
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def read_file(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    status = path.stat()
    require(stat.S_ISREG(status.st_mode), "it is not an ordinary file")
    require(status.st_size <= MAX_BYTES, f"it is larger than {MAX_BYTES >> 30} GiB")
    path.open("rb").close()  # safetensors calls a file that it may not read "not found".
    with safe_open(path, framework="np") as file:
        text = (file.metadata() or {})[METADATA_KEY]
        metadata = json.loads(text)
        # Before all else, since a later format may change all else.
        if (version := typed(metadata["format"], int)) > FORMAT:
            raise ModelFileError(f"has format {version}, so it {NEWER}")
        require(version > 0, f"there is no format {version}")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - it is no dict
    require(np.array_equal(arrays.pop("checksum"), checksum(text, arrays)), "its checksum is wrong")
    if version == 1:
        _convert_format_1(metadata, arrays)
    return metadata, arrays


def checksum(text: str, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """(32,) uint8: the SHA-256 of the metadata, then of each array's name, type, shape and bytes, in order of name."""
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {','.join(map(str, array.shape))}\n".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _convert_format_1(metadata: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Its nodes measured the distance from their mean alone, and neither doubted nor counted plants."""
    metadata["evened"] = False
    arrays["exact_fingerprints"] = np.zeros(0, np.uint64)
    arrays["perceptual_fingerprints"] = np.zeros((0, PERCEPTUAL_BYTES), np.int8)
    for at, entry in enumerate(metadata["nodes"]):
        arrays[f"nodes.{at}.prototypes"] = np.zeros_like(arrays[f"nodes.{at}.mean"])[None]
        entry["choices"] |= {"with_plant": None, "doubt": 0.0}
