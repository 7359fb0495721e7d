"""``gpucontour train``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpucontour.cli import groups, options
from gpucontour.cli.accuracies import print_nodes
from gpucontour.cli.console import print_line, say, say_notes
from gpucontour.cli.destinations import check_output
from gpucontour.cli.failures import exit_if_unreadable, report_unreadable
from gpucontour.cli.network import advice, print_opinion

if TYPE_CHECKING:
    from gpucontour.data.samples import Sample
    from gpucontour.training import Training


def train(
    data: options.Data,
    model: Annotated[Path, Option(metavar="FILE", help="Where to write the model.")],
    preset: options.Preset = "default",
    assignments: options.Set = None,
    plant_from: options.PlantFrom = None,
    truth: options.Truth = None,
    *,
    opinion: groups.NewNetwork,
    run: groups.AnyMachines,
) -> None:
    """Learn the species in labelled pictures."""
    from gpucontour import training
    from gpucontour.batches.shards import resumable
    from gpucontour.data.sources import read_dataset
    from gpucontour.encode.network import network_from
    from gpucontour.model_file import save_model

    settings = options.settings_from(preset, assignments)
    dataset = read_dataset(data, plant_from=plant_from, truth=truth, jobs=run.jobs)
    check_output(model, dataset, *data, truth, opinion.weights)
    say_notes(dataset.notes)
    paths, labels = [sample.path for sample in dataset.samples], training.labels_of(dataset.samples)
    with resumable(model) as workspace:
        execution = run.execution(workspace)
        trained = training.train(
            paths,
            labels,
            settings,
            execution,
            preset,
            network=network_from(opinion.network, opinion.weights),
            ask=opinion.ask,
        )
        save_model(trained.model, model)

    unreadable = report_unreadable(trained.unreadable.values())
    for index in trained.without_contours:
        say(f"No contours, so left out: {paths[index]}")
    say_notes(_notes(trained, dataset.samples))
    species, pictures = len(trained.model.classes), trained.model.counts.sum()
    print_line(f"Wrote {model}: {species} species from {pictures} pictures.")
    if settings.crop:
        print_line(trained.leaves.words())
    print_nodes(trained.model.tree)
    if trained.model.opinion:
        print_opinion(trained.model.opinion)
    say_notes(advice(trained))
    exit_if_unreadable(unreadable)


def _notes(trained: "Training", samples: Sequence["Sample"]) -> list[str]:
    from gpucontour.data.survey import name_some

    notes = []
    if lost := {str(sample.label) for sample in samples} - set(trained.model.classes):
        notes.append(f"not in the model, for want of a usable picture: {name_some(lost)}")
    conflicts = [group for group in trained.identical if len({samples[index].label for index in group}) > 1]
    for alike, what in ((trained.identical, "are identical"), (conflicts, "are identical but differ in species")):
        if alike:
            example = " and ".join(str(samples[index].path) for index in alike[0][:2])
            notes.append(f"{sum(map(len, alike))} pictures in {len(alike)} group(s) {what}, such as {example}")
    return notes
