"""Runs of options that several commands take. Each is a record, which ``spread`` lays out for Typer."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpucontour.cli import options
from gpucontour.cli.console import progress_bar

if TYPE_CHECKING:
    from gpucontour.batches.records import Execution
    from gpucontour.classify.routes import Routes
    from gpucontour.model import Model


@dataclass(frozen=True)
class Cores:
    """Where the work is done. This and each of the next three have the options of the one before."""

    backend: options.Backend = None
    jobs: options.Jobs = None

    def execution(self, workspace: Path | None = None) -> "Execution":
        """With a progress bar."""
        from gpucontour.batches.records import Execution

        given = {name: _plain(value) for name, value in vars(self).items() if value is not None}
        return Execution(**given, workspace=workspace, progress=progress_bar)


@dataclass(frozen=True)
class OnePicture(Cores):
    max_pixels: options.MaxPixels = None


@dataclass(frozen=True)
class OneMachine(OnePicture):
    decoder: options.Decoder = options.DecoderName.host


@dataclass(frozen=True)
class AnyMachines(OneMachine):
    scheduler: options.Scheduler = None


@dataclass(frozen=True)
class Route:
    """What the user knows of all pictures."""

    background: options.Background = None
    organ: options.Organ = None
    use_metadata: options.UseMetadata = False

    def routes(self) -> "Routes":
        from gpucontour.classify.routes import Routes

        return Routes(self.background, self.organ, self.use_metadata)


@dataclass(frozen=True)
class Subject:
    """Which leaf of one picture, and what the user knows of it."""

    leaf: options.Leaf = None
    background: options.Background = None
    organ: options.Organ = None


@dataclass(frozen=True)
class NewNetwork:
    """For a model that is yet to be trained."""

    network: options.Network = None
    weights: options.Weights = None
    ask: options.Ask = None


@dataclass(frozen=True)
class Asking:
    """For the network that a model has."""

    weights: options.Weights = None
    ask: options.Ask = None

    def load(self, model_file: Path) -> "Model":
        from gpucontour.model_file import load_model

        return load_model(model_file).asking(self.ask, self.weights)


@dataclass(frozen=True)
class Results:
    """The forms in which an evaluation is wanted."""

    as_json: options.Json = False
    report: options.Report = None
    answers: options.AnswersFile = None


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with a parameter for each field, in place of one for a whole group."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            for field in fields(parameter.annotation):
                parameters.append(parameter.replace(name=field.name, annotation=field.type, default=field.default))
        else:
            parameters.append(parameter)

    def gathered(**given: Any) -> None:
        records = {name: _taken_from(given, group) for name, group in groups.items()}
        command(**given, **records)

    gathered.__doc__ = command.__doc__
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return gathered


def _taken_from(given: dict[str, Any], group: Any) -> object:
    return group(**{field.name: given.pop(field.name) for field in fields(group)})


def _plain(value: Any) -> Any:
    """A choice as text, so that workers need not import the command line to unpickle it."""
    return str(value) if isinstance(value, str) else value
