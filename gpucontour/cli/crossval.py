"""``gpucontour crossval``."""

from typing import Annotated

from typer import Option

from gpucontour.cli import options
from gpucontour.cli.accuracies import present
from gpucontour.cli.answers import AnswersFile, check_outputs
from gpucontour.cli.console import say_notes
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.network import Ask, Network, Weights


def crossval(
    data: options.Data,
    folds: Annotated[int, Option(min=2, metavar="K", help="A plant's pictures stay in one fold.")] = 5,
    preset: options.Preset = "default",
    assignments: options.Set = None,
    plant_from: options.PlantFrom = None,
    truth: options.Truth = None,
    as_json: options.Json = False,
    report: options.Report = None,
    answers: AnswersFile = None,
    background: options.Background = None,
    organ: options.Organ = None,
    use_metadata: options.UseMetadata = False,
    network: Network = None,
    weights: Weights = None,
    ask: Ask = None,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
    decoder: options.Decoder = options.DecoderName.host,
) -> None:
    """Measure accuracy without a test set.

    Everything is trained anew for each fold.
    """
    from gpucontour.classify.routes import Routes
    from gpucontour.data.sources import read_dataset
    from gpucontour.encode.network import network_from
    from gpucontour.evaluation.crossval import cross_validate

    settings = options.settings_from(preset, assignments)
    dataset = read_dataset(data, plant_from=plant_from, truth=truth)
    check_outputs(report, answers, dataset, *data, truth, weights)
    say_notes(dataset.notes)
    routes = Routes(background, organ, use_metadata)
    execution = options.execution_from(backend, jobs, max_pixels, decoder)
    result = cross_validate(
        dataset.samples,
        settings,
        execution,
        folds=folds,
        routes=routes,
        year=dataset.year,
        network=network_from(network, weights),
        ask=ask,
    )
    unreadable = report_unreadable(result.unreadable.values())
    present(None, result.evaluation, as_json, report, answers)
    exit_if_unreadable(unreadable)
