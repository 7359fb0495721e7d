"""``gpucontour evaluate``."""

from gpucontour.cli import options
from gpucontour.cli.accuracies import present
from gpucontour.cli.answers import AnswersFile, check_outputs
from gpucontour.cli.console import say_notes
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.network import Ask, Weights


def evaluate(
    model_file: options.ModelFile,
    data: options.Data,
    truth: options.Truth = None,
    as_json: options.Json = False,
    report: options.Report = None,
    answers: AnswersFile = None,
    plant_from: options.PlantFrom = None,
    background: options.Background = None,
    organ: options.Organ = None,
    use_metadata: options.UseMetadata = False,
    weights: Weights = None,
    ask: Ask = None,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
    decoder: options.Decoder = options.DecoderName.host,
) -> None:
    """Measure a model's accuracy on labelled pictures."""
    from gpucontour import prediction
    from gpucontour.classify.routes import Routes
    from gpucontour.data.sources import read_dataset
    from gpucontour.evaluation import scoring
    from gpucontour.model_file import load_model

    model = load_model(model_file).asking(ask, weights)
    dataset = read_dataset(data, plant_from=plant_from, truth=truth, min_classes=1)
    check_outputs(report, answers, dataset, model_file, *data, truth, weights)
    say_notes(dataset.notes)
    given = Routes(background, organ, use_metadata).given(model.tree, dataset.samples)
    execution = options.execution_from(backend, jobs, max_pixels, decoder)
    predictions = prediction.predict(
        model, [sample.path for sample in dataset.samples], execution, listed=True, fingerprints=True, **given
    )
    unreadable = report_unreadable(predictions.error)
    present(model, scoring.evaluate(model, dataset.samples, predictions, dataset.year), as_json, report, answers)
    exit_if_unreadable(unreadable)
