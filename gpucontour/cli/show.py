"""``gpucontour show``."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from gpucontour.cli import options
from gpucontour.cli.console import say


def show(
    image: options.Image,
    output: Annotated[Path, Option(metavar="FILE", help="The figure to write: .png or .svg.")],
    model: Annotated[Path | None, Option(metavar="FILE", help="Use this model's settings, not a preset.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="default, fast or paper.")] = None,
    assignments: options.Set = None,
    contour: Annotated[int, Option(min=1, metavar="N", help="Draw the space of the Nth longest contour.")] = 1,
    backend: options.Backend = None,
    jobs: options.Jobs = None,
    max_pixels: options.MaxPixels = None,
) -> None:
    """Draw a picture's edges, contours, segments and pairs.

    The figure also holds one contour's local/global space.
    """
    if model and (preset or assignments):
        raise BadParameter("a model has its own settings, so leave out --preset and --set", param_hint="--model")
    from gpucontour.model_file import load_model
    from gpucontour.report import plate, stages

    plate.check_figure_destination(output, [image, model or image])
    settings = load_model(model).settings if model else options.settings_from(preset or "default", assignments)
    execution = options.execution_from(backend, jobs, max_pixels)
    plate.save_figure(stages.show(image, settings, contour=contour, execution=execution), output)
    say(f"Wrote {output}.")
