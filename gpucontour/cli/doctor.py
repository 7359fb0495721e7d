"""``gpucontour doctor``."""

import platform

from gpucontour import __version__
from gpucontour.cli import options
from gpucontour.cli.console import print_line, print_table


def doctor(backend: options.Backend = None) -> None:
    """Say what the backends found, and what to install.

    It fails only if the backend that would be used cannot run.
    """
    from gpucontour.backends.diagnosis import diagnose
    from gpucontour.backends.switch import backend_name, require_gpu
    from gpucontour.errors import BackendError

    findings = diagnose()
    print_line(f"gpucontour {__version__}, Python {platform.python_version()}, {platform.platform()}")
    print_table(("Part", "Works", "Found"), ((one.subject, "yes" if one.ok else "no", one.detail) for one in findings))
    for finding in findings:
        if finding.advice:
            print_line(f"{finding.subject}: {finding.advice}")
    if not (cpu := findings[0]).ok:
        raise BackendError(f"the CPU backend cannot run ({cpu.detail})")
    if (name := backend_name(backend and str(backend))) == "gpu":
        require_gpu()
    print_line(f"Backend in use: {name}")
