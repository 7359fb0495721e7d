"""torchvision's networks in half precision, with random weights, from the same pixels and files as ours."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from bench.gpu_check.measures import NOT_MEASURED, Row, SkippedError, Workload, seconds

SIDE = 224
# The first is the peer to be ahead of.
NETWORKS = ("mobilenet_v3_large", "mobilenet_v3_small", "resnet18")


def networks(work: Workload, device: str = "cuda") -> Iterator[Row]:
    """Any other ``device`` tries the code and shows no figure."""
    if find_spec("torchvision") is None:
        raise SkippedError("torchvision is not installed")
    import torch
    from torchvision import io, models

    on_gpu, paths = device == "cuda", work.repeated(work.batch)
    if on_gpu and not torch.cuda.is_available():
        raise SkippedError("this build of torch has no CUDA")
    torch.backends.cudnn.benchmark = True
    batches, precision = max(work.timed_pictures // work.batch // 4, 1), torch.float16 if on_gpu else torch.float32
    host = torch.from_numpy(np.stack(work.pixels(work.batch))).permute(0, 3, 1, 2)
    host, resident = host.pin_memory() if on_gpu else host, host.to(device)

    def from_files() -> torch.Tensor:
        files = [io.read_file(str(path)) for path in paths]
        return torch.stack(io.decode_jpeg(files, mode=io.ImageReadMode.RGB, device=device))

    inputs = {
        "device pixels": lambda: resident,
        "host pixels": lambda: host.to(device, non_blocking=True),
        "files, device decoder": from_files,
    }

    @torch.inference_mode()
    def label(network: torch.nn.Module, source: str) -> list[int]:
        labels = []
        for _ in range(batches):
            pixels = torch.nn.functional.interpolate(inputs[source]().to(precision), SIDE, mode="bilinear")
            labels.append(network((pixels / 255).contiguous(memory_format=torch.channels_last)).argmax(1))
        return torch.cat(labels).tolist()

    for name in NETWORKS:
        network = models.get_model(name, weights=None).eval().to(device, precision, memory_format=torch.channels_last)
        for source in inputs:
            taken = seconds(partial(label, network, source), torch.get_device_module(device).synchronize, work.repeats)
            rate = f"{batches * work.batch / taken:,.0f}" if on_gpu else NOT_MEASURED
            yield Row({"Network": name, "From": source, "GPU pictures/s": rate}, headline=name == NETWORKS[0])
