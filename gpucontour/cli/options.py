"""The arguments and options that commands share. Choices are spelt out, so that ``--help`` needs no library."""

import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gpucontour.batches.threads import thread_environment
from gpucontour.errors import SettingsError

if TYPE_CHECKING:
    from gpucontour.settings import Settings


def _limit_threads(jobs: int | None) -> int | None:
    if jobs is not None and "numpy" not in sys.modules:
        os.environ.update(thread_environment(jobs))
    return jobs


class BackendName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    gpu = "gpu"


class DecoderName(StrEnum):
    host = "host"
    device = "device"


class BackgroundName(StrEnum):
    sheet = "sheet"
    natural = "natural"


class When(StrEnum):
    unsure = "unsure"
    always = "always"
    never = "never"


DATA_HELP = "A folder of class folders, a CSV manifest or an ImageCLEF folder."
PRESET_HELP = "default, fast, accurate or paper."

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file from train.")]
Data = Annotated[list[Path], Argument(metavar="DATA", help=DATA_HELP)]
Inputs = Annotated[list[Path], Argument(metavar="INPUT", help="Pictures, folders or CSV manifests.")]
Image = Annotated[Path, Argument(metavar="IMAGE", help="One picture.")]
Leaf = Annotated[
    int | None,
    Option(min=0, metavar="N", help="The leaf with this number in the outlines table. Default: the largest."),
]
FigureFile = Annotated[Path | None, Option("--output", metavar="FILE", help="Also write a figure: .png or .svg.")]

Backend = Annotated[BackendName | None, Option(help="Default: GPUCONTOUR_BACKEND, or else auto.")]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", callback=_limit_threads, help="Cores in all. Default: every usable one.")
]
MaxPixels = Annotated[int | None, Option(min=1, metavar="N", help="Refuse larger pictures. Default: 200 million.")]
Decoder = Annotated[DecoderName, Option(help="Where JPEG files are decoded; device needs the GPU backend.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]

Preset = Annotated[str, Option(metavar="NAME", help=PRESET_HELP)]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting; repeatable. 'gpucontour settings' lists them."),
]
PlantFrom = Annotated[
    str | None, Option(metavar="folder|REGEX", help="Name each picture's plant by its folder, or by part of its name.")
]
Truth = Annotated[Path | None, Option(metavar="FOLDER", help="The full XML files of an ImageCLEF test folder.")]

Background = Annotated[
    BackgroundName | None,
    Option(
        help="Every picture's background; sheet also says that there is a ground to find. Default: from the pixels."
    ),
]
Organ = Annotated[str | None, Option(metavar="NAME", help="Every picture's organ. Default: from the pixels.")]
UseMetadata = Annotated[bool, Option("--use-metadata", help="Take background and organ from the XML or manifest.")]

Network = Annotated[
    str | None,
    Option(metavar="NAME", help="Add a network's second opinion: dinov2, or any name in timm's registry."),
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="The network's weights as a safetensors file, in place of the hub's.")
]
Ask = Annotated[
    When | None,
    Option(help="When the network is asked; never needs no torch. Default: unsure, or what train was given."),
]

Json = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report to open in a browser.")]
AnswersFile = Annotated[
    Path | None,
    Option(metavar="FILE.csv", help="Also write each picture's answer, likeliest labelling mistakes first."),
]


def settings_from(preset: str, assignments: Sequence[str] | None) -> "Settings":
    """The preset, changed by each ``--set``."""
    from gpucontour.settings import settings_for

    changes = {}
    for text in assignments or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise SettingsError(f"--set takes NAME=VALUE, not {text!r}; 'gpucontour settings' lists the names")
        changes[name.strip().replace("-", "_")] = value.strip()
    return settings_for(preset, changes)


def assignment(name: str, value: object) -> str:
    """A setting as ``--set`` takes it."""
    return f"{name}={','.join(value) if isinstance(value, tuple) else str(value).lower()}"
