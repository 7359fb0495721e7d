"""A frozen, pretrained network from timm, as a source of features. torch is imported only when one is to run."""

import hashlib
import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.data.process_wide import SharedContext
from gpucontour.encode.crops import make_crops
from gpucontour.encode.weights import first_line, hub_file, hub_weights, import_timm, registered_name
from gpucontour.errors import NetworkError, SettingsError
from gpucontour.specimens.canvas import Specimen
from gpucontour.specimens.finder import Survey

# Pixels along a crop's side, unless the network takes no other size than its own.
SIDE = 224


@dataclass(frozen=True)
class Network:
    """What a model needs to know of a network. It is small, and each process loads the weights for itself."""

    name: str  # in timm's registry
    checksum: str  # the SHA-256 of the file of weights
    side: int  # of its crops
    width: int  # of its features
    weights: Path | None = None  # the user's own file in place of the hub's; a model file never holds it

    @classmethod
    def open(cls, name: str, weights: str | os.PathLike | None = None) -> Self:
        """The network of that name, for training. Without ``weights``, they are downloaded if need be."""
        name, file = registered_name(name), None if weights is None else Path(weights).absolute()
        with _loading:
            loaded = _load(name, *_identity(file or hub_weights(name)))
        return cls(name, loaded.checksum, loaded.side, loaded.width, file)

    def check(self) -> None:
        """Raise ``NetworkError`` now if it cannot run. Forked workers then share the loaded weights."""
        self._loaded()

    def describe(self, survey: Survey, specimens: Sequence[Specimen], *, crop: bool) -> np.ndarray:
        """(specimens, width) float32 features."""
        runs = make_crops(survey, specimens, self.side, crop=crop)
        return np.concatenate([self.features(survey.backend, crops) for crops in runs])

    def features(self, backend: Backend, crops: DeviceArray) -> np.ndarray:
        """The pooled features of (crops, 3, side, side) uint8 RGB, each with a mean square of 1."""
        loaded = self._loaded()
        import torch

        with _one_thread():
            if backend.name == "gpu" and _torch_sees_the_gpu():
                parts = [torch.from_dlpack(crops)]
            else:
                # One at a time is about as fast on a core, and no result then depends on the others in its batch.
                parts = [*torch.tensor(backend.to_host(crops)).split(1)]
            try:
                features = np.concatenate([loaded.run(part) for part in parts])
            except torch.OutOfMemoryError as error:
                raise MemoryError(first_line(error)) from None
        if not np.isfinite(features).all():
            raise NetworkError(f"the weights of {self.name} give no finite features; name sound ones with --weights")
        return features / np.sqrt(np.square(features).mean(axis=1, keepdims=True) + 1e-12)

    def _loaded(self) -> "_Loaded":
        with _loading:
            name = _stored_name(self.name)
            file, stamp = _identity(self.weights or hub_weights(name))
            if _checksum(file, stamp) != self.checksum:
                raise NetworkError(
                    f"{file} is not the file of weights that the model was trained with (SHA-256 {self.checksum[:12]}"
                    f"...); name that with --weights, use --ask never, or train again{self._if_damaged(name)}"
                )
            loaded = _load(name, file, stamp)
        if (loaded.side, loaded.width) != (self.side, self.width):
            raise NetworkError(f"this timm's {name} is not built as the model's was; use --ask never, or train again")
        return loaded

    def _if_damaged(self, name: str) -> str:
        return "" if self.weights else f"; if it is damaged, `hf download --force-download {' '.join(hub_file(name))}`"


def network_from(name: str | None, weights: str | os.PathLike | None) -> Network | None:
    """For the options of training."""
    if name is None and weights is not None:
        raise SettingsError("--weights needs --network, to say which network they belong to")
    return None if name is None else Network.open(name, weights)


@cache
def _stored_name(name: str) -> str:
    """A model's name for its network is taken only if it is an entry of the registry, to the letter."""
    timm = import_timm()
    if name not in timm.list_pretrained():
        raise NetworkError(f"timm {timm.__version__} has no network {name!r}; upgrade timm, or use --ask never")
    return name


