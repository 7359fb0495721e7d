"""``gpucontour evaluate``."""

from gpucontour.cli import groups, options
from gpucontour.cli.accuracies import present
from gpucontour.cli.console import say_notes
from gpucontour.cli.destinations import check_results
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable


def evaluate(
    model_file: options.ModelFile,
    data: options.Data,
    truth: options.Truth = None,
    *,
    results: groups.Results,
    plant_from: options.PlantFrom = None,
    route: groups.Route,
    asking: groups.Asking,
    run: groups.OneMachine,
) -> None:
    """Measure a model's accuracy on labelled pictures."""
    from gpucontour import prediction
    from gpucontour.data.sources import read_dataset
    from gpucontour.evaluation import scoring

    model = asking.load(model_file)
    dataset = read_dataset(data, plant_from=plant_from, truth=truth, min_classes=1)
    check_results(results, dataset, model_file, *data, truth, asking.weights)
    say_notes(dataset.notes)
    given = route.routes().given(model.tree, dataset.samples)
    execution = run.execution()
    predictions = prediction.predict(
        model, [sample.path for sample in dataset.samples], execution, listed=True, fingerprints=True, **given
    )
    unreadable = report_unreadable(predictions.error)
    present(model, scoring.evaluate(model, dataset.samples, predictions, dataset.year), results)
    exit_if_unreadable(unreadable)
