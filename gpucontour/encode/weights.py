"""A network's name and weights: from timm's registry and its hub, or from a file. Only safetensors are ever read."""

import logging
import re
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from textwrap import shorten
from typing import Any

from gpucontour.errors import NetworkError, SettingsError

SHORT_NAMES = {"dinov2": "vit_small_patch14_dinov2.lvd142m"}
# timm reads a name with a colon or a slash as an address or a path.
PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
HUB_SECONDS = 10


def import_timm() -> Any:
    try:
        return import_module("timm")
    # A torchvision that was built for another torch raises RuntimeError.
    except (ImportError, OSError, RuntimeError) as error:
        raise NetworkError(
            f"a network needs timm and torch ({first_line(error)}); run pip install '.[network]' in gpucontour's "
            "folder, or use contours alone: predict with --ask never, or train without --network"
        ) from error


def registered_name(name: str) -> str:
    """The full name, with its tag, of a pretrained network in timm's registry."""
    name = SHORT_NAMES.get(name, name) if isinstance(name, str) else name
    if not (isinstance(name, str) and PLAIN_NAME.fullmatch(name)):
        raise SettingsError(
            f"a network is dinov2 or a name in timm's registry, not {name!r}; a file of weights goes to --weights"
        )
    timm = import_timm()
    known = timm.list_pretrained()
    if "." not in name and timm.is_model_pretrained(name) and (tag := timm.get_pretrained_cfg(name).tag):
        name = f"{name}.{tag}"
    if name not in known:
        hint = "".join(f"; did you mean {near!r}?" for near in get_close_matches(name, [*SHORT_NAMES, *known], 1))
        raise SettingsError(f"timm {timm.__version__} has no pretrained network {name!r}{hint}")
    return name


def hub_file(name: str) -> tuple[str, str]:
    """The repository and the file that timm's registry gives for a registered name."""
    entry = import_timm().get_pretrained_cfg(name)
    if not entry.hf_hub_id:
        raise NetworkError(f"{name} has no weights on the hub; name a safetensors file of them with --weights")
    file = entry.hf_hub_filename or ""
    return entry.hf_hub_id, file if file.endswith(".safetensors") else "model.safetensors"


def hub_weights(name: str) -> Path:
    """The weights in the hub's cache on this machine. Only if they are not there is the hub asked."""
    import huggingface_hub as hub

    repository, file = hub_file(name)
    if isinstance(cached := hub.try_to_load_from_cache(repository, file), str):
        return Path(cached)
    licence = import_timm().get_pretrained_cfg(name).license or "not stated"
    try:
        size = hub.get_hf_file_metadata(hub.hf_hub_url(repository, file), timeout=HUB_SECONDS).size or 0
        # A warning, so that a program that has set up no logging shows it too.
        logging.getLogger("gpucontour").warning(
            f"Downloading {file} of {repository} from the Hugging Face hub, once: {size / 1e6:.0f} MB, "
            f"licence {licence}."
        )
        return Path(hub.hf_hub_download(repository, file))
    except Exception as error:  # Each release of the hub's client has the errors of another HTTP library.
        raise NetworkError(
            f"cannot download the weights of {name} ({first_line(error)}); connect to the Hugging Face hub, or copy "
            f"{file} from its repository {repository} and name that with --weights"
        ) from error


def first_line(error: BaseException) -> str:
    return shorten(str(error).strip().partition("\n")[0], 160, placeholder="...") or type(error).__name__