@cache
def _torch_sees_the_gpu() -> bool:
    import torch

    if not (sees := torch.cuda.is_available()):
        logging.getLogger("gpucontour").warning(
            "This torch cannot use the GPU, so the network runs on one core; install a build of torch for CUDA."
        )
    return sees


def _identity(file: Path) -> tuple[Path, tuple[int, ...]]:
    """The file, and what changes with its content."""
    if not file.is_file():
        raise NetworkError(f"there is no file of weights at {file}; mend --weights, or leave it out to use the hub's")
    status = file.stat()
    return file, (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@lru_cache(maxsize=8)
def _checksum(file: Path, stamp: tuple[int, ...]) -> str:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise NetworkError(f"cannot read the weights {file} ({error.strerror}); name others with --weights") from error


@contextmanager
def _threads_restored() -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(before)


_loading, _restoring_threads = threading.RLock(), SharedContext(_threads_restored)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Each worker has one core. And a process in which torch has started its threads cannot be forked."""
    import torch

    with _restoring_threads:
        torch.set_num_threads(1)  # OpenMP keeps a number for each thread that calls it.
        yield


class _Loaded:
    """A network in this process, with a copy for each device that it has run on."""

    def __init__(self, module: Any, checksum: str, side: int) -> None:
        import torch

        self._module, self.checksum, self.side = module, checksum, side
        self._copies: dict[Any, tuple[Any, Any, Any]] = {}
        # A network that cannot take such a crop fails here, before any work.
        (self.width,) = self.run(torch.zeros(1, 3, side, side, dtype=torch.uint8))[0].shape

    def run(self, crops: Any) -> np.ndarray:
        import torch

        module, mean, deviation = self._on(crops.device)
        with torch.inference_mode(), torch.autocast(crops.device.type, torch.bfloat16, has_bfloat16(crops.device)):
            pooled = module.forward_head(module.forward_features((crops / 255 - mean) / deviation), pre_logits=True)
            return pooled.float().cpu().numpy()

    def _on(self, device: Any) -> tuple[Any, Any, Any]:
        import torch

        with _loading:
            if device not in self._copies:
                module = deepcopy(self._module).to(device)
                # Else autocast would convert these weights again for every crop.
                for layer in module.modules() if has_bfloat16(device) else ():
                    if type(layer) is torch.nn.Linear:
                        layer.to(torch.bfloat16)
                mean, deviation = (
                    torch.tensor(module.pretrained_cfg[name], device=device).view(-1, 1, 1) for name in ("mean", "std")
                )
                self._copies[device] = module, mean, deviation
            return self._copies[device]


@cache
def has_bfloat16(device: Any = "cpu") -> bool:
    """Whether the device multiplies in bfloat16 itself, which is over twice as fast as float32."""
    import torch

    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases cannot tell.
    return bool(capabilities.get("avx512_bf16"))


@lru_cache(maxsize=2)
def _load(name: str, file: Path, stamp: tuple[int, ...]) -> _Loaded:
    timm, checksum = import_timm(), _checksum(file, stamp)
    import torch
    from safetensors.torch import load_file

    entry = timm.get_pretrained_cfg(name)
    own_side = entry.input_size[-1]
    try:
        # Building a network draws random weights first, which must not move the host program's generator.
        with _one_thread(), torch.random.fork_rng(devices=[]):
            if not (tensors := load_file(file)):  # timm would take none as a request to download some.
                raise ValueError("it is empty")

            def build(**size: int) -> Any:
                """With its own classifier, since only then does timm insist that every weight is there."""
                given = {"state_dict": dict(tensors)}
                return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=given, **size).eval()

            if entry.fixed_input_size and own_side > SIDE:
                with suppress(TypeError, RuntimeError, AssertionError):  # Not all can resample their positions.
                    return _Loaded(build(img_size=SIDE), checksum, SIDE)
            return _Loaded(build(), checksum, own_side if entry.fixed_input_size else SIDE)
    except (SafetensorError, RuntimeError, ValueError, LookupError, AssertionError) as error:
        raise NetworkError(
            f"{file} holds no safetensors weights of {name} ({first_line(error)}); name timm's model.safetensors for "
            "that network with --weights"
        ) from error
