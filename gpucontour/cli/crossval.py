"""``gpucontour crossval``."""

from typing import Annotated

from typer import Option

from gpucontour.cli import groups, options
from gpucontour.cli.accuracies import present
from gpucontour.cli.console import say_notes
from gpucontour.cli.destinations import check_results
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable


def crossval(
    data: options.Data,
    folds: Annotated[int, Option(min=2, metavar="K", help="A plant's pictures stay in one fold.")] = 5,
    preset: options.Preset = "default",
    assignments: options.Set = None,
    plant_from: options.PlantFrom = None,
    truth: options.Truth = None,
    *,
    results: groups.Results,
    route: groups.Route,
    opinion: groups.NewNetwork,
    run: groups.OneMachine,
) -> None:
    """Measure accuracy without a test set.

    Everything is trained anew for each fold.
    """
    from gpucontour.data.sources import read_dataset
    from gpucontour.encode.network import network_from
    from gpucontour.evaluation.crossval import cross_validate

    settings = options.settings_from(preset, assignments)
    dataset = read_dataset(data, plant_from=plant_from, truth=truth)
    check_results(results, dataset, *data, truth, opinion.weights)
    say_notes(dataset.notes)
    result = cross_validate(
        dataset.samples,
        settings,
        run.execution(),
        folds=folds,
        routes=route.routes(),
        year=dataset.year,
        network=network_from(opinion.network, opinion.weights),
        ask=opinion.ask,
    )
    unreadable = report_unreadable(result.unreadable.values())
    present(None, result.evaluation, results)
    exit_if_unreadable(unreadable)
