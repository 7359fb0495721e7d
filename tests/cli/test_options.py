"""The command line spells out its choices so that it starts quickly. They must be the library's."""

import re

import pytest

from gpucontour.backends.switch import CHOICES
from gpucontour.batches.records import DECODERS
from gpucontour.cli import groups, options
from gpucontour.cli.extract import Objects, TableName
from gpucontour.data.pictures import MAX_PIXELS
from gpucontour.data.samples import NATURAL, SHEET
from gpucontour.encode.opinion import ASKS
from gpucontour.extraction.request import OBJECTS
from gpucontour.extraction.tables import EMPTY
from gpucontour.settings import PRESETS


@pytest.mark.parametrize(
    ("offered", "known"),
    [
        (options.BackendName, CHOICES),
        (options.DecoderName, DECODERS),
        (options.BackgroundName, (SHEET, NATURAL)),
        (options.When, ASKS),
        (TableName, EMPTY),
        (Objects, OBJECTS),
    ],
)
def test_every_choice_is_offered(offered, known):
    assert set(offered) == set(known)


@pytest.mark.parametrize("command", ["train", "crossval", "show", "settings"])
def test_help_names_every_preset(command, run):
    listed = re.search(r"--preset NAME +([^.]+)\.", run(command, "--help").stdout)[1]
    assert re.split(r",\s+|\s+or\s+", listed) == list(PRESETS)


def test_help_gives_the_real_limit_on_pixels(run):
    assert f"Default: {MAX_PIXELS / 1e6:g} million." in " ".join(run("train", "--help").stdout.split())


def test_options_reach_the_execution_as_plain_values():
    given = groups.AnyMachines(options.BackendName.cpu, 3, 1000, options.DecoderName.device, "address").execution()
    assert (given.backend, given.jobs, given.max_pixels, given.scheduler) == ("cpu", 3, 1000, "address")
    assert type(given.backend) is type(given.decoder) is str and given.decoder == "device"
    assert groups.OnePicture().execution().max_pixels == MAX_PIXELS
