"""``gpucontour show``."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from gpucontour.cli import groups, options
from gpucontour.cli.console import say


def show(
    image: options.Image,
    output: Annotated[Path, Option(metavar="FILE", help="The figure to write: .png or .svg.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="Use this model's settings, not a preset.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help=options.PRESET_HELP)] = None,
    assignments: options.Set = None,
    contour: Annotated[int, Option(min=1, metavar="N", help="Draw the space of the Nth longest contour.")] = 1,
    leaf: options.Leaf = None,
    background: options.Background = None,
    *,
    run: groups.OnePicture,
) -> None:
    """Draw the leaves found in a picture, and one's edges, contours, segments and pairs.

    The figure also holds one contour's local/global space.
    """
    if model and (preset or assignments):
        raise BadParameter("a model has its own settings, so leave out --preset and --set", param_hint="--model")
    from gpucontour.explaining.stages import trace_stages
    from gpucontour.model_file import load_model
    from gpucontour.report import plate, stages, wording

    plate.check_figure_destination(output, [image, model or image])
    settings = load_model(model).settings if model else options.settings_from(preset or "default", assignments)
    traced = trace_stages(image, settings, contour, run.execution(), leaf, background)
    plate.save_figure(stages.stages_figure(traced), output)
    if several := wording.which_leaf(traced.view):
        say(several)
    say(f"Wrote {output}.")
