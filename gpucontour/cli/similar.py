"""``gpucontour similar``."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from gpucontour.cli import groups, options
from gpucontour.cli.console import print_line, print_table, say, say_notes


def similar(
    model: options.ModelFile,
    image: options.Image,
    data: Annotated[
        Path | None,
        Option(metavar="ROOT", exists=True, file_okay=False, help="The folder that holds all training pictures."),
    ] = None,
    output: options.FigureFile = None,
    top: Annotated[int, Option(min=1, metavar="K", help="How many specimens.")] = 7,
    *,
    subject: groups.Subject,
    asking: groups.Asking,
    run: groups.OnePicture,
) -> None:
    """List the training specimens nearest to a picture.

    The figure is a contact sheet. The list needs only the model.
    """
    if output and not data:
        raise BadParameter("a model holds no pictures, so name their folder with --data ROOT", param_hint="--output")
    from gpucontour.explaining import similarity
    from gpucontour.report import wording

    trained = asking.load(model)
    if output and data:
        from gpucontour.report.plate import check_figure_destination, save_figure
        from gpucontour.report.sheet import contact_sheet

        specimens = (similarity.file_below(data, path) for path in trained.specimens.paths if output.exists())
        check_figure_destination(output, [model, image, *filter(None, [asking.weights, *specimens])])
    found = similarity.similar(trained, image, top, **vars(subject), execution=run.execution())
    files = [data and similarity.file_below(data, neighbour.path) for neighbour in found.neighbours]
    print_line(wording.answer(found.verdict, found.view))
    print_table(
        ["Rank", "Species", "Distance", "Picture"],
        [
            (rank, neighbour.label, f"{neighbour.distance:.2f}", file or neighbour.path or "(was no file)")
            for rank, (neighbour, file) in enumerate(zip(found.neighbours, files, strict=True), 1)
        ],
        right=[0, 2],
    )
    if data and (missing := files.count(None)):
        say_notes([f"{missing} of these pictures are not in {data}; --data names the folder that their paths start in"])
    if output:
        save_figure(contact_sheet(found, data), output)
        say(f"Wrote {output}.")
