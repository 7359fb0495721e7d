"""Runs bench.gpu_check on the stand-ins with every package hidden that a machine with no network would lack."""

import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bench.gpu_check.offline import USUAL, WHEELS


def with_their_needs(names):
    found, waiting = set(), [canonicalize_name(name) for name in names]
    while waiting:
        found.add(name := waiting.pop())
        needs = [Requirement(text) for own in metadata.distributions(name=name) for text in own.requires or ()]
        needs = [need for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
        waiting += {canonicalize_name(need.name) for need in needs} - found
    return found


def hide_the_others():
    present = with_their_needs([*USUAL, *(Requirement(wheel).name for wheel in WHEELS), "cupy-cuda12x"])
    hidden = [
        module
        for module, packages in metadata.packages_distributions().items()
        if module not in (*sys.modules, "gpucontour") and not present & set(map(canonicalize_name, packages))
    ]
    sys.modules.update(dict.fromkeys(hidden))
    print(*hidden)


def main(folder):
    hide_the_others()
    import pytest

    from tests.backends import small_check
    from tests.gpu_host import gpu_on_host

    work = small_check.draw(Path(folder))
    with gpu_on_host():
        for step in ("installation", "training", "pipeline"):
            assert small_check.rows_of(step, work)
    # The step device-tests imports all of these.
    return pytest.main(["tests/backends", "--collect-only", "-qq", "--disable-plugin-autoload", "-pno:cacheprovider"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
