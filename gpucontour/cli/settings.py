"""``gpucontour settings``."""

from dataclasses import fields

from gpucontour.cli import options
from gpucontour.cli.console import print_line


def settings(preset: options.Preset = "default", assignments: options.Set = None) -> None:
    """List what --set can change, with a preset's values."""
    from gpucontour.parameters import PARAMETERS

    chosen = options.settings_from(preset, assignments)
    for setting in fields(chosen):
        value, allowed = getattr(chosen, setting.name), setting.metadata["allowed"] or ()
        limits = f"{allowed.start} to {allowed.stop - 1}" if isinstance(allowed, range) else " or ".join(allowed)
        print_line(options.assignment(setting.name, value))
        print_line(f"    {setting.metadata['meaning']}" + (f" ({limits})" if limits else ""))
    print_line()
    print_line("Tables, and their groups of parameters:")
    for table, parameters in PARAMETERS.items():
        print_line(f"    {table}: {', '.join(dict.fromkeys(parameter.group for parameter in parameters.values()))}")
