"""``gpucontour explain``."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpucontour.cli import groups, options
from gpucontour.cli.console import print_line, print_table, say

if TYPE_CHECKING:
    from gpucontour.explaining.explanation import Explanation


def explain(
    model: options.ModelFile,
    image: options.Image,
    output: options.FigureFile = None,
    against: Annotated[str | None, Option(metavar="SPECIES", help="The rival. Default: the runner-up.")] = None,
    parameters: Annotated[
        bool, Option("--parameters", help="Also list the model's own parameters that weigh most.")
    ] = False,
    *,
    subject: groups.Subject,
    asking: groups.Asking,
    run: groups.OnePicture,
) -> None:
    """Say why a picture gets its species and not another.

    It names the characters that differ, such as teeth and lobes, and then what the model's score is made of.
    The figure colours the picture's contours by their share in the answer.
    """
    from gpucontour.explaining import explanation

    if output:
        from gpucontour.report.explanation import explanation_figure
        from gpucontour.report.plate import check_figure_destination, save_figure

        check_figure_destination(output, [model, image, *filter(None, [asking.weights])])
    found = explanation.explain(asking.load(model), image, against, **vars(subject), execution=run.execution())
    _print(found)
    if parameters:
        _print_parameters(found)
    if output:
        save_figure(explanation_figure(found, parameters=parameters), output)
        say(f"Wrote {output}.")


def _print(found: "Explanation") -> None:
    from gpucontour.report import wording

    print_line(wording.question(found))
    print_line(wording.odds(found))
    print_line()
    if found.characters:
        print_line(f"{wording.CHARACTERS_TITLE}:")
    for line in (*(f"  {difference}" for difference in found.characters), *found.notes):
        print_line(line)
    if found.notes:
        print_line()
    print_line(f"A positive share speaks for {found.species}, a negative one for {found.rival}.")
    print_table(["Evidence", "Share"], [(name, wording.signed(share)) for name, share in wording.terms(found)], [1])


def _print_parameters(found: "Explanation") -> None:
    from gpucontour.report import wording

    print_line()
    print_table(
        ["Parameter", "Share", "This picture", f"Typical {found.species}", f"Typical {found.rival}"],
        [
            (wording.reason_words(reason), wording.signed(reason.share), *wording.reason_values(reason))
            for reason in found.reasons[: wording.REASONS_LISTED]
        ],
        right=range(1, 5),
    )
